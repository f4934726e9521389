"""Where networks run, at what precision, and how pictures get there."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.errors import InputError


def _use_one_thread() -> None:
    """OpenMP's threads do not survive a fork, and a child that hands work to them waits for ever."""
    torch.set_num_threads(1)
    threadpool_limits(1, "openmp")  # scikit-learn brings a copy of its own


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_use_one_thread)


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@cache
def usable_device(name: str = "auto") -> torch.device:
    """The tools' device. "auto" is the GPU if torch can compute on it, and otherwise the CPU."""
    try:
        device = best_device() if name == "auto" else torch.device(name)
        # A GPU that is too old or too new for this build of torch counts as available, until a kernel is launched.
        torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).strip().partition("\n")[0]
        if name != "auto":
            raise InputError(f"cannot use the device {name}: {cause}") from error
        warnings.warn(f"Using the CPU, since torch cannot compute on the GPU: {cause}", stacklevel=1)
        return torch.device("cpu")
    return device


def fastest_dtype(device_type: str) -> torch.dtype:
    """The fastest float type that this hardware computes natively."""
    if device_type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device_type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32


_chosen_dtype: ContextVar[torch.dtype | None] = ContextVar("dtype", default=None)


@contextmanager
def computing_in(dtype: torch.dtype) -> Iterator[None]:
    """Inside this, `inference` uses that precision instead of the fastest."""
    token = _chosen_dtype.set(dtype)
    try:
        yield
    finally:
        _chosen_dtype.reset(token)


@contextmanager
def inference(network: nn.Module) -> Iterator[torch.device]:
    """Run without gradients at the fastest precision, and yield the network's device."""
    device = next(network.parameters()).device
    dtype = _chosen_dtype.get() or fastest_dtype(device.type)
    with torch.inference_mode(), torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        yield device


def to_tensor(pixels: np.ndarray | Tensor, device: torch.device | None = None) -> Tensor:
    """uint8 HWC or NHWC pictures as a channels-last NCHW batch in [0, 1]."""
    batch = torch.from_numpy(np.require(pixels, requirements=["C", "W"])) if isinstance(pixels, np.ndarray) else pixels
    return batch.reshape(-1, *batch.shape[-3:]).to(device).permute(0, 3, 1, 2) / 255


def to_pixels(batch: Tensor) -> np.ndarray:
    """The inverse of `to_tensor`, as NHWC."""
    return batch.float().mul(255).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()


def pad_to_multiple(batch: Tensor, multiple: int) -> Tensor:
    """Repeat the bottom and right edges, for a network that declares a `size_multiple`."""
    height, width = batch.shape[-2:]
    padding = (0, -width % multiple, 0, -height % multiple)
    return F.pad(batch, padding, mode="replicate") if any(padding) else batch
