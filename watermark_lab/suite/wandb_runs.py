"""Opening and closing W&B runs, and the run that compares the jobs of a sweep."""

import os
import secrets
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd

from watermark_lab.files import write_text
from watermark_lab.suite.checks import Config
from watermark_lab.suite.report import RESULTS_FILE

Started = TypeVar("Started")

# An allocation is too dear to wait long for a server. What is not uploaded in time stays in the job's folder.
_ENVIRONMENT = {"WANDB_SILENT": "true", "WANDB_INIT_TIMEOUT": "30", "WANDB_FINISH_TIMEOUT": "600"}
_NOT_IN_NAME = ("task=", "model=", "logger", "cluster", "imports", "checkpoint_seconds", "loader.workers", "compile")
_LONGEST_NAME = 100


def uses_wandb(config: Config) -> bool:
    return str(config["logger"].get("_target_")).endswith(".WandbLogger")


def run_name(config: Config) -> str:
    """What sets the job apart in its sweep, or else its task, its model and what was overridden."""
    job = config["job"]
    if name := config["logger"].get("name") or (job["varied"] and job["name"]):
        return str(name)
    is_stored = config["weights"] or config["ckpt_path"]  # and so need not be the chosen model
    model = job["name"] if is_stored else f"{config['task']['name']} {job['choices']['model']}"
    words = (word.lstrip("+") for word in job["overrides"])
    return " ".join([model, *(word for word in words if not word.startswith(_NOT_IN_NAME))])[:_LONGEST_NAME]


@contextmanager
def wandb_run(job: Config, folder: Path, start: Callable[..., Started], own_id: str | None = None) -> Iterator[Started]:
    """Calls `start` with the arguments of a run in the group of `job`, and finishes that run on leaving."""
    import wandb

    os.environ.update(_ENVIRONMENT | dict(os.environ))
    logger = job["logger"]
    start = partial(
        start,
        id=own_id or run_id(folder),
        group=str(logger.get("group") or job["job"]["group"] or "") or None,
        project=logger.get("project"),
        entity=logger.get("entity"),
        tags=[str(tag) for tag in logger.get("tags") or ()] or None,
        notes=None if logger.get("notes") is None else str(logger["notes"]),
        resume="allow",  # Offline too: without it, a run's segments replace each other when they are synced.
    )
    # Not `offline=True`, which would overwrite the user's own WANDB_MODE.
    mode = "offline" if logger.get("offline") else logger.get("mode") or wandb.setup().settings.mode
    # Segments must reach the server in order.
    if mode == "online" and (_unsynced(folder) or not wandb.login(prompt=False, verify=False)):
        mode = "offline"
    failed = True
    try:
        try:
            started = start(mode=mode)
        except wandb.errors.CommError as error:
            print(f"W&B goes offline: {str(error).splitlines()[0]}", file=sys.stderr)
            wandb.teardown()
            started = start(mode="offline")
        yield started
        failed = False
    finally:
        if wandb.run is not None:
            wandb.finish(exit_code=int(failed))


def print_sync_command(folder: Path) -> None:
    """For a job or a whole sweep. One call of `wandb sync` uploads the segments of each run in order."""
    if depths := {len(path.relative_to(folder).parents) - 3 for path in _unsynced(folder, "**/")}:
        places = (f"{shlex.quote(str(folder))}/{'*/' * depth}wandb" for depth in sorted(depths))
        print(f"W&B ran offline. To upload: wandb login && wandb sync {' '.join(places)}", file=sys.stderr)


def _unsynced(folder: Path, below: str = "") -> list[Path]:
    logs = folder.glob(f"{below}wandb/offline-run-*/*.wandb")
    return [path for path in logs if not path.with_suffix(".wandb.synced").exists()]


def log_comparison(job: Config, report: Path) -> None:
    """A report's table and plots, as one more run in the group of `job`."""
    import wandb

    with wandb_run(job, report, partial(wandb.init, name="comparison", job_type="report", dir=report)) as run:
        plots = {path.stem: wandb.Image(str(path)) for path in sorted(report.glob("*.png"))}
        table = pd.read_csv(report / RESULTS_FILE, keep_default_na=False, na_values=[""])  # `null` is a setting
        run.log({"comparison": wandb.Table(dataframe=table), **plots})


def run_id(folder: Path) -> str:
    """The same for a resumed job, so that it continues its run."""
    path = folder / "wandb/id.txt"
    if not path.exists():
        write_text(path, secrets.token_hex(6))
    return path.read_text()
