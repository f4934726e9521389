"""Comparing the jobs of a sweep, and the results that `evaluate` has saved beside them, from their folders alone."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb, write_pixels
from watermark_lab.removal import saved
from watermark_lab.suite import by_picture, figures, settings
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
from watermark_lab.suite.method_figure import Comparison, save_methods
from watermark_lab.tables import rounded, write_csv, write_for_print

REPORT_FOLDER = "report"
RESULTS_FILE = "results.csv"
_GROUP_METRIC = re.compile(r"test/(?P<by>\w+)/(?P<group>.+)/(?P<metric>\w+)")  # test/light/harsh/tpr
_EVALUATED = ("image_psnr", "image_ssim", "rmse", "rmsew", "lpips", "mask_f1")  # the columns that `evaluate` brings
_MOST_COLUMNS = 12  # of the figure of methods


@dataclass
class _Job:
    folder: Path
    varied: dict[str, str]
    decisive: dict[str, str]  # all but the seed that decides its result
    metrics: dict[str, float]
    headline: list[str]
    setting: str = ""  # a name that it shares with its repeats, and with no other job

    @classmethod
    def read(cls, folder: Path) -> "_Job":
        config, metrics = read_config(folder), read_metrics(folder) or {}
        decisive = settings.setting_of(config, folder)
        return cls(folder, settings.varied_of(config), decisive, metrics, [*headline(config, metrics)])

    @classmethod
    def evaluated(cls, folder: Path, name: str) -> "_Job":
        metrics = read_metrics(folder, saved.EVALUATION_FILE) or {}
        columns = [name for name in _EVALUATED if f"test/{name}" in metrics]
        left_out = ["data/skipped"] * bool(metrics.get("data/skipped"))
        return cls(folder, {"model": name}, {}, metrics, columns + left_out)

    def score(self, name: str) -> float | None:
        return self.metrics.get(f"test/{name}", self.metrics.get(name))


def job_folders(sweep: Path) -> list[Path]:
    folders = [path.parent for path in sweep.rglob(CONFIG_FILE) if "wandb" not in path.relative_to(sweep).parts]
    jobs = [folder for folder in folders if {"job", "task"} <= read_config(folder).keys()]
    return sorted(jobs, key=lambda folder: (len(str(folder)), folder))


def write_report(sweep: Path) -> str:
    """Writes the tables and their plots to `report/`, and returns the main table as Markdown."""
    jobs, out = [_Job.read(folder) for folder in job_folders(sweep)], sweep / REPORT_FOLDER
    for path in sorted(sweep.rglob(saved.EVALUATION_FILE)):
        jobs.append(_Job.evaluated(path.parent, "/".join(path.parent.relative_to(sweep).parts) or sweep.resolve().name))
    if not jobs:
        raise InputError(f"no jobs in {sweep}")
    names = pd.Index([job.folder.relative_to(sweep).as_posix() for job in jobs], name="job")
    varied = pd.DataFrame([job.varied for job in jobs], names)
    decisive = pd.DataFrame([job.decisive for job in jobs], names)
    decisive = decisive.loc[:, decisive.nunique(dropna=False) > 1]
    shown = settings.telling_columns(varied, decisive)
    for job, label in zip(jobs, settings.labels(shown), strict=True):
        job.setting = label
    columns = list(dict.fromkeys(name for job in jobs for name in job.headline))
    write_csv(out / "settings.csv", decisive)
    _write_curves(jobs, names, out)
    _write_breakdowns(jobs, columns, out)
    _write_by_picture(jobs, [name for name in columns if not name.startswith("input_")], out)
    _write_examples(jobs, out)
    _write_methods(jobs, out)
    return _write_table(jobs, shown, varied.filter(["seed"]), columns, out)


def failures(sweep: Path) -> list[str]:
    """A line for each job that has failed, or whose results cannot be read."""
    causes = {path.parent: path.read_text().strip() for path in sweep.rglob(ERROR_FILE)}
    for path in sweep.rglob(METRICS_FILE):
        if read_metrics(path.parent) is None:
            causes.setdefault(path.parent, f"its {METRICS_FILE} is empty or damaged; repeat its command to mend it")
    jobs = {folder: read_config(folder).get("job") for folder in sorted(causes) if (folder / CONFIG_FILE).exists()}
    return [f"job {folder.name} ({job.get('name')}) failed: {causes[folder]}" for folder, job in jobs.items() if job]


def _write_table(jobs: list[_Job], shown: pd.DataFrame, seeds: pd.DataFrame, columns: list[str], out: Path) -> str:
    rows = [{name: job.score(name) for name in columns} | {"steps": job.metrics.get("train/steps")} for job in jobs]
    scores = pd.DataFrame(rows, shown.index, dtype=float)
    write_csv(out / RESULTS_FILE, pd.concat([shown, seeds, scores], axis="columns"))

    scores, labels = scores.dropna(axis="columns", how="all"), [job.setting for job in jobs]
    grouped = scores.groupby(labels, sort=False)
    means, spreads = grouped.mean(), grouped.std()
    # A score of the untouched input is the same for every job, so it has nothing to plot.
    if shown.size and (plotted := [name for name in scores if name != "steps" and not name.startswith("input_")]):
        figures.save_comparison(out / "metrics.png", means[plotted], spreads[plotted], " ".join(shown))

    cells = rounded(means).astype(str) + (" ± " + rounded(spreads, 2).astype(str)).where(spreads > 1e-9, "")
    shown = shown.map(settings.short)
    if len(means) == len(jobs):
        shown = shown.reset_index()
    else:  # A failed repeat must not pass for one that counts.
        cells["runs"] = scores.notna().any(axis="columns").groupby(labels).sum().astype(str)
    shown = shown.set_axis(labels).loc[lambda table: ~table.index.duplicated()]
    return write_for_print(out / "results", pd.concat([shown, cells], axis="columns"))


def _write_tables(stem: Path, table: pd.DataFrame) -> None:
    write_csv(stem.with_suffix(".csv"), table)
    write_for_print(stem, rounded(table).reset_index().astype(str))


def _write_curves(jobs: list[_Job], names: pd.Index, out: Path) -> None:
    curves: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    labels = [f"{job.setting} {job.varied.get('seed', '')}".strip() for job in jobs]
    for job, label in zip(jobs, labels if len(set(labels)) == len(jobs) else names, strict=True):
        for path in (job.folder / FIGURES_FOLDER).glob("*.csv"):
            curves[path.stem][label] = pd.read_csv(path)
    for name, by_job in curves.items():
        _write_tables(out / name, pd.concat(by_job, names=["setting"]).droplevel(1))
        figures.save_curve(out / f"{name}.png", by_job)


def _write_breakdowns(jobs: list[_Job], columns: list[str], out: Path) -> None:
    """Headline metrics that a task also reports for groups of its test pictures."""
    rows = [
        {"setting": job.setting, **parts.groupdict(), "value": value}
        for job in jobs
        for key, value in job.metrics.items()
        if (parts := _GROUP_METRIC.fullmatch(key)) and parts["metric"] in columns
    ]
    for by, found in pd.DataFrame(rows, columns=["setting", "by", "group", "metric", "value"]).groupby("by"):
        table = found.pivot_table("value", ["setting", "group"], "metric", sort=False)
        _write_tables(out / f"by_{by}", table.rename_axis(["setting", by]))
        figures.save_breakdown(out / f"by_{by}.png", table)


def _write_by_picture(jobs: list[_Job], metrics: list[str], out: Path) -> None:
    repeats = defaultdict(list)
    for job in jobs:
        if job.metrics and (pictures := saved.read_scores(job.folder)) is not None:
            repeats[job.setting].append(pictures)
    scores = {setting: pd.concat(tables).groupby(level=[0, 1]).mean() for setting, tables in repeats.items()}
    for by, table in by_picture.breakdowns(scores, metrics).items():
        _write_tables(out / f"by_{by}", table)
        if table.shape[1] > 1:
            figures.save_breakdown(out / f"by_{by}.png", table.drop(columns="pictures"))
    if len(paired := by_picture.paired_differences(scores, metrics)):
        _write_tables(out / "paired", paired)
    else:  # An earlier report's pairs may be of jobs that are gone.
        for suffix in ("csv", "md", "tex"):
            (out / f"paired.{suffix}").unlink(missing_ok=True)


def _write_examples(jobs: list[_Job], out: Path) -> None:
    """The same test pictures under each setting, from the first job that has it."""
    paths: dict[str, list[Path]] = {}
    for job in jobs:
        if found := sorted((job.folder / FIGURES_FOLDER / EXAMPLES_FOLDER).glob("*.png")):
            paths.setdefault(job.setting, found)
    if paths:
        sheet = figures.example_sheet({name: [*map(read_rgb, found)] for name, found in paths.items()})
        write_pixels(np.asarray(sheet), out / "examples.png")


def _write_methods(jobs: list[_Job], out: Path) -> None:
    """Of the settings that saved the same pictures as the first one."""
    firsts: dict[str, tuple[Path, list[tuple[str, str]]]] = {}
    for job in jobs:
        if job.setting not in firsts and (found := saved.compared_pictures(job.folder)):
            firsts[job.setting] = job.folder, found
    if not firsts:
        return
    shared, folders = next(iter(firsts.values()))[1], dict[str, Path]()
    for setting, (folder, found) in firsts.items():
        if {*shared} & {*found} and len(folders) < _MOST_COLUMNS:
            shared, folders[setting] = [one for one in shared if one in found], folder
    pictures = []
    for name, _ in shared:
        inputs = [path for one in folders.values() if (path := saved.picture_path(one, "marked", name)).exists()]
        paths = dict(zip(["input"], inputs, strict=False))
        paths |= {setting: saved.picture_path(folder, "restored", name) for setting, folder in folders.items()}
        clean = read_rgb(saved.picture_path(next(iter(folders.values())), "clean", name))
        pictures.append(Comparison(clean, {column: read_rgb(path) for column, path in paths.items()}))
    save_methods(out / "methods.png", pictures)
