"""The Hydra application. It imports no torch: each job runs in a worker process."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from watermark_lab.errors import InputError
from watermark_lab.suite.allocation import is_first_rank
from watermark_lab.suite.checks import overridden_keys
from watermark_lab.suite.config import ROOT, job_config, register_experiments
from watermark_lab.suite.job_folder import objective
from watermark_lab.suite.launch import WARNINGS, Stopped, run_here
from watermark_lab.suite.slurm import restart
from watermark_lab.suite.sweeps import place_in_sweep


def run_job(config: DictConfig) -> float:
    hydra_config = HydraConfig.get()
    in_sweep = hydra_config.mode == RunMode.MULTIRUN
    try:
        job = job_config(config, hydra_config)
        if in_sweep:
            job["job"] |= place_in_sweep(Path(hydra_config.sweep.dir), hydra_config.overrides.task)
        metrics = run_here(job, Path(hydra_config.runtime.output_dir))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except Stopped as stopped:
        _leave(stopped.number, hydra_config)
    if metrics is None and not in_sweep:
        sys.exit(1)
    return objective(job, metrics)


def _leave(signal: int, hydra_config: Any) -> NoReturn:
    """After a warning of the time limit, the command is run again, provided that it will find its folder."""
    kind = "sweep" if hydra_config.mode == RunMode.MULTIRUN else "run"
    key = f"hydra.{kind}.dir"
    print(f"Stopped. To go on, repeat the command with {key}={hydra_config[kind].dir}", file=sys.stderr)
    if signal in WARNINGS and os.environ.get("SUBMITIT_EXECUTOR") == "local":
        from submitit.local.local import LOCAL_REQUEUE_RETURN_CODE

        sys.exit(LOCAL_REQUEUE_RETURN_CODE)
    is_fixed = key in overridden_keys(hydra_config.overrides.hydra)
    if signal in WARNINGS and is_fixed and "SLURM_JOB_ID" in os.environ:
        array = [os.environ.get(f"SLURM_ARRAY_{part}_ID", "") for part in ("JOB", "TASK")]
        job_id = "_".join(array) if all(array) else os.environ["SLURM_JOB_ID"]
        # The other ranks leave without an error, at which srun might kill the first.
        sys.exit(is_first_rank() and not restart(Path(hydra_config.runtime.output_dir), job_id))
    sys.exit(128 + signal)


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
