"""What a network costs: its parameters, and its operations and time on one picture."""

import statistics
import time
from collections.abc import Callable

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from watermark_lab.nn.devices import inference

SIDE = 256  # as in the papers on removal
_TIMED_PASSES = 3


def network_cost(network: nn.Module, clock: Callable[[], float] = time.perf_counter) -> dict[str, float]:
    """Of a network in evaluation mode. A multiplication with its addition counts as two operations."""
    image = torch.rand(1, 3, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    image = image.to(next(network.parameters()).device, memory_format=torch.channels_last)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(image)
    seconds = []
    with inference(network) as device:
        for _ in range(1 + _TIMED_PASSES):
            start = clock()
            network(image)
            torch.get_device_module(device).synchronize()
            seconds.append(clock() - start)
    return {
        "model/parameters": sum(parameter.numel() for parameter in network.parameters()),
        "model/gflop": counter.get_total_flops() / 1e9,
        "speed/latency_ms": 1000 * statistics.median(seconds[1:]),
    }
