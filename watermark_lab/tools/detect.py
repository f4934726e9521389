"""Find visible watermarks."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from pathlib import Path
from typing import TypeVar

import numpy as np

from watermark_lab.arguments import expect
from watermark_lab.detection.drawing import draw_boxes
from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, PictureSource, as_source, pages_of, read_rgb, upright_size
from watermark_lab.images.reading import pixel_count, read_with_size
from watermark_lab.nn.host import usable_cores
from watermark_lab.tools.pictures import Pictures, one_or_all
from watermark_lab.tools.records import Record, file_record

Value = TypeVar("Value")

HINT_SCORE = 0.05  # A weak box still makes a good start for a search, since a wrong one only costs time.
GROUP_SIZE = 32

_MOST_READERS = 8  # threads; more would only wait for the interpreter
_LARGE_PIXELS = 25_000_000
_large_decoding = threading.Lock()  # several threads may read at once, but memory has room for one huge picture
_DRAWING_SIDE = 2048
SCORE_DIGITS = 4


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

    def record(self) -> Record:
        """The line of `detect --json`, without the path."""
        return file_record(self._verdict(), [(page._verdict(), page._listed_boxes()) for page in self.pages])

    def _verdict(self) -> Record:
        return {"watermarked": self.watermarked, "score": round(self.score, SCORE_DIGITS)}

    def _listed_boxes(self) -> list[Record]:
        return [
            {"xyxy": box.round(1).tolist(), "score": round(float(score), SCORE_DIGITS)}
            for box, score in zip(self.boxes, self.scores, strict=True)
        ]


@dataclass(frozen=True)
class Criteria:
    """The score from which a picture is `watermarked`, and from which boxes are listed."""

    threshold: float | None = None  # by default, the model's own
    min_score: float | None = None  # by default, the threshold

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            expect(name, value, Real | None, "a number")
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {value}")

    def cut(self, own: float) -> float:
        """A user's threshold applies to scores as they are printed, so that filtering the results gives the same."""
        return own if self.threshold is None else self.threshold - 0.5 * 10**-SCORE_DIGITS


@dataclass(frozen=True)
class ResizedInput:
    """A picture or a file's first page, shrunk for the detector. Threads can read these while the network runs."""

    pixels: np.ndarray
    size: tuple[int, int]  # the full width and height
    further_pages: Sequence[PictureSource]  # read one by one, so that a long file needs no more memory

    @classmethod
    def read(cls, picture: PictureSource, detector: Detector) -> ResizedInput:
        first, *further = pages_of(picture)
        with _room_for(first):
            return cls(*read_with_size(first, detector.working_side), further)


def detect(
    pictures: Pictures,
    *,
    threshold: float | None = None,
    min_score: float | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    int8: bool = True,
) -> Detection | list[Detection]:
    """Whether a picture is watermarked, and where; a list for a folder or several pictures.

    It is `watermarked` from `threshold`, by default the model's own. Boxes are listed from there, or from `min_score`.
    On a CPU the shipped model runs in int8, unless that is turned off.
    """
    criteria, detector = Criteria(threshold, min_score), load_detector(weights, device, int8)

    def until_one_fails(given: Iterable[AnyPicture]) -> Iterator[Detection]:
        for found in detect_each(detector, given, criteria):
            if isinstance(found, Exception):
                raise found
            yield found

    return one_or_all(pictures, until_one_fails)


def load_detector(weights: str | Path | None = None, device: str = "auto", int8: bool = True) -> Detector:
    # A job's weights may change between calls; the shipped ones do not.
    return (_shipped_detector if weights is None else Detector)(weights, device, int8)


def detect_each(
    detector: Detector, pictures: Iterable[AnyPicture | Exception], criteria: Criteria
) -> Iterator[Detection | Exception]:
    """In order, with the error in place of a picture that failed. Threads decode a group ahead of the network."""

    def read(source: PictureSource | Exception) -> ResizedInput | Exception:
        return _attempt(ResizedInput.read, source, detector)

    sources = (_attempt(as_source, picture) for picture in pictures)
    with ThreadPoolExecutor(min(_MOST_READERS, usable_cores())) as threads:
        ahead = threads.map(read, itertools.islice(sources, GROUP_SIZE))
        while group := list(ahead):
            ahead = threads.map(read, itertools.islice(sources, GROUP_SIZE))
            firsts = iter(detect_resized(detector, [one for one in group if isinstance(one, ResizedInput)], criteria))
            for one in group:
                if isinstance(one, Exception):
                    yield one
                else:
                    yield _attempt(with_further_pages, detector, one, next(firsts), criteria)


def detect_resized(detector: Detector, inputs: Sequence[ResizedInput], criteria: Criteria) -> list[Detection]:
    """On the first page of each input."""
    detections = []
    for resized, found in zip(inputs, detector.find([resized.pixels for resized in inputs]), strict=True):
        cut = criteria.cut(found.threshold)
        is_listed = found.scores >= (cut if criteria.min_score is None else criteria.min_score)
        boxes = found.boxes[is_listed] * np.divide(resized.size * 2, resized.pixels.shape[1::-1] * 2)
        detections.append(Detection(bool(found.score >= cut), found.score, boxes, found.scores[is_listed]))
    return detections


def detect_page(detector: Detector, page: PictureSource, min_score: float | None = None) -> Detection:
    return detect_resized(detector, [ResizedInput.read(page, detector)], Criteria(min_score=min_score))[0]


def with_further_pages(detector: Detector, resized: ResizedInput, first: Detection, criteria: Criteria) -> Detection:
    """The detection for a whole file, given that of its `first` page."""
    if not resized.further_pages:
        return first
    further = (ResizedInput.read(page, detector) for page in resized.further_pages)
    pages = (first, *(detect_resized(detector, [page], criteria)[0] for page in further))
    boxes, scores = np.vstack([page.boxes for page in pages]), np.hstack([page.scores for page in pages])
    order = np.argsort(-scores, kind="stable")
    best = max(pages, key=lambda page: (page.watermarked, page.score))
    return replace(best, boxes=boxes[order], scores=scores[order], _pages=pages)


def read_shrunk(picture: PictureSource, longest_side: int) -> np.ndarray:
    """`read_rgb`, for threads."""
    with _room_for(picture):
        return read_rgb(picture, longest_side)


def drawing(picture: PictureSource, detection: Detection) -> np.ndarray:
    """A preview of the picture with the boxes and their scores on it."""
    pixels = read_shrunk(picture, _DRAWING_SIDE).copy()
    scale = pixels.shape[1] / upright_size(picture)[0]
    draw_boxes(pixels, detection.boxes * scale, detection.scores)
    return pixels


def _attempt(step: Callable[..., Value], first: object, *more: object) -> Value | Exception:
    """The result of the step or its error; or `first`, if that is an error already."""
    try:
        return first if isinstance(first, Exception) else step(first, *more)
    except Exception as error:  # One odd picture must not cost the rest of a long run.
        return error


def _room_for(picture: PictureSource) -> AbstractContextManager[object]:
    return _large_decoding if pixel_count(picture) > _LARGE_PIXELS else nullcontext()


_shipped_detector = cache(Detector)
