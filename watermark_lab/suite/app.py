"""The Hydra application. It imports no torch: each job runs in a worker process."""

import math
import sys
from pathlib import Path

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from watermark_lab.errors import InputError
from watermark_lab.suite.jobs import prepare, run_in_worker
from watermark_lab.suite.sweeps import place_in_sweep

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ and experiments/ inside the package; a checkout, beside it.
ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent


def register_experiments() -> None:
    """Makes the files in `experiments/` the choices of `experiment=`."""
    for path in (ROOT / "experiments").glob("*.yaml"):
        ConfigStore.instance().store(path.stem, OmegaConf.load(path), group="experiment", package="_global_")


def run_job(config: DictConfig) -> float:
    """Returns the best validation score, for sweepers that optimise it. A failed job gets the worst."""
    hydra_config = HydraConfig.get()
    folder = Path(hydra_config.runtime.output_dir)
    in_sweep = hydra_config.mode == RunMode.MULTIRUN
    try:
        job = prepare(config, folder, hydra_config.overrides.task)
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
    sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word not in ("-m", "--multirun"))
    register_experiments()
    try:
        hydra.main(str(ROOT / "conf"), "config", version_base="1.3")(run_job)()
    except KeyboardInterrupt:
        sys.exit(130)
