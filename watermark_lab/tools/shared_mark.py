"""Estimating the mark that pictures share, with the detector's boxes as the start and as a check."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from watermark_lab.boxes import box_intersection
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
from watermark_lab.tools.detect import HINT_SCORE, detect_page

_EXACT_LEFTOVER = 0.1  # A mark that fits this well is real, even if many pictures lack it.
_WHOLE_SHARE = 0.8  # of a box's length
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
        found = detect_page(detector, preview.pixels, HINT_SCORE)
        if len(found.boxes):
            boxes.append((found.score, len(sources), found.boxes[0] * preview.size[0] / preview.pixels.shape[1]))
        sources.append(source)
        previews.append(preview)
        if len(sources) == MOST_PICTURES:
            break
    detected = [(index, box.tolist()) for _, index, box in sorted(boxes, key=lambda entry: -entry[0])]
    mark = learn_shared_mark(previews, [*hints, *detected], lambda index: without_bars(read_rgb(sources[index])))
    if not however_rough and not _is_the_whole_mark(mark, [(sources[index], box) for index, box in detected], detector):
        raise NoSharedMarkError("the marks differ from picture to picture")
    return mark


def _readable_pages(pictures: Iterable[PictureSource]) -> Iterator[PictureSource]:
    for picture in pictures:
        with suppress(InputError):
            yield from pages_of(picture)


def _is_the_whole_mark(mark: SharedMark, detected: list[tuple[PictureSource, list[float]]], detector: Detector) -> bool:
    """Different words in one font share a few letters, whose removal leaves the rest of each word."""
    if mark.leftover > MOST_LEFTOVER:
        return False
    checked = detected[:_PICTURES_CHECKED]
    return 2 * sum(_leaves_a_part(mark, source, np.array(box), detector) for source, box in checked) <= len(checked)


def _leaves_a_part(mark: SharedMark, source: PictureSource, box: np.ndarray, detector: Detector) -> bool:
    """Whether the mark spans only a part of the detector's box, and the detector still sees the rest."""
    if not (unblended := mark.unblend(read_rgb(source))):
        return mark.leftover > _EXACT_LEFTOVER
    (removed,), sides = unblended.box, box[2:] - box[:2]
    shared = (np.minimum(box[2:], removed[2:]) - np.maximum(box[:2], removed[:2])) / sides
    if shared.min() <= 0 or shared[sides.argmax()] >= _WHOLE_SHARE:  # The first is another mark.
        return False
    return bool(box_intersection(detect_page(detector, unblended.pixels).boxes, box).any())
