"""What a job's folder holds, and whether a job may go on in it."""

import copy
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.suite.checks import Config, named_entries, overridden_keys

CONFIG_FILE = "config.yaml"
METRICS_FILE = "metrics.json"
ERROR_FILE = "error.txt"
FIGURES_FOLDER = "figures"
EXAMPLES_FOLDER = "examples"  # inside that
CHECKPOINTS_FOLDER = "checkpoints"
LAST_CHECKPOINT = f"{CHECKPOINTS_FOLDER}/last.ckpt"
BEST_CHECKPOINT = f"{CHECKPOINTS_FOLDER}/best.ckpt"
_LOCK_FILE = ".lock"
LEAVE_RESULTS_ALONE = (
    *("job", "logger", "cluster", "compile", "imports", "checkpoint_seconds", "callbacks.last_checkpoint"),
    *("loader.workers", "task.headline", "task.matte_weights", "task.data_packages"),
)
# What may change when a finished run is extended from its own last checkpoint.
_BUDGET = ("ckpt_path", "weights", "trainer", "callbacks", "task.default_steps", "task.default_samples")


def read_config(folder: Path, name: str = CONFIG_FILE) -> Config:
    try:
        # Not OmegaConf's reader, which is many times slower; the file has nothing left to resolve.
        config = yaml.load((folder / name).read_bytes(), yaml.CSafeLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{folder} has no readable {name}") from error
    return config if isinstance(config, dict) else {}


def write_config(folder: Path, job: Config) -> None:
    write_text(folder / CONFIG_FILE, OmegaConf.to_yaml(job))


def read_metrics(folder: Path, name: str = METRICS_FILE) -> dict[str, float] | None:
    """None unless the job has finished and its file is whole. A full disk can leave an empty one."""
    try:
        metrics = json.loads((folder / name).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    whole = isinstance(metrics, dict) and metrics and all(isinstance(x, int | float) for x in metrics.values())
    return metrics if whole else None


def record_failure(folder: Path, cause: str) -> None:
    with suppress(OSError):  # The cause may be a full disk.
        write_text(folder / ERROR_FILE, cause + "\n")


def has_ended(folder: Path) -> bool:
    """Whether the job has finished or failed. Any other has not started, is running or was interrupted."""
    return read_metrics(folder) is not None or (folder / ERROR_FILE).exists()


def objective(job: Config, metrics: dict[str, float] | None) -> float:
    """The best validation score, for sweepers. A failed job gets the worst: NaN would end Optuna's search."""
    monitor = job["task"]["monitor"]
    return (metrics or {}).get(monitor["metric"], -math.inf if monitor["mode"] == "max" else math.inf)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """The system frees the folder when this process ends, however it does."""
    try:
        held = FileLock(folder / _LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder} is in use by a running job; wait for it, or choose another folder") from None
    with held:
        for partial in folder.glob(f"{CHECKPOINTS_FOLDER}/.partial-*"):  # of a job that was killed as it saved
            partial.unlink()
        yield


def headline(job: Config, metrics: dict[str, float]) -> dict[str, float | None]:
    """The metrics that the job's table shows, with the user's own. Their names may leave out `test/`."""
    names = [*job["task"]["headline"], *named_entries(job.get("metrics"))]
    return {name: metrics.get(f"test/{name}", metrics.get(name)) for name in names}


def check_folder(folder: Path, job: Config) -> None:
    """A folder with an earlier start must hold this job, or one that this job extends."""
    if (folder / LAST_CHECKPOINT).exists() or (folder / METRICS_FILE).exists():
        extends = job["train"] and Path(job["ckpt_path"] or "").resolve() == (folder / LAST_CHECKPOINT).resolve()
        if keys := differences(read_config(folder), job, _BUDGET if extends else ()):
            raise InputError(f"{folder} holds a job with another config ({', '.join(keys)}); choose another folder")


def differences(earlier: Config, job: Config, allowed: Sequence[str] = ()) -> list[str]:
    """The keys on which two configs disagree, of those that decide a job's result."""
    ignored = [*LEAVE_RESULTS_ALONE, *allowed]
    if job["ckpt_path"] or job["weights"]:
        ignored.append("model")  # A stored model brings its own.
    if not job["train"]:
        ignored += ["seed", "loss"]  # They only record how it was trained.

    def compare(first: Any, second: Any, key: str) -> list[str]:
        if key in ignored or first == second:
            return []
        if key.endswith("_target_") and _unmoved(first) == _unmoved(second):
            return []
        if not (isinstance(first, dict) and isinstance(second, dict)):
            return [key]
        parts = (compare(first.get(name), second.get(name), f"{key}.{name}".lstrip(".")) for name in first | second)
        return [found for part in parts for found in part]

    return compare(_from_release_0_1(earlier, job) if "module" in earlier else earlier, job, "")


def _unmoved(target: object) -> str:
    """A class of the package is the same one after it has moved to another module."""
    return re.sub(r"^watermark_lab\..*\.", "watermark_lab.", str(target))


def _from_release_0_1(earlier: Config, job: Config) -> Config:
    """Its config as it would be written now. What that release fixed in code, the config names."""
    config = copy.deepcopy({key: value for key, value in earlier.items() if key not in ("module", "datamodule")})
    config["optim"].setdefault("method", "adamw")
    given = overridden_keys(job["job"]["overrides"])
    for group in ("task", "loader"):  # The default of a newer key does what that release did.
        defaults = {key: value for key, value in job[group].items() if f"{group}.{key}" not in given}
        config[group] = defaults | config[group]
    if config["task"]["default_steps"] * config["loader"]["batch_size"] == job["task"]["default_samples"]:
        config["task"] |= {key: job["task"][key] for key in ("default_steps", "default_samples")}
    config["scheduler"] = {
        "_target_": "watermark_lab.training.schedule.PiecewiseLinearLR",
        "points": config["optim"]["schedule"],
    }
    standard = ("best_checkpoint", "last_checkpoint", "figures", "throughput")
    return config | {"callbacks": {name: job["callbacks"].get(name) for name in standard}}
