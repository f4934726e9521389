"""Comparing the jobs of a sweep, from their folders alone."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.images import read_rgb, write_pixels
from watermark_lab.suite import figures
from watermark_lab.suite.job_folder import (
    CONFIG_FILE,
    ERROR_FILE,
    EXAMPLES_FOLDER,
    FIGURES_FOLDER,
    METRICS_FILE,
    headline,
    read_config,
    read_metrics,
)
from watermark_lab.terminal import printable

REPORT_FOLDER = "report"
RESULTS_FILE = "results.csv"
_GROUP_METRIC = re.compile(r"test/(?P<by>\w+)/(?P<group>.+)/(?P<metric>\w+)")  # test/light/harsh/tpr
_FORMULA = re.compile(r"\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")
_SAMPLED_NUMBER = re.compile(r"\d\.\d{8,}(e-?\d+)?")


@dataclass
class _Job:
    folder: Path
    varied: dict[str, str]
    metrics: dict[str, float]
    scores: dict[str, float | None]

    @classmethod
    def read(cls, folder: Path) -> "_Job":
        config, metrics = read_config(folder), read_metrics(folder) or {}
        return cls(folder, config["job"]["varied"], metrics, headline(config, metrics))

    @property
    def setting(self) -> str:
        """Jobs that differ only in their seed are repeats of one setting."""
        return " ".join(_short(value) for key, value in self.varied.items() if key != "seed") or "all"


def job_folders(sweep: Path) -> list[Path]:
    folders = [path.parent for path in sweep.rglob(CONFIG_FILE) if "wandb" not in path.relative_to(sweep).parts]
    if not (jobs := [folder for folder in folders if {"job", "task"} <= read_config(folder).keys()]):
        raise InputError(f"no jobs in {sweep}")
    return sorted(jobs, key=lambda folder: (len(str(folder)), folder))


def write_report(sweep: Path) -> str:
    """Writes the tables and their plots to `report/`, and returns the main table as Markdown."""
    jobs, out = [_Job.read(folder) for folder in job_folders(sweep)], sweep / REPORT_FOLDER
    names = pd.Index([job.folder.relative_to(sweep).as_posix() for job in jobs], name="job")
    _write_curves(jobs, names, out)
    _write_breakdowns(jobs, out)
    _write_examples(jobs, out)
    return _write_table(jobs, names, out)


def failures(sweep: Path) -> list[str]:
    """A line for each job that has failed, or whose results cannot be read."""
    causes = {path.parent: path.read_text().strip() for path in sweep.rglob(ERROR_FILE)}
    for path in sweep.rglob(METRICS_FILE):
        if read_metrics(path.parent) is None:
            causes.setdefault(path.parent, f"its {METRICS_FILE} is empty or damaged; repeat its command to mend it")
    jobs = {folder: read_config(folder).get("job") for folder in sorted(causes) if (folder / CONFIG_FILE).exists()}
    return [f"job {folder.name} ({job.get('name')}) failed: {causes[folder]}" for folder, job in jobs.items() if job]


def _write_table(jobs: list[_Job], names: pd.Index, out: Path) -> str:
    varied = pd.DataFrame([job.varied for job in jobs], names)
    scores = pd.DataFrame([job.scores | {"steps": job.metrics.get("train/steps")} for job in jobs], names, dtype=float)
    _write_csv(out / RESULTS_FILE, varied.join(scores))

    shown, keys = scores.dropna(axis="columns", how="all"), " ".join(key for key in varied if key != "seed")
    grouped = shown.groupby([job.setting for job in jobs], sort=False)
    # A score of the untouched input is the same for every job, so it has nothing to plot.
    if keys and (plotted := [name for name in shown if name != "steps" and not name.startswith("input_")]):
        figures.save_comparison(out / "metrics.png", grouped.mean()[plotted], grouped.std()[plotted], keys)

    table = varied.map(_short, na_action="ignore").join(_rounded(shown))
    if "seed" in varied and shown.size:
        spread = grouped.std()
        table = (_rounded(grouped.mean()) + (" ± " + _rounded(spread, 2)).where(spread > 1e-9, "")).rename_axis(keys)
    table = table.fillna("–").map(_as_markdown).rename(index=_as_markdown, columns=_as_markdown)
    text = table.to_markdown(disable_numparse=True)
    write_text(out / "results.md", text + "\n")
    return text


def _write_curves(jobs: list[_Job], names: pd.Index, out: Path) -> None:
    curves: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    labels = [" ".join(map(_short, job.varied.values())) for job in jobs]
    for job, label in zip(jobs, labels if len(set(labels)) == len(jobs) else names, strict=True):
        for path in (job.folder / FIGURES_FOLDER).glob("*.csv"):
            curves[path.stem][label] = pd.read_csv(path)
    for name, by_job in curves.items():
        _write_csv(out / f"{name}.csv", pd.concat(by_job, names=["setting"]).droplevel(1))
        figures.save_curve(out / f"{name}.png", by_job)


def _write_breakdowns(jobs: list[_Job], out: Path) -> None:
    """Headline metrics that a task also reports for groups of its test pictures."""
    rows = [
        {"setting": job.setting, **parts.groupdict(), "value": value}
        for job in jobs
        for key, value in job.metrics.items()
        if (parts := _GROUP_METRIC.fullmatch(key)) and parts["metric"] in job.scores
    ]
    for by, found in pd.DataFrame(rows, columns=["setting", "by", "group", "metric", "value"]).groupby("by"):
        table = found.pivot_table("value", ["setting", "group"], "metric", sort=False)
        _write_csv(out / f"by_{by}.csv", table.rename_axis(["setting", by]))
        figures.save_breakdown(out / f"by_{by}.png", table)


def _write_examples(jobs: list[_Job], out: Path) -> None:
    """The same test pictures under each setting, from the first job that has it."""
    paths: dict[str, list[Path]] = {}
    for job in jobs:
        if found := sorted((job.folder / FIGURES_FOLDER / EXAMPLES_FOLDER).glob("*.png")):
            paths.setdefault(job.setting, found)
    if paths:
        sheet = figures.example_sheet({name: [*map(read_rgb, found)] for name, found in paths.items()})
        write_pixels(np.asarray(sheet), out / "examples.png")


def _write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, table.map(_as_text).rename(index=_as_text, columns=_as_text).to_csv())


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name such as `=1+1` as a formula, unless an apostrophe stands before it."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _as_markdown(cell: object) -> str:
    """So that a name can neither break the table nor send escapes to the terminal."""
    return printable(str(cell)).replace("|", r"\|").replace("<", r"\<")


def _short(value: str) -> str:
    return f"{float(value):.3g}" if _SAMPLED_NUMBER.fullmatch(value) else value


def _rounded(table: pd.DataFrame, digits: int = 4) -> pd.DataFrame:
    return table.map(lambda x: "–" if pd.isna(x) else f"{x:.0f}" if abs(x) >= 1000 else f"{x:.{digits}g}")
