"""Opening and closing W&B runs, and the run that compares the jobs of a sweep."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from watermark_lab.files import write_text
from watermark_lab.suite.checks import Config
from watermark_lab.suite.report import RESULTS_FILE


def uses_wandb(config: Config) -> bool:
    return str(config["logger"].get("_target_")).endswith(".WandbLogger")


@contextmanager
def wandb_settings(config: Config) -> Iterator[dict[str, Any]]:
    """The arguments that all runs in the group of that job share. The run is finished on leaving."""
    import wandb

    os.environ.setdefault("WANDB_SILENT", "true")
    # Not `offline=True`, which would overwrite the user's own WANDB_MODE.
    logger = config["logger"]
    mode = "offline" if logger.get("offline") else logger.get("mode") or wandb.setup().settings.mode
    if mode == "online" and not wandb.login(prompt=False, verify=False):
        mode = "offline"
    failed = True
    try:
        yield {
            "group": str(logger.get("group") or config["job"]["group"] or "") or None,
            "project": logger.get("project"),
            "entity": logger.get("entity"),
            "tags": [str(tag) for tag in logger.get("tags") or ()] or None,
            "notes": None if logger.get("notes") is None else str(logger["notes"]),
            "mode": mode,
            "resume": "allow" if mode == "online" else None,
        }
        failed = False
    finally:
        if wandb.run is not None:
            run_folder = Path(wandb.run.dir).parent
            wandb.finish(exit_code=int(failed))
            if mode == "offline":
                print(f"W&B ran offline. To upload: wandb login && wandb sync {run_folder}", file=sys.stderr)


def log_comparison(job: Config, report: Path) -> None:
    """A report's table and plots, as one more run in the group of `job`."""
    import wandb

    with wandb_settings(job) as settings:
        run = wandb.init(name="comparison", job_type="report", id=run_id(report), dir=report, **settings)
        plots = {path.stem: wandb.Image(str(path)) for path in sorted(report.glob("*.png"))}
        table = pd.read_csv(report / RESULTS_FILE, keep_default_na=False, na_values=[""])  # `null` is a setting
        run.log({"comparison": wandb.Table(dataframe=table), **plots})


def run_id(folder: Path) -> str:
    """The same for a resumed job, so that it continues its run."""
    path = folder / "wandb/id.txt"
    if not path.exists():
        write_text(path, secrets.token_hex(6))
    return path.read_text()
