"""Find visible watermarks."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from watermark_lab.detection.drawing import draw_boxes
from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError
from watermark_lab.images import PictureSource, pages_of, read_rgb, upright_size
from watermark_lab.tools.pictures import Pictures, one_or_all

GROUP_SIZE = 8

_LARGE_PIXELS = 25_000_000
_large_decoding = threading.Lock()  # several threads may read at once, but memory has room for one huge picture
_DRAWING_SIDE = 2048


@dataclass(frozen=True)
class Detection:
    """For a file of several pages: the highest score, and the boxes of all. `pages` tells them apart."""

    watermarked: bool
    score: float
    boxes: np.ndarray  # N×4, xyxy in pixels of the upright picture, best first
    scores: np.ndarray
    _pages: tuple[Detection, ...] = field(default=(), repr=False, kw_only=True)

    @property
    def pages(self) -> tuple[Detection, ...]:
        return self._pages or (self,)


@dataclass(frozen=True)
class ResizedInput:
    """A picture or a file's first page, shrunk for the detector. Threads can read these while the network runs."""

    pixels: np.ndarray
    size: tuple[int, int]  # the full width and height
    further_pages: Sequence[PictureSource]  # read one by one, so that a long file needs no more memory

    @classmethod
    def read(cls, picture: PictureSource, detector: Detector) -> ResizedInput:
        first, *further = pages_of(picture)
        size = upright_size(first)
        with _room_for(size):
            return cls(read_rgb(first, detector.working_side), size, further)


def detect(
    pictures: Pictures, *, min_score: float | None = None, weights: str | Path | None = None
) -> Detection | list[Detection]:
    """Whether a picture is watermarked, and where; a list for a folder or several pictures.

    Boxes are listed from `min_score`, by default the model's own threshold. It does not affect `watermarked`.
    """
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"min_score must be from 0 to 1, not {min_score}")
    detector = load_detector(weights)

    def in_groups(sources: Iterable[PictureSource]) -> Iterator[Detection]:
        inputs = (ResizedInput.read(source, detector) for source in sources)
        while group := list(itertools.islice(inputs, GROUP_SIZE)):
            for resized, first in zip(group, detect_resized(detector, group, min_score), strict=True):
                yield with_further_pages(detector, resized, first, min_score)

    return one_or_all(pictures, in_groups)


def load_detector(weights: str | Path | None = None) -> Detector:
    # A job's weights may change between calls; the shipped ones do not.
    return _shipped_detector() if weights is None else Detector(weights)


def detect_resized(
    detector: Detector, inputs: Sequence[ResizedInput], min_score: float | None = None
) -> list[Detection]:
    """On the first page of each input."""
    detections = []
    for resized, found in zip(inputs, detector.find([resized.pixels for resized in inputs]), strict=True):
        is_listed = found.scores >= (found.threshold if min_score is None else min_score)
        boxes = found.boxes[is_listed] * np.divide(resized.size * 2, resized.pixels.shape[1::-1] * 2)
        detections.append(Detection(found.watermarked, found.score, boxes, found.scores[is_listed]))
    return detections


def detect_page(detector: Detector, page: PictureSource, min_score: float | None = None) -> Detection:
    return detect_resized(detector, [ResizedInput.read(page, detector)], min_score)[0]


def with_further_pages(
    detector: Detector, resized: ResizedInput, first: Detection, min_score: float | None = None
) -> Detection:
    """The detection for a whole file, given that of its `first` page."""
    if not resized.further_pages:
        return first
    pages = (first, *(detect_page(detector, page, min_score) for page in resized.further_pages))
    boxes, scores = np.vstack([page.boxes for page in pages]), np.hstack([page.scores for page in pages])
    order = np.argsort(-scores, kind="stable")
    best = max(pages, key=lambda page: (page.watermarked, page.score))
    return replace(best, boxes=boxes[order], scores=scores[order], _pages=pages)


def read_shrunk(picture: PictureSource, longest_side: int) -> np.ndarray:
    """`read_rgb`, for threads."""
    with _room_for(upright_size(picture)):
        return read_rgb(picture, longest_side)


def drawing(picture: PictureSource, detection: Detection) -> np.ndarray:
    """A preview of the picture with the boxes and their scores on it."""
    pixels = read_shrunk(picture, _DRAWING_SIDE).copy()
    scale = pixels.shape[1] / upright_size(picture)[0]
    draw_boxes(pixels, detection.boxes * scale, detection.scores)
    return pixels


def _room_for(size: tuple[int, int]) -> AbstractContextManager[object]:
    return _large_decoding if size[0] * size[1] > _LARGE_PIXELS else nullcontext()


_shipped_detector = cache(Detector)
