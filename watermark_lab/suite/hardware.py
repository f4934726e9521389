"""Turning the config's `auto` into what suits this machine."""

import os

import torch

from watermark_lab.nn.devices import best_device, fastest_dtype
from watermark_lab.suite.checks import Config

_PRECISIONS = {torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed", torch.float32: "32-true"}
_MOST_WORKERS = 16


def trainer_options(config: Config) -> Config:
    options, device = dict(config["trainer"]), _device_type(config)
    if options.get("precision") == "auto":
        options["precision"] = _PRECISIONS[fastest_dtype(device)]
    if device == "cpu" and options.get("devices") == "auto":
        options["devices"] = 2 if "ddp" in str(options.get("strategy")).lower() else 1
    return options


def loader_workers(config: Config) -> int:
    if (workers := config["loader"]["workers"]) != "auto":
        return workers
    cores_per_device = (os.cpu_count() or 1) // max(torch.accelerator.device_count(), 1)
    return 0 if _device_type(config) == "cpu" else min(_MOST_WORKERS, max(cores_per_device - 1, 0))


def _device_type(config: Config) -> str:
    return "cpu" if config["trainer"].get("accelerator") == "cpu" else best_device().type
