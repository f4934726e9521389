"""What this machine offers, found without importing torch, which takes seconds."""

import os
import sys
from pathlib import Path

_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/dri")  # NVIDIA, AMD, WSL, and Intel among others


def allowed_cores() -> int:
    """Those that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    """Those of this process, or fewer by `OMP_NUM_THREADS`, which Ray and Spark set for each worker."""
    cores = allowed_cores()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores


def is_cpu(device: str) -> bool:
    """Whether the tools run on the CPU when they are given this `device`."""
    if device == "cpu":
        return True
    if device == "auto" and sys.platform == "linux" and not any(Path(driver).exists() for driver in _GPU_DRIVERS):
        return True
    from watermark_lab.nn.devices import usable_device

    return usable_device(device).type == "cpu"
