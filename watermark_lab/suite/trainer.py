"""Building a job's Trainer, with its callbacks and loggers, from its config."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint, ProgressBar, Timer, TQDMProgressBar
from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger
from pytorch_lightning.plugins import TorchCheckpointIO

from watermark_lab.suite.allocation import is_first_rank
from watermark_lab.suite.callbacks import FiniteLoss
from watermark_lab.suite.checks import Config, named_entries
from watermark_lab.suite.hardware import default_steps, trainer_options
from watermark_lab.suite.interruptions import SeedEachBatch
from watermark_lab.suite.job_folder import CHECKPOINTS_FOLDER
from watermark_lab.suite.targets import as_input_errors, build, parameter_names, target_of
from watermark_lab.suite.wandb_runs import run_name, uses_wandb, wandb_run
from watermark_lab.training.checkpoint_io import PortableCheckpointIO

# Where the suite departs from Lightning's defaults. `+trainer.KEY=` overrides each.
_DEFAULTS = {
    "_target_": "pytorch_lightning.Trainer",
    "check_val_every_n_epoch": None,  # `val_check_interval` then counts across epochs
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
}


def build_callbacks(config: Config, folder: Path) -> dict[str, Any]:
    """By their names in the config, and those of every job, such as the `timer` for `trainer.max_time`."""
    with as_input_errors("trainer"):
        callbacks: dict[str, Callback] = {"timer": Timer(config["trainer"].get("max_time"), verbose=False)}
    callbacks |= {"finite_loss": FiniteLoss(), "seed_each_batch": SeedEachBatch(config["seed"])}
    for name, entry in named_entries(config["callbacks"]).items():
        with as_input_errors(f"callbacks.{name}"):
            if not (isinstance(target := target_of(entry), type) and issubclass(target, Callback)):
                raise TypeError(f"{entry['_target_']} is not a pytorch_lightning.Callback")
            place = {"dirpath": str(folder / CHECKPOINTS_FOLDER)} if issubclass(target, ModelCheckpoint) else {}
            callbacks[name] = build(place | entry)
    return callbacks


@contextmanager
def job_trainer(config: Config, folder: Path, callbacks: list[Callback]) -> Iterator[Trainer]:
    """A W&B run is finished on leaving."""
    options = _DEFAULTS | trainer_options(config)
    limited = options.pop("max_time", None) or options.get("max_epochs") or options.get("max_steps")
    options["max_steps"] = options.get("max_steps") or -1
    options["max_epochs"] = options.get("max_epochs") or -1
    has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if options.setdefault("enable_progress_bar", has_bar or sys.stderr.isatty()) and not has_bar:
        callbacks = [*callbacks, TQDMProgressBar()]

    with ExitStack() as stack:
        with as_input_errors("logger"):
            loggers = _loggers(config, folder, stack)
        with as_input_errors("trainer", (Exception,)):
            passed = {"default_root_dir": folder, "logger": loggers, "callbacks": callbacks}
            if taken := options.keys() & passed.keys():
                raise ValueError(f"the suite sets {min(taken)}; see hydra.run.dir, logger= and callbacks=")
            trainer = build(options, **passed)
        if not limited:
            trainer.fit_loop.epoch_loop.max_steps = default_steps(config, trainer)
        if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:  # and not a plugin of the user's
            trainer.strategy.checkpoint_io = PortableCheckpointIO()
        with as_input_errors("logger"):
            for logger in trainer.loggers:
                _open(logger, config)
        yield trainer


def _loggers(config: Config, folder: Path, stack: ExitStack) -> list[Logger]:
    """The chosen logger, and in any case the CSV history."""
    entry = dict(config["logger"])
    if "save_dir" in parameter_names(target_of(entry)):
        entry.setdefault("save_dir", str(folder))
    if uses_wandb(config) and is_first_rank():

        def start(**shared: Any) -> Logger:
            logger = build(entry, **shared, name=run_name(config), config=config)
            logger.experiment  # noqa: B018 - connects
            return logger

        chosen = stack.enter_context(wandb_run(config, folder, start, entry.get("id")))
    else:
        chosen = build(entry)
    if not isinstance(chosen, Logger):
        raise TypeError(f"{entry['_target_']} is not a pytorch_lightning.loggers.Logger")
    return [chosen] if isinstance(chosen, CSVLogger) else [CSVLogger(folder, name="history"), chosen]


def _open(logger: Logger, config: Config) -> None:
    """A logger looks at its arguments only on first use, which should not be after the first step."""
    if isinstance(logger, TensorBoardLogger):
        logger.experiment.flush()
    if not isinstance(logger, CSVLogger):
        logger.log_hyperparams(config)
