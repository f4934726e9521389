"""Comparing the jobs of a sweep, from their folders alone."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.suite.figures import save_comparison, save_curve
from watermark_lab.suite.jobs import CONFIG_FILE, ERROR_FILE, read_config, read_metrics


def job_folders(sweep: Path) -> list[Path]:
    folders = [path.parent for path in sweep.rglob(CONFIG_FILE) if "wandb" not in path.relative_to(sweep).parts]
    if not (jobs := [folder for folder in folders if "job" in read_config(folder)]):
        raise InputError(f"no jobs in {sweep}")
    return sorted(jobs, key=lambda folder: (len(str(folder)), folder))


def results(sweep: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two frames with a row for each job: what was varied, and its task's headline metrics."""
    varied, scores = {}, {}
    for folder in job_folders(sweep):
        config, metrics = read_config(folder), read_metrics(folder) or {}
        name = folder.relative_to(sweep).as_posix()
        varied[name] = config["job"]["varied"]
        scores[name] = {metric: metrics.get(f"test/{metric}") for metric in config["task"]["headline"]}
        scores[name]["steps"] = metrics.get("train/steps")
    jobs = pd.Index(list(varied), name="job")
    return pd.DataFrame(list(varied.values()), jobs), pd.DataFrame(list(scores.values()), jobs, dtype=float)


def write_report(sweep: Path) -> str:
    """Writes the table and its plots to `report/`, and returns the table as Markdown."""
    varied, scores = results(sweep)
    out, shown = sweep / "report", scores.dropna(axis="columns", how="all")
    write_text(out / "results.csv", varied.join(scores).to_csv())

    # Jobs that differ only in their seed are repeats of one setting.
    settings = varied.drop(columns="seed", errors="ignore")
    labels = [" ".join(row) for row in settings.fillna("").to_numpy()] if settings.size else ["all"] * len(scores)
    grouped = shown.groupby(labels, sort=False)
    if settings.size and shown.size:
        metrics = shown.columns.drop("steps", errors="ignore")
        save_comparison(out / "metrics.png", grouped.mean()[metrics], grouped.std()[metrics], " ".join(settings))
    curves: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for job, values in varied.iterrows():
        for path in (sweep / job / "figures").glob("*.csv"):
            curves[path.stem][" ".join(values.dropna())] = pd.read_csv(path)
    for name, by_job in curves.items():
        save_curve(out / f"{name}.png", by_job)

    table = varied.join(_rounded(shown))
    if "seed" in varied and shown.size:
        table = (_rounded(grouped.mean()) + " ± " + _rounded(grouped.std(), 2)).rename_axis(" ".join(settings))
    text = table.fillna("–").to_markdown(disable_numparse=True)
    write_text(out / "results.md", text + "\n")
    return text


def failures(sweep: Path) -> list[str]:
    return [
        f"job {folder.name} ({read_config(folder)['job']['name']}) failed: {(folder / ERROR_FILE).read_text().strip()}"
        for folder in job_folders(sweep)
        if (folder / ERROR_FILE).exists()
    ]


def _rounded(table: pd.DataFrame, digits: int = 4) -> pd.DataFrame:
    return table.map(lambda x: "–" if pd.isna(x) else f"{x:.0f}" if abs(x) >= 1000 else f"{x:.{digits}g}")
