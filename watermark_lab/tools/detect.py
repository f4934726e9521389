"""Find visible watermarks."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from watermark_lab.detection.drawing import draw_boxes
from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError
from watermark_lab.images import PictureSource, read_rgb, upright_size
from watermark_lab.tools.pictures import Pictures, one_or_all

GROUP_SIZE = 8

_LARGE_PIXELS = 25_000_000
_large_decoding = threading.Lock()  # several threads may read at once, but memory has room for one huge picture
_DRAWING_SIDE = 2048


@dataclass(frozen=True)
class Detection:
    watermarked: bool
    score: float
    boxes: np.ndarray  # N×4, xyxy in pixels of the upright picture, best first
    scores: np.ndarray


@dataclass(frozen=True)
class Glance:
    """A picture shrunk for the detector, and its full (width, height)."""

    pixels: np.ndarray
    size: tuple[int, int]


def detect(
    pictures: Pictures, *, min_score: float | None = None, weights: str | Path | None = None
) -> Detection | list[Detection]:
    """Whether a picture is watermarked, and where; a list for a folder or several pictures.

    Boxes are listed from `min_score`, by default the model's own threshold. It does not affect `watermarked`.
    """
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"min_score must be from 0 to 1, not {min_score}")
    finder = Finder(weights)

    def in_groups(sources: Iterable[PictureSource]) -> Iterator[Detection]:
        glances = map(finder.glance, sources)
        while group := list(itertools.islice(glances, GROUP_SIZE)):
            yield from finder.find(group, min_score)

    return one_or_all(pictures, in_groups)


class Finder:
    """`detect` in its two steps, so that reading can run in other threads than the network."""

    def __init__(self, weights: str | Path | None = None) -> None:
        # A job's weights may change between calls; the shipped ones do not.
        self.detector = _shipped_detector() if weights is None else Detector(weights)

    def glance(self, picture: PictureSource) -> Glance:
        return Glance(read_shrunk(picture, self.detector.working_side), upright_size(picture))

    def find(self, glances: Sequence[Glance], min_score: float | None = None) -> list[Detection]:
        detections = []
        for glance, found in zip(glances, self.detector.find([glance.pixels for glance in glances]), strict=True):
            is_listed = found.scores >= (found.threshold if min_score is None else min_score)
            boxes = found.boxes[is_listed] * np.divide(glance.size * 2, glance.pixels.shape[1::-1] * 2)
            detections.append(Detection(found.watermarked, found.score, boxes, found.scores[is_listed]))
        return detections

    def find_one(self, picture: PictureSource, min_score: float | None = None) -> Detection:
        return self.find([self.glance(picture)], min_score)[0]


def read_shrunk(picture: PictureSource, longest_side: int) -> np.ndarray:
    """`read_rgb`, for threads."""
    width, height = upright_size(picture)
    with _large_decoding if width * height > _LARGE_PIXELS else nullcontext():
        return read_rgb(picture, longest_side)


def drawing(picture: PictureSource, detection: Detection) -> np.ndarray:
    """A preview of the picture with the boxes and their scores on it."""
    pixels = read_shrunk(picture, _DRAWING_SIDE).copy()
    scale = pixels.shape[1] / upright_size(picture)[0]
    draw_boxes(pixels, detection.boxes * scale, detection.scores)
    return pixels


_shipped_detector = cache(Detector)
