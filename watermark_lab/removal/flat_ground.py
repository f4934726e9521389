"""On a page or behind a product, the faintest ghost shows. So a ground that is flat around a mark is flat under it."""

import cv2
import numpy as np

_SAME = 1  # levels by which a flat ground varies
_PALEST = 6  # levels, from which a line or a panel counts
_NOISE = 20  # levels, up to which a difference from it is a JPEG's noise
_GHOST = 0.4  # of the mark's own contrast, up to which a difference is what is left of the mark
_LEAST_SHARE = 0.5  # of the untouched pixels near by, that have the ground's colour
_LEAST_PIXELS = 6  # of a line or a letter; fewer that stand out are ringing too
_REACHES = (9, 25, 61)  # The middle of a thick stroke is far from any untouched pixel.
_RINGING, _RINGING_REACH = 0.2, 15  # of the mark's contrast, and pixels


def flat_ground(before: np.ndarray, after: np.ndarray, changed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The commonest colour of the untouched pixels, and where a restored patch should have it."""
    untouched = before[::3, ::3][~changed[::3, ::3]]
    colour = np.median(untouched, axis=0).astype(np.uint8) if len(untouched) else before[0, 0]
    off_before = _distance(before, colour)
    ground, flat = (off_before <= _SAME) & ~changed, np.zeros_like(changed)
    if np.count_nonzero(ground) < _LEAST_SHARE / 2 * np.count_nonzero(~changed):
        return colour, flat

    change = np.maximum.reduce(cv2.split(cv2.absdiff(before, after)))
    near_mark = _share_within(changed, _RINGING_REACH) > 0
    noise = np.maximum(_RINGING * cv2.dilate(change, np.ones((2 * _RINGING_REACH + 1,) * 2)), _NOISE)
    scene = _areas_holding((off_before > noise) | ~near_mark, (off_before > _PALEST) & ~changed)
    # What a JPEG smears around the mark says nothing of the ground.
    telling = ground | scene | ~near_mark
    undecided = ~flat
    for reach in _REACHES:
        known, plain, busy = (_share_within(where, reach) for where in (telling, ground, scene))
        decided = undecided & (known > 0.2)
        flat |= decided & (plain > _LEAST_SHARE * known) & (busy == 0)
        undecided &= ~decided
    is_ghost = _distance(after, colour) <= np.maximum(_GHOST * cv2.dilate(change, np.ones((7, 7))), noise)
    return colour, flat & is_ghost & near_mark


def _areas_holding(evidence: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The connected areas of `where` with enough pixels of `evidence`, so that a pale line counts up to the mark."""
    count, areas = cv2.connectedComponents(where.view(np.uint8))
    return (np.bincount(areas[where & evidence], minlength=count) >= _LEAST_PIXELS)[areas.astype(np.intp)]


def _distance(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(cv2.split(cv2.absdiff(pixels, np.append(colour, 0).astype(float))))


def _share_within(where: np.ndarray, reach: int) -> np.ndarray:
    return cv2.boxFilter(where.view(np.uint8), cv2.CV_32F, (2 * reach + 1,) * 2)
