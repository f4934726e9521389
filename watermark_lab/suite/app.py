"""The Hydra application. It imports no torch: each job runs in a worker process."""

import argparse
import math
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from watermark_lab.errors import InputError
from watermark_lab.suite.config import ROOT, job_config, register_experiments
from watermark_lab.suite.job_folder import check_folder
from watermark_lab.suite.launch import run_in_worker
from watermark_lab.suite.sweeps import place_in_sweep


def run_job(config: DictConfig) -> float:
    """Returns the best validation score, for sweepers that optimise it. A failed job gets the worst."""
    hydra_config = HydraConfig.get()
    folder = Path(hydra_config.runtime.output_dir)
    in_sweep = hydra_config.mode == RunMode.MULTIRUN
    try:
        check_folder(folder, job := job_config(config, hydra_config))
    except InputError as error:
        sys.exit(f"error: {error}")
    if in_sweep:
        job["job"] |= place_in_sweep(Path(hydra_config.sweep.dir), hydra_config.overrides.task)
    metrics, monitor = run_in_worker(job, folder), job["task"]["monitor"]
    if metrics is None and not in_sweep:
        sys.exit(1)
    # Not NaN, which would end Optuna's search.
    return (metrics or {}).get(monitor["metric"], -math.inf if monitor["mode"] == "max" else math.inf)


def main() -> None:
    # Hydra's parser takes flags before or after the overrides, but not between them.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, prog="python -m watermark_lab")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir")
    parser.add_argument("-c", "--cfg")  # or it would be taken for the start of -cd
    flags, rest = parser.parse_known_args()
    values = [f"--{name.replace('_', '-')}={value}" for name, value in vars(flags).items() if isinstance(value, str)]
    sys.argv[1:] = ["--multirun"] * flags.multirun + values + rest
    try:
        if flags.config_dir and not Path(flags.config_dir).is_dir():
            raise InputError(f"--config-dir is not a folder: {flags.config_dir}")
        register_experiments(flags.config_dir)
        hydra.main(str(ROOT / "conf"), "config", version_base="1.3")(run_job)()
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
