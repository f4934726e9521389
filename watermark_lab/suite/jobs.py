"""A job's folder, and the worker process that fills it.

The worker reads the resolved config from a file and never starts Hydra. So Lightning's DDP can relaunch its command
line for the other ranks, and a job that crashes leaves the next one alone.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.suite.checks import Config, check_choices, check_values

CONFIG_FILE = "config.yaml"
METRICS_FILE = "metrics.json"
ERROR_FILE = "error.txt"
FIGURES_FOLDER = "figures"
EXAMPLES_FOLDER = "examples"  # inside that
LAST_CHECKPOINT = "checkpoints/last.ckpt"
# What may change when a finished run is extended from its own last checkpoint.
_BUDGET = ("ckpt_path", "weights", "trainer", "task.default_steps")
_REPEATED_KEYS = ("module", "datamodule", "task.matte_weights")  # other keys hold the same values
# glibc would hand every large tensor back to the kernel and fault it in again, which slows a CPU step by a tenth.
_REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}


def prepare(config: DictConfig, folder: Path | None, overrides: Sequence[str]) -> Config:
    """The checked config as plain values, with a `job` entry that names it. `folder` may hold an earlier start."""
    try:
        check_choices(config)
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        job = cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=True))
    except OmegaConfBaseException as error:
        raise InputError(str(error).splitlines()[0]) from error
    check_values(job := _with_home(job))
    if folder and ((folder / LAST_CHECKPOINT).exists() or (folder / METRICS_FILE).exists()):
        extends = job["train"] and Path(job["ckpt_path"] or "").resolve() == (folder / LAST_CHECKPOINT).resolve()
        if keys := _differences(read_config(folder), job, _BUDGET if extends else ()):
            raise InputError(f"{folder} holds a job with another config ({', '.join(keys)}); choose another folder")
    return job | {"job": {"name": default_name(job), "group": None, "varied": {}, "overrides": list(overrides)}}


def _with_home(value: Any) -> Any:
    """A shell leaves `~` as it is in quotes and in lists."""
    if isinstance(value, dict):
        return {key: _with_home(inner) for key, inner in value.items()}
    return str(Path(value).expanduser()) if isinstance(value, str) and value.startswith("~/") else value


def default_name(job: Config) -> str:
    return f"{job['task']['name']} {job['model']['family']}"


def read_config(folder: Path) -> Config:
    try:
        # Not OmegaConf's reader, which is many times slower; the file has nothing left to resolve.
        return yaml.load((folder / CONFIG_FILE).read_bytes(), yaml.CSafeLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{folder} has no readable {CONFIG_FILE}") from error


def read_metrics(folder: Path) -> dict[str, float] | None:
    path = folder / METRICS_FILE
    return json.loads(path.read_text()) if path.exists() else None


def headline(job: Config, metrics: dict[str, float]) -> dict[str, float | None]:
    """The metrics that the job's table shows. Their names may leave out `test/`."""
    return {name: metrics.get(f"test/{name}", metrics.get(name)) for name in job["task"]["headline"]}


def run_in_worker(job: Config, folder: Path) -> dict[str, float] | None:
    """The job's metrics, or None if it failed. A job that has finished before is not repeated."""
    metrics = read_metrics(folder)
    (folder / ERROR_FILE).unlink(missing_ok=True)
    if metrics is not None and not _differences(stored := read_config(folder), job):
        print(f"{folder} has already finished", file=sys.stderr)
        # The report follows this command, which may ask for other columns or vary other keys.
        stored["task"]["headline"] = job["task"]["headline"]
        stored["job"]["varied"] = job["job"]["varied"] or stored["job"]["varied"]
        write_text(folder / CONFIG_FILE, OmegaConf.to_yaml(stored))
        return metrics
    (folder / METRICS_FILE).unlink(missing_ok=True)
    write_text(folder / CONFIG_FILE, OmegaConf.to_yaml(job))
    if status := _wait_for([sys.executable, "-m", "watermark_lab.suite.worker", str(folder)]):
        if not (folder / ERROR_FILE).exists():
            write_text(folder / ERROR_FILE, f"the worker ended with status {status}\n")
        return None
    # On a cluster every rank comes here, and only the first writes the metrics.
    return read_metrics(folder) or {}


def _wait_for(command: list[str]) -> int:
    with subprocess.Popen(command, env=_REUSE_MEMORY | dict(os.environ)) as worker:

        def stop(*_: object) -> None:
            worker.terminate()
            raise KeyboardInterrupt

        # Otherwise a terminated sweep would leave its worker training. A cluster's launcher has its own handler.
        if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
            return worker.wait()
        signal.signal(signal.SIGTERM, stop)
        try:
            return worker.wait()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _differences(earlier: Config, job: Config, allowed: Sequence[str] = ()) -> list[str]:
    """The keys on which two configs disagree, of those that decide a job's result."""
    ignored = ["job", "logger", "compile", "loader.workers", "task.headline", *_REPEATED_KEYS, *allowed]
    if job["ckpt_path"] or job["weights"]:
        ignored.append("model")  # A stored model brings its own.
    earlier = earlier | {"optim": {"method": "adamw"} | earlier.get("optim", {})}  # Not every stored config names it.

    def compare(first: Any, second: Any, key: str) -> list[str]:
        if key in ignored or first == second:
            return []
        if not (isinstance(first, dict) and isinstance(second, dict)):
            return [key]
        parts = (compare(first.get(name), second.get(name), f"{key}.{name}".lstrip(".")) for name in first | second)
        return [found for part in parts for found in part]

    return compare(earlier, job, "")
