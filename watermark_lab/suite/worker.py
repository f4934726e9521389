"""One job, for any task: seed, fit, test the best checkpoint, and write the results.

Run as `python -m watermark_lab.suite.worker JOB_FOLDER`, on the config that the folder holds.
"""

import json
import logging
import sys
import warnings
from datetime import timedelta
from pathlib import Path

import torch
from omegaconf import OmegaConf
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import ModelCheckpoint, Timer, TQDMProgressBar
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.nn.weights import WEIGHTS_FILE, save_weights
from watermark_lab.suite.assembly import as_input_errors, assemble
from watermark_lab.suite.checks import Config
from watermark_lab.suite.hardware import fit_to_hardware
from watermark_lab.suite.jobs import (
    CONFIG_FILE,
    ERROR_FILE,
    LAST_CHECKPOINT,
    METRICS_FILE,
    default_name,
    headline,
    read_config,
)
from watermark_lab.suite.throughput import Throughput
from watermark_lab.suite.tracking import Figures, loggers
from watermark_lab.training.datamodule import SKIPPED_FILE, TaskDataModule
from watermark_lab.training.module import TaskModule
from watermark_lab.training.schedule import Schedule


def run(folder: Path) -> None:
    config = read_config(folder)
    fit_to_hardware(config)
    seed_everything(config["seed"], verbose=False)
    module, data = assemble(config)
    _record_model(config, folder)
    with loggers(config, folder) as tracking:
        _fit_and_test(config, folder, module, data, tracking)


@rank_zero_only
def _record_model(config: Config, folder: Path) -> None:
    """A stored model has replaced the config's, and the job's record must say so."""
    recorded = read_config(folder)
    if recorded["model"] != config["model"]:
        if config["job"]["name"] == default_name(recorded):
            config["job"]["name"] = default_name(config)
        actual = {key: config[key] for key in ("model", "module", "datamodule", "job")}
        write_text(folder / CONFIG_FILE, OmegaConf.to_yaml(recorded | actual))


def _fit_and_test(
    config: Config, folder: Path, module: TaskModule, data: TaskDataModule, tracking: list[Logger]
) -> None:
    options, monitor, last = dict(config["trainer"]), config["task"]["monitor"], folder / LAST_CHECKPOINT
    max_time = options.pop("max_time")
    options["max_steps"] = options["max_steps"] or (-1 if max_time else config["task"]["default_steps"])
    saving: Config = {"dirpath": last.parent, "enable_version_counter": False}
    best = ModelCheckpoint(filename="best", monitor=monitor["metric"], mode=monitor["mode"], **saving)
    recent = ModelCheckpoint(
        filename="last", train_time_interval=timedelta(seconds=config["checkpoint_seconds"]), **saving
    )
    timer, throughput = Timer(max_time, verbose=False), Throughput(data.batch_size)
    schedule = Schedule(config["optim"]["lr"], config["optim"]["schedule"], timer)
    progress = [TQDMProgressBar()] if sys.stderr.isatty() else []
    with as_input_errors("trainer"):
        trainer = Trainer(
            **options,
            default_root_dir=folder,
            logger=tracking,
            callbacks=[timer, schedule, throughput, Figures(folder), best, recent, *progress],
            enable_progress_bar=bool(progress),
            enable_model_summary=False,
            check_val_every_n_epoch=None,
            max_epochs=-1,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
        )

    metrics: dict[str, float] = {}
    if config["train"]:
        if config["compile"]:
            # Crops have one or two shapes, and each is worth its own kernels. Other inputs have too many.
            dynamic = False if config["task"].get("crop") else None
            module.losses = torch.compile(module.losses, dynamic=dynamic)  # type: ignore[method-assign]
        with as_input_errors("trainer", (MisconfigurationException,)):  # such as a monitored metric that is not logged
            trainer.fit(module, data, ckpt_path=last if last.exists() else config["ckpt_path"], weights_only=True)
        trainer.save_checkpoint(last)
        metrics = {
            "train/steps": trainer.global_step,
            "train/seconds": timer.time_elapsed(),
            **throughput.training_metrics(trainer),
        }
        if best.best_model_score is not None:
            metrics[monitor["metric"]] = float(best.best_model_score)
    metrics |= trainer.test(module, data, best.best_model_path or None, verbose=False, weights_only=True)[0]
    metrics |= throughput.test_metrics()

    if trainer.is_global_zero:
        skipped = folder / SKIPPED_FILE
        metrics["data/skipped"] = len(set(skipped.read_bytes().splitlines())) if skipped.exists() else 0
        save_weights(folder / WEIGHTS_FILE, module.task, module.spec, module.network.state_dict())
        write_text(folder / METRICS_FILE, json.dumps(metrics, indent=2) + "\n")
        scores = headline(config, metrics)
        if unknown := [name for name, score in scores.items() if score is None]:
            raise InputError(f"task.headline names {', '.join(unknown)}, which {folder / METRICS_FILE} does not hold")
        summary = ", ".join(f"{name} {score:.4g}" for name, score in scores.items())
        print(f"{folder}: {summary}" + f"; skipped {metrics['data/skipped']} unreadable" * skipped.exists())


def main(folder: Path) -> None:
    for name in ("pytorch_lightning", "lightning_fabric", "huggingface_hub", "fontTools"):
        logging.getLogger(name).setLevel(logging.ERROR)
    # Advice that does not apply: the stream resumes where it was, and metrics are gathered from all ranks.
    warnings.simplefilter("ignore", PossibleUserWarning)
    warnings.filterwarnings("ignore", module="pytorch_lightning")
    try:
        run(folder)
    except InputError as error:
        cause = str(error).strip().splitlines()[-1]  # A loader worker puts its traceback first.
        write_text(folder / ERROR_FILE, cause + "\n")
        sys.exit(f"error: {cause}")
    except Exception as error:
        write_text(folder / ERROR_FILE, f"{type(error).__name__}: {error}".splitlines()[0] + "\n")
        raise


if __name__ == "__main__":
    # The momentum of a dead channel decays into subnormal numbers, on which a CPU's products are many times slower.
    torch.set_flush_denormal(True)
    main(Path(sys.argv[1]))
