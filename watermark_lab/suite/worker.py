"""One job, for any task: fit, test the best checkpoint, and write the results.

Run as `python -m watermark_lab.suite.worker JOB_FOLDER`, on the config that the folder holds.
"""

import errno
import json
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import WandbLogger
from pytorch_lightning.utilities import rank_zero_only
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.nn.cost import network_cost
from watermark_lab.nn.stored import WEIGHTS_FILE
from watermark_lab.nn.weights import save_weights
from watermark_lab.suite.allocation import is_first_rank
from watermark_lab.suite.assembly import assemble
from watermark_lab.suite.checks import Config
from watermark_lab.suite.config import default_name
from watermark_lab.suite.hardware import use_own_gpu
from watermark_lab.suite.interruptions import checkpoint_to_resume, end_with_parent, is_lost_process, stop
from watermark_lab.suite.job_folder import METRICS_FILE, headline, read_config, record_failure, write_config
from watermark_lab.suite.launch import INTERRUPTED
from watermark_lab.suite.messages import hide_inapplicable_messages
from watermark_lab.suite.targets import as_input_errors
from watermark_lab.suite.trainer import build_callbacks, job_trainer
from watermark_lab.suite.wandb_runs import print_sync_command
from watermark_lab.training.datamodule import SKIPPED_FILE, TaskDataModule
from watermark_lab.training.module import TaskModule


def run(folder: Path) -> None:
    config = read_config(folder)
    use_own_gpu(config)
    module, data = assemble(config)
    config = _with_actual_model(config, module, folder)
    callbacks = build_callbacks(config, folder)
    with job_trainer(config, folder, list(callbacks.values())) as trainer:
        metrics = _fit(config, trainer, callbacks, module, data) if config["train"] else {}
        best = callbacks["best_checkpoint"].best_model_path if "best_checkpoint" in callbacks else None
        for scores in trainer.test(module, data, best or None, verbose=False, weights_only=True):
            metrics |= scores
        if "throughput" in callbacks:
            metrics |= callbacks["throughput"].test_metrics()
        if trainer.is_global_zero:
            _write_results(config, folder, module, metrics)
            for logger in trainer.loggers:
                if isinstance(logger, WandbLogger):  # Its own summary would hold the last validation, not the best.
                    logger.experiment.summary.update(metrics)
    trainer.strategy.barrier()  # Once one task has left, SLURM gives the others little time.


def _with_actual_model(config: Config, module: TaskModule, folder: Path) -> Config:
    """A stored model has replaced the config's, and the job's record must say so."""
    if module.spec is None or module.spec == config["model"]:
        return config
    task, job = config["task"]["name"], dict(config["job"])
    if not job.get("training", {}).get("job", {}).get("choices"):
        job["choices"] = job.get("choices", {}) | {"model": module.spec.get("family") or module.spec["_target_"]}
    if job["name"] == default_name(task, config["model"]):
        job["name"] = default_name(task, module.spec)
    rank_zero_only(write_config)(folder, actual := config | {"model": module.spec, "job": job})
    return actual


def _fit(
    config: Config, trainer: Trainer, callbacks: dict[str, Any], module: TaskModule, data: TaskDataModule
) -> dict[str, float]:
    if config["compile"]:
        # Crops have one or two shapes, and each is worth its own kernels. Other inputs have too many.
        dynamic = False if config["task"].get("crop") else None
        module.losses = torch.compile(module.losses, dynamic=dynamic)  # type: ignore[method-assign]
    start = checkpoint_to_resume(module.task, Path(trainer.default_root_dir)) or config["ckpt_path"]
    if last := callbacks.get("last_checkpoint"):
        last.may_extend = bool(config["ckpt_path"])
    try:
        with as_input_errors("trainer", (MisconfigurationException,)):
            trainer.fit(module, data, ckpt_path=start, weights_only=True)
    except RuntimeError as error:
        if str(error).startswith("Early stopping conditioned on metric"):  # Lightning has no class for this one.
            raise InputError(str(error)) from error
        raise
    metrics = {"train/steps": trainer.global_step, "train/seconds": callbacks["timer"].time_elapsed()}
    if "throughput" in callbacks:
        metrics |= callbacks["throughput"].training_metrics(data.batch_size * trainer.world_size)
    if (best := callbacks.get("best_checkpoint")) and best.best_model_score is not None:
        metrics[best.monitor] = float(best.best_model_score)
    return metrics


def _write_results(config: Config, folder: Path, module: TaskModule, metrics: dict[str, float]) -> None:
    skipped = folder / SKIPPED_FILE
    metrics["data/skipped"] = len(set(skipped.read_bytes().splitlines())) if skipped.exists() else 0
    metrics |= network_cost(module.network.to(module.trainer.strategy.root_device).eval())
    save_weights(folder / WEIGHTS_FILE, module.task, config["model"], module.network.state_dict())
    write_text(folder / METRICS_FILE, json.dumps(metrics, indent=2) + "\n")
    scores = headline(config, metrics)
    if unknown := [name for name, score in scores.items() if score is None]:
        raise InputError(f"task.headline names {', '.join(unknown)}, which {folder / METRICS_FILE} does not hold")
    summary = ", ".join(f"{name} {score:.4g}" for name, score in scores.items())
    print(f"{folder}: {summary}" + f"; skipped {metrics['data/skipped']} unreadable" * skipped.exists())


def main(folder: Path) -> None:
    hide_inapplicable_messages()
    try:
        run(folder)
    except InputError as error:
        _fail(folder, str(error).strip().splitlines()[-1])  # A loader worker puts its traceback first.
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _fail(folder, f"cannot write to {folder}: {error.strerror}; make room, and repeat the command to go on")
        if is_lost_process(error):
            print(f"Stopped, since one of the job's processes has gone: {error}", file=sys.stderr)
            sys.exit(INTERRUPTED)
        record_failure(folder, f"{type(error).__name__}: {error}".splitlines()[0])
        raise
    finally:
        if is_first_rank() and not read_config(folder)["job"]["group"]:  # A sweep prints one for all its jobs.
            print_sync_command(folder)


def _fail(folder: Path, cause: str) -> NoReturn:
    record_failure(folder, cause)
    sys.exit(f"error: {cause}")


if __name__ == "__main__":
    # The momentum of a dead channel decays into subnormal numbers, on which a CPU's products are many times slower.
    torch.set_flush_denormal(True)
    signal.signal(signal.SIGTERM, stop)
    end_with_parent()
    main(Path(sys.argv[1]))
