"""What happens around a sweep: all its configs are checked first, and its results are compared last."""

import hashlib
import itertools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.suite.config import job_config
from watermark_lab.suite.job_folder import check_folder, read_config

_VARIED_FILE = "varied.json"


class SweepCallback(Callback):
    """Hydra turns a callback's exceptions into warnings, so these methods exit instead."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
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
                composed = loader.load_sweep_config(config, list(job))
                composed.hydra.job.num = composed.hydra.job.id = number
                HydraConfig.instance().set_config(composed)
                checked = job_config(composed, composed.hydra)
                if is_grid:
                    check_folder(folder / str(composed.hydra.sweep.subdir), checked)
            except (InputError, HydraException) as error:
                sys.exit(f"error in job {number} ({' '.join(job)}): {str(error).splitlines()[0]}")
        write_text(folder / _VARIED_FILE, json.dumps([o.get_key_element() for o in overrides if o.is_sweep_override()]))

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        from watermark_lab.suite.report import REPORT_FOLDER, failures, job_folders, write_report
        from watermark_lab.suite.wandb_runs import log_comparison, uses_wandb

        folder = Path(config.hydra.sweep.dir)
        failed = failures(folder)
        try:
            print(f"\n{write_report(folder)}\n\nThe jobs are in {folder}")
            first, *others = job_folders(folder)
            if others and uses_wandb(job := read_config(first)):
                log_comparison(job, folder / REPORT_FOLDER)
        except Exception as error:  # W&B's, Matplotlib's and the file system's share no base class.
            failed.append(f"the sweep's report failed: {error}")
        if failed:
            sys.exit("\n".join(failed))


def _words(override: Override) -> list[str]:
    """One `key=value` for each value that it takes in the grid."""
    swept = override.is_sweep_override()
    values = override.sweep_string_iterator() if swept else [override.get_value_element_as_str()]
    return [f"{override.get_key_element()}={value}" for value in values]


def place_in_sweep(sweep_folder: Path, overrides: Sequence[str]) -> dict[str, Any]:
    """A job's group and, if it has siblings, what sets it apart from them and a name made of that."""
    keys = json.loads((sweep_folder / _VARIED_FILE).read_text())
    varied = {key.lstrip("+"): value for key, _, value in (word.partition("=") for word in overrides) if key in keys}
    folder = sweep_folder.resolve()
    place = {"group": f"{folder.name}-{hashlib.sha1(bytes(folder)).hexdigest()[:6]}", "varied": varied}
    return place | ({"name": " ".join(f"{key}={value}" for key, value in varied.items())} if varied else {})
