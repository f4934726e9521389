"""Building a job's Trainer, with its callbacks and loggers, from its config."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint, ProgressBar, Timer, TQDMProgressBar
from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger
from pytorch_lightning.utilities import rank_zero_only

from watermark_lab.suite.checks import Config, named_entries
from watermark_lab.suite.hardware import trainer_options
from watermark_lab.suite.job_folder import CHECKPOINTS_FOLDER
from watermark_lab.suite.targets import as_input_errors, build, parameter_names, target_of
from watermark_lab.suite.wandb_runs import run_id, uses_wandb, wandb_settings

# Where the suite departs from Lightning's defaults. `+trainer.KEY=` overrides each.
_DEFAULTS = {
    "_target_": "pytorch_lightning.Trainer",
    "check_val_every_n_epoch": None,  # `val_check_interval` then counts across epochs
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
}


def build_callbacks(config: Config, folder: Path) -> dict[str, Any]:
    """By their names in the config, and a `timer`, which holds `trainer.max_time`."""
    with as_input_errors("trainer"):
        callbacks: dict[str, Callback] = {"timer": Timer(config["trainer"].get("max_time"), verbose=False)}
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
    limited = options.pop("max_time", None) or options.get("max_epochs")
    options["max_steps"] = options.get("max_steps") or (-1 if limited else config["task"]["default_steps"])
    options["max_epochs"] = options.get("max_epochs") or -1
    has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if options.setdefault("enable_progress_bar", has_bar or sys.stderr.isatty()) and not has_bar:
        callbacks = [*callbacks, TQDMProgressBar()]

    with ExitStack() as stack:
        shared = stack.enter_context(wandb_settings(config)) if uses_wandb(config) else None
        with as_input_errors("logger"):
            loggers = _loggers(config, folder, shared)
        with as_input_errors("trainer", (Exception,)):
            passed = {"default_root_dir": folder, "logger": loggers, "callbacks": callbacks}
            if taken := options.keys() & passed.keys():
                raise ValueError(f"the suite sets {min(taken)}; see hydra.run.dir, logger= and callbacks=")
            trainer = build(options, **passed)
        with as_input_errors("logger"):
            for logger in trainer.loggers:
                _open(logger, config)
        yield trainer


def _loggers(config: Config, folder: Path, wandb_arguments: dict[str, Any] | None) -> list[Logger]:
    """The chosen logger, and in any case the CSV history."""
    entry = dict(config["logger"])
    if "save_dir" in parameter_names(target_of(entry)):
        entry.setdefault("save_dir", str(folder))
    if wandb_arguments is None:
        chosen = build(entry)
    else:
        name, own_id = entry.get("name") or config["job"]["name"], entry.get("id") or rank_zero_only(run_id)(folder)
        chosen = build(entry, **wandb_arguments, name=str(name), id=own_id, config=config)
    if not isinstance(chosen, Logger):
        raise TypeError(f"{entry['_target_']} is not a pytorch_lightning.loggers.Logger")
    return [chosen] if isinstance(chosen, CSVLogger) else [CSVLogger(folder, name="history"), chosen]


def _open(logger: Logger, config: Config) -> None:
    """A logger looks at its arguments only on first use, which should not be after the first step."""
    if isinstance(logger, TensorBoardLogger):
        logger.experiment.flush()
    if not isinstance(logger, CSVLogger):
        logger.log_hyperparams(config)
