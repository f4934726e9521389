"""What happens around a sweep: all its configs are checked first, and its results are compared last."""

import hashlib
import itertools
import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, read_write

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.suite.allocation import is_first_rank
from watermark_lab.suite.checks import Config
from watermark_lab.suite.config import job_config
from watermark_lab.suite.job_folder import check_folder, has_ended, objective, read_config, read_metrics
from watermark_lab.suite.slurm import run_on_slurm

_VARIED_FILE = "varied.json"
_GROUP_FILE = "group.txt"
# The first ends a sweep at its first lost job, and on a cluster without accounting waits for that job for ever.
_SUBMITIT_LAUNCHER = "hydra_plugins.hydra_submitit_launcher.submitit_launcher.SlurmLauncher"
_OWN_LAUNCHER = "hydra_plugins.watermark_lab_launcher.SlurmLauncher"


class SweepCallback(Callback):
    """Hydra turns a callback's exceptions into warnings, so these methods exit instead."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        if config.hydra.launcher._target_ == _SUBMITIT_LAUNCHER:
            with read_write(config.hydra.launcher):
                config.hydra.launcher._target_ = _OWN_LAUNCHER
        loader = GlobalHydra.instance().config_loader()
        words = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
        parsed = OverridesParser.create(loader).parse_overrides([*words, *config.hydra.overrides.task])
        overrides = list({override.get_key_element(): override for override in parsed}.values())
        folder = Path(config.hydra.sweep.dir)
        # A search samples its intervals and numbers its jobs as it goes; the rest of its config can be checked now.
        is_grid = config.hydra.sweeper._target_.endswith("BasicSweeper")
        jobs = itertools.product(*(_words(override) for override in overrides if not override.is_interval_sweep()))
        for number, job in enumerate(jobs):
            try:
                checked, job_folder, _hydra = _compose(config, job, number)
                if is_grid:
                    check_folder(job_folder, checked)
            except (InputError, HydraException) as error:
                sys.exit(f"error in job {number} ({' '.join(job)}): {str(error).splitlines()[0]}")
        write_text(folder / _VARIED_FILE, json.dumps([o.get_key_element() for o in overrides if o.is_sweep_override()]))
        if not (folder / _GROUP_FILE).exists():  # Stored, so that a sweep that is moved stays one group.
            place = folder.resolve()
            write_text(folder / _GROUP_FILE, f"{place.name}-{hashlib.sha1(bytes(place)).hexdigest()[:6]}")

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        from watermark_lab.suite.report import REPORT_FOLDER, failures, job_folders, write_report
        from watermark_lab.suite.wandb_runs import log_comparison, print_sync_command, uses_wandb

        if not is_first_rank():
            return
        folder = Path(config.hydra.sweep.dir)
        failed = failures(folder)
        try:
            print(f"\n{write_report(folder)}\n\nThe jobs are in {folder}")
            first, *others = jobs = job_folders(folder)
            failed += [f"job {job.name} has not finished" for job in jobs if not has_ended(job)]
            if others and uses_wandb(job := read_config(first)):
                log_comparison(job, folder / REPORT_FOLDER)
        except Exception as error:  # W&B's, Matplotlib's and the file system's share no base class.
            failed.append(f"the sweep's report failed: {error}")
        print_sync_command(folder)
        if failed:
            sys.exit("\n".join(failed))


def launch_on_slurm(config: DictConfig, job_overrides: Sequence[Sequence[str]], first_number: int) -> list[JobReturn]:
    jobs = {}
    try:
        for number, overrides in enumerate(job_overrides, first_number):
            job, folder, hydra_config = _compose(config, overrides, number)
            job["job"] |= place_in_sweep(Path(hydra_config.sweep.dir), overrides)
            options = cast(Config, OmegaConf.to_container(hydra_config.launcher, resolve=True))
            exports = [f"export {name}={shlex.quote(str(value))}" for name, value in hydra_config.job.env_set.items()]
            jobs[folder.absolute()] = job, options | {"setup": [*(options["setup"] or ()), *exports]}
        print(f"To come back to this sweep, repeat the command with hydra.sweep.dir={config.hydra.sweep.dir}")
        run_on_slurm(jobs)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    returns = [JobReturn(overrides, status=JobStatus.COMPLETED) for overrides in job_overrides]
    for result, (folder, (job, _)) in zip(returns, jobs.items(), strict=True):
        result.return_value = objective(job, read_metrics(folder))
    return returns


def _compose(config: DictConfig, overrides: Sequence[str], number: int) -> tuple[Config, Path, DictConfig]:
    """One job of the sweep: its checked config, its folder, and Hydra's own settings for it."""
    composed = GlobalHydra.instance().config_loader().load_sweep_config(config, list(overrides))
    composed.hydra.job.num = composed.hydra.job.id = number
    HydraConfig.instance().set_config(composed)
    folder = Path(config.hydra.sweep.dir, str(composed.hydra.sweep.subdir))
    return job_config(composed, composed.hydra), folder, composed.hydra


def _words(override: Override) -> list[str]:
    """One `key=value` for each value that it takes in the grid."""
    swept = override.is_sweep_override()
    values = override.sweep_string_iterator() if swept else [override.get_value_element_as_str()]
    return [f"{override.get_key_element()}={value}" for value in values]


def place_in_sweep(sweep_folder: Path, overrides: Sequence[str]) -> dict[str, Any]:
    """A job's group and, if it has siblings, what sets it apart from them and a name made of that."""
    keys = json.loads((sweep_folder / _VARIED_FILE).read_text())
    varied = {key.lstrip("+"): value for key, _, value in (word.partition("=") for word in overrides) if key in keys}
    place = {"group": (sweep_folder / _GROUP_FILE).read_text(encoding="utf-8"), "varied": varied}
    return place | ({"name": " ".join(f"{key}={value}" for key, value in varied.items())} if varied else {})
