"""Finding marks in pictures: the one path of the tools and of evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np

from watermark_lab.boxes import box_area, suppress
from watermark_lab.images.reading import shrink
from watermark_lab.nn.stored import onnx_file

if TYPE_CHECKING:
    from torch import nn

    from watermark_lab.detection.network import DetectionNetwork
    from watermark_lab.detection.torch_runtime import TorchRuntime

_LOWEST_SCORE = 0.02
_MOST_BOXES = 50
# Marks do not nest, so a box that shares this much of the smaller area with a better one is a part of the same mark.
_SAME_MARK = 0.6


@dataclass
class Detections:
    boxes: np.ndarray  # N×4, xyxy, best first; a mark that runs all over the picture has the picture's box
    scores: np.ndarray
    threshold: float  # the model's own, set on its validation data

    @property
    def score(self) -> float:
        return float(self.scores.max(initial=0))

    @property
    def watermarked(self) -> bool:
        return self.score >= self.threshold

    @property
    def confident_boxes(self) -> np.ndarray:
        return self.boxes[self.scores >= self.threshold]


class Runtime(Protocol):
    """What runs the network. Everything before and after that is `Detector`'s."""

    working_side: int

    @property
    def threshold(self) -> float: ...

    @property
    def removal_threshold(self) -> float: ...

    def candidates(self, pictures: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The network's boxes and scores for each uint8 RGB picture."""


class Detector:
    def __init__(self, weights: str | Path | nn.Module | None = None, device: str = "auto", int8: bool = True) -> None:
        """An `.onnx` file runs in ONNX Runtime. So does the shipped model on a CPU, unless `int8` is off."""
        self.runtime = _runtime(weights, device, int8)
        self.working_side = self.runtime.working_side

    @property
    def network(self) -> DetectionNetwork:
        """Of a detector that runs in torch."""
        return cast("TorchRuntime", self.runtime).network

    @property
    def removal_threshold(self) -> float:
        return max(self.runtime.removal_threshold, self.runtime.threshold)

    def find(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        """For uint8 RGB pictures of any sizes. None affects another."""
        shrunk = [shrink(picture, self.working_side) for picture in pictures]
        found, threshold = [], self.runtime.threshold
        for picture, small, (boxes, scores) in zip(pictures, shrunk, self.runtime.candidates(shrunk), strict=True):
            corner = small.shape[1::-1] * 2
            boxes, scores = one_box_per_mark(boxes.clip(0, corner), scores)
            stretch = np.divide(picture.shape[1::-1] * 2, corner, dtype=np.float32)
            found.append(Detections(boxes * stretch, scores, threshold))
        return found


def _runtime(weights: str | Path | nn.Module | None, device: str, int8: bool) -> Runtime:
    """Each is imported only if it is used: without torch, a command starts several times sooner."""
    if path := onnx_file("detection", weights, device, int8):
        from watermark_lab.detection.onnx_runtime import OnnxRuntime

        return OnnxRuntime(path)
    from watermark_lab.detection.torch_runtime import TorchRuntime

    return TorchRuntime(weights, device)


def one_box_per_mark(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a network's overlapping candidates, the surviving boxes and their scores, best first."""
    usable = (scores >= _LOWEST_SCORE) & (box_area(boxes) >= 1)
    boxes, scores = boxes[usable], scores[usable]
    kept = suppress(boxes, scores, _SAME_MARK, _MOST_BOXES)
    return boxes[kept].astype(np.float32), scores[kept]
