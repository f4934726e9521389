"""Turning the config's `auto` into what suits this machine."""

import math
import os

import torch
from pytorch_lightning import Trainer

from watermark_lab.nn.devices import best_device, fastest_dtype
from watermark_lab.suite.allocation import check_tasks, cpus_per_rank, slurm_tasks
from watermark_lab.suite.checks import Config

_PRECISIONS = {torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed", torch.float32: "32-true"}
_MOST_WORKERS = 16


def trainer_options(config: Config) -> Config:
    options, device = dict(config["trainer"]), _device_type(config)
    if options.get("precision") == "auto":
        options["precision"] = _PRECISIONS[fastest_dtype(device)]
    if tasks := slurm_tasks():
        check_tasks(options, *tasks)
        if options.get("devices") == "auto":
            options["devices"] = tasks[1]
    if device == "cpu" and options.get("devices") == "auto":
        options["devices"] = 2 if "ddp" in str(options.get("strategy")).lower() else 1
    return options


def loader_workers(config: Config) -> int:
    if (workers := config["loader"]["workers"]) != "auto":
        return workers
    cpus = cpus_per_rank(torch.accelerator.device_count())
    return 0 if _device_type(config) == "cpu" else min(_MOST_WORKERS, cpus - 1)


def use_own_gpu(config: Config) -> None:
    """Stored networks are loaded before Lightning places the ranks, and would all go to the first GPU."""
    if _device_type(config) == "cuda":
        rank = int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)
        devices = config["trainer"].get("devices")
        gpus = devices if isinstance(devices, list) else range(torch.cuda.device_count())
        torch.cuda.set_device(gpus[rank % len(gpus)])


def default_steps(config: Config, trainer: Trainer) -> int:
    """A budget in samples takes fewer steps on more devices."""
    samples_per_step = config["loader"]["batch_size"] * trainer.world_size * trainer.accumulate_grad_batches
    return config["task"]["default_steps"] or math.ceil(config["task"]["default_samples"] / samples_per_step)


def _device_type(config: Config) -> str:
    return "cpu" if config["trainer"].get("accelerator") == "cpu" else best_device().type
