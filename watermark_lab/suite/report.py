"""Comparing the jobs of a sweep, from their folders alone."""

from pathlib import Path

import pandas as pd

from watermark_lab.errors import InputError
from watermark_lab.suite.jobs import CONFIG_FILE, ERROR_FILE, read_config, read_metrics


def job_folders(sweep: Path) -> list[Path]:
    folders = [path.parent for path in sweep.rglob(CONFIG_FILE) if "wandb" not in path.relative_to(sweep).parts]
    if not folders:
        raise InputError(f"no jobs in {sweep}")
    return sorted(folders, key=lambda folder: (len(str(folder)), folder))


def results(sweep: Path) -> pd.DataFrame:
    """A row for each job: what was varied, then its task's headline metrics."""
    rows = []
    for folder in job_folders(sweep):
        config, metrics = read_config(folder), read_metrics(folder) or {}
        headline = {name: metrics.get(f"test/{name}") for name in config["task"]["headline"]}
        rows.append({"job": folder.name, **config["job"]["varied"], **headline, "steps": metrics.get("train/steps")})
    return pd.DataFrame(rows)


def as_text(table: pd.DataFrame) -> str:
    return table.astype(object).where(table.notna(), None).to_markdown(index=False, floatfmt=".4g", missingval="–")


def failures(sweep: Path) -> list[str]:
    return [
        f"job {folder.name} ({read_config(folder)['job']['name']}) failed: {(folder / ERROR_FILE).read_text().strip()}"
        for folder in job_folders(sweep)
        if (folder / ERROR_FILE).exists()
    ]
