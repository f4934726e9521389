"""Finding marks in pictures: the one path of the tools and of evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import nn

from watermark_lab.boxes import box_area, suppress
from watermark_lab.detection.network import with_defaults
from watermark_lab.images.reading import shrink
from watermark_lab.nn.devices import inference, pad_to_multiple, to_tensor
from watermark_lab.nn.weights import load_network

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


class Detector:
    def __init__(self, weights: str | Path | nn.Module | None = None) -> None:
        network = weights if isinstance(weights, nn.Module) else load_network("detection", weights)
        self.network = with_defaults(network)
        self.working_side = self.network.working_side

    @property
    def removal_threshold(self) -> float:
        return float(self.network.removal_threshold.maximum(self.network.threshold))

    def find(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        """For uint8 RGB pictures of any sizes. Only those of one size share a batch, so none affects another."""
        shrunk = [shrink(picture, self.working_side) for picture in pictures]
        batches, found = defaultdict(list), {}
        alone = next(self.network.parameters()).is_cpu  # A batch outgrows a CPU's cache, which costs a tenth.
        for number, picture in enumerate(shrunk):
            batches[picture.shape[:2], number if alone else None].append(number)
        for (size, _), numbers in batches.items():
            with inference(self.network) as device:
                batch = to_tensor(np.stack([shrunk[number] for number in numbers]), device)
                output = self.network(pad_to_multiple(batch, self.network.size_multiple))
            for row, number in enumerate(numbers):
                own = {name: values[row].float().cpu().numpy() for name, values in output.items()}
                boxes, scores = one_box_per_mark(own["boxes"].clip(0, size[::-1] * 2), own["scores"])
                stretch = np.divide(pictures[number].shape[1::-1] * 2, size[::-1] * 2, dtype=np.float32)
                found[number] = Detections(boxes * stretch, scores, float(self.network.threshold))
        return [found[number] for number in range(len(pictures))]


def one_box_per_mark(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a network's overlapping candidates, the surviving boxes and their scores, best first."""
    usable = (scores >= _LOWEST_SCORE) & (box_area(boxes) >= 1)
    boxes, scores = boxes[usable], scores[usable]
    kept = suppress(boxes, scores, _SAME_MARK, _MOST_BOXES)
    return boxes[kept].astype(np.float32), scores[kept]
