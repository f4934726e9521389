"""Turning the config's `auto` into what suits this machine."""

import os

import torch

from watermark_lab.nn.devices import best_device, fastest_dtype
from watermark_lab.suite.checks import Config

_PRECISIONS = {torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed", torch.float32: "32-true"}


def fit_to_hardware(config: Config) -> None:
    trainer = config["trainer"]
    device = "cpu" if trainer["accelerator"] == "cpu" else best_device().type
    if trainer["precision"] == "auto":
        trainer["precision"] = _PRECISIONS[fastest_dtype(device)]
    if device == "cpu" and trainer["devices"] == "auto":
        trainer["devices"] = 2 if trainer["strategy"] == "ddp" else 1
    if config["datamodule"]["workers"] == "auto":
        cores_per_device = (os.cpu_count() or 1) // max(torch.accelerator.device_count(), 1)
        config["datamodule"]["workers"] = 0 if device == "cpu" else min(16, cores_per_device - 1)
