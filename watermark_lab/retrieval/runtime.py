"""What runs a reader's network. Each library is imported only if it is used: without torch, `read` starts sooner."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from watermark_lab.nn.stored import onnx_file

if TYPE_CHECKING:
    from torch import nn

Runtime = Callable[[np.ndarray], tuple[np.ndarray, int]]  # from a uint8 RGB picture to its maps and their stride


def load_runtime(weights: str | Path | None = None, device: str = "auto", int8: bool = True) -> Runtime:
    """An `.onnx` file runs in ONNX Runtime. So does the shipped model on a CPU, unless `int8` is off."""
    if path := onnx_file("retrieval", weights, device, int8):
        return in_onnx(path)
    from watermark_lab.nn.weights import load_network

    return in_torch(load_network("retrieval", weights, device))


def in_torch(network: nn.Module) -> Runtime:
    from watermark_lab.nn.devices import inference, to_tensor
    from watermark_lab.retrieval.network import as_retrieval_network

    def run(picture: np.ndarray) -> tuple[np.ndarray, int]:
        with inference(network) as device:
            maps, stride = as_retrieval_network(network).density_maps(to_tensor(picture, device))
        return maps[0].contiguous().cpu().numpy(), stride

    return run


def in_onnx(path: Path) -> Runtime:
    from watermark_lab.nn.onnx_session import OnnxSession

    session = OnnxSession("retrieval", path, ("stride",))
    stride = round(float(session.metadata["stride"]))

    def run(picture: np.ndarray) -> tuple[np.ndarray, int]:
        (maps,) = session.run(["density"], picture)
        rows, columns = (math.ceil(side / stride) for side in picture.shape[:2])
        return np.ascontiguousarray(maps[:, :rows, :columns]), stride

    return run
