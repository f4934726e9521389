"""Estimating the mark that pictures share, with the detector's boxes as the start and as a check."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError
from watermark_lab.images import PictureSource, pages_of, read_rgb, upright_size
from watermark_lab.removal.same_mark import (
    MOST_LEFTOVER,
    MOST_PICTURES,
    PREVIEW_SIDE,
    Hint,
    NoSharedMarkError,
    Preview,
    SharedMark,
    learn_shared_mark,
)
from watermark_lab.removal.same_mark.bars import without_bars
from watermark_lab.tools.detect import detect_page

_HINT_SCORE = 0.05  # a weak box still makes a good start, since a wrong one only costs time
_EXACT_LEFTOVER = 0.1  # a few letters that different words share can fit as well as 0.18
_PICTURES_CHECKED = 7


def estimate_shared_mark(
    pictures: Iterable[PictureSource], detector: Detector, hints: Sequence[Hint] = (), *, however_rough: bool = False
) -> SharedMark:
    """From the first readable pictures. `hints` are tried before the detector's boxes. Raises NoSharedMarkError."""
    sources: list[PictureSource] = []
    previews, boxes = [], []
    for source in _readable_pages(pictures):
        try:
            preview = Preview(without_bars(read_rgb(source, PREVIEW_SIDE)), upright_size(source))
        except InputError:
            continue  # it is named when its turn comes to be restored
        found = detect_page(detector, preview.pixels, _HINT_SCORE)
        if len(found.boxes):
            boxes.append((found.score, len(sources), found.boxes[0] * preview.size[0] / preview.pixels.shape[1]))
        sources.append(source)
        previews.append(preview)
        if len(sources) == MOST_PICTURES:
            break
    detected = [(index, box.tolist()) for _, index, box in sorted(boxes, key=lambda entry: -entry[0])]
    mark = learn_shared_mark(previews, [*hints, *detected], lambda index: without_bars(read_rgb(sources[index])))
    if not however_rough and not _is_the_whole_mark(mark, [(sources[index], box) for index, box in detected]):
        raise NoSharedMarkError("the marks differ from picture to picture")
    return mark


def _readable_pages(pictures: Iterable[PictureSource]) -> Iterator[PictureSource]:
    for picture in pictures:
        with suppress(InputError):
            yield from pages_of(picture)


def _is_the_whole_mark(mark: SharedMark, detected: list[tuple[PictureSource, list[float]]]) -> bool:
    """Different words in one font roughly share a few letters, which cover only part of what the detector sees."""
    if not _EXACT_LEFTOVER < mark.leftover <= MOST_LEFTOVER:
        return mark.leftover <= MOST_LEFTOVER
    verdicts = [
        bool((unblended := mark.unblend(read_rgb(source))) and unblended.covers(np.array([box]))[0])
        for source, box in detected[:_PICTURES_CHECKED]
    ]
    return 2 * sum(verdicts) >= len(verdicts)
