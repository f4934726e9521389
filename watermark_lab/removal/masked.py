"""Removing what a user has masked: the network restores what it sees through, and the rest is filled."""

import cv2
import numpy as np

from watermark_lab.boxes import box_around
from watermark_lab.errors import InputError
from watermark_lab.removal.filling import fill, surroundings
from watermark_lab.removal.inference import Remover, Restoration

_LARGEST_FILL = 0.5  # of a picture; a larger mask is loose or inverted, and a fill would ruin it
_GAP = 4  # pixels; parts of a mask that are within twice this are one mark, as the letters of a word are
_FAINT = 12  # of 255: the opacity from which the network has seen something
_LEAST_SEEN = 0.05  # of a part of the mask
_SAME_COLOUR = 10  # levels
_LEAST_BLOCK = 0.15  # of a part of the mask
_THINNEST_BLOCK = 7
_EDGE = 20  # levels between the two sides of an outline


def restore_masked(remover: Remover, pixels: np.ndarray, mask: np.ndarray) -> Restoration:
    """Remove what lies under a boolean `mask`, changing nothing else."""
    # A user's mask may be drawn loosely, or around several marks, so it is no guide.
    result = remover.restore(pixels, box_around(mask), guided=False)
    np.copyto(result.pixels, pixels, where=~mask[..., None])
    result.matte *= mask

    _, parts, extents, _ = cv2.connectedComponentsWithStats(_grown(mask, _GAP).view(np.uint8))
    for label, (x, y, width, height, _) in enumerate(extents[1:], start=1):
        around = surroundings(np.array([x, y, x + width, y + height]))
        part = mask[around] & (parts[around] == label)
        left = _what_stays(pixels[around], result.pixels[around], result.matte[around], part)
        if np.count_nonzero(left) > _LARGEST_FILL * mask.size:
            raise InputError("the mask covers most of the picture and no mark is seen; is it white on black?")
        if left.any():
            fill(result.pixels[around], left)
            result.matte[around][left], result.guessed = 255, True
    return result


def _what_stays(before: np.ndarray, after: np.ndarray, matte: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The pixels of one part of the mask that the network has not dealt with."""
    if np.count_nonzero(matte[part] > _FAINT) < _LEAST_SEEN * np.count_nonzero(part):
        return part
    if _keeps_its_outline(before, after, part):
        return part
    # The network often takes the lettering off a solid block, and leaves the block.
    block = _solid_block(before, part)
    return _grown(block, 3) & part if _keeps_its_outline(before, after, block) else np.zeros_like(part)


def _solid_block(pixels: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The outline, filled, of the largest area of one colour that lies within the part."""
    block: np.ndarray = np.zeros(part.shape, np.uint8)
    bins = (pixels // 16).astype(np.uint16) @ np.array([256, 16, 1], np.uint16)
    counts = np.bincount(bins[part], minlength=4096)
    for common in np.argsort(-counts)[: min(3, np.count_nonzero(counts))]:
        colour = np.median(pixels[part & (bins == common)], axis=0)
        alike = cv2.inRange(pixels, colour - _SAME_COLOUR, colour + _SAME_COLOUR)
        for outline in cv2.findContours(alike, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if cv2.contourArea(outline) > max(_LEAST_BLOCK * counts.sum(), np.count_nonzero(block)):
                area = cv2.drawContours(np.zeros_like(block), [outline], 0, (1,), cv2.FILLED)
                if part[area > 0].mean() > 0.9 and cv2.erode(area, np.ones((_THINNEST_BLOCK,) * 2)).any():
                    block = area
    return block.view(bool)


def _keeps_its_outline(before: np.ndarray, after: np.ndarray, shape: np.ndarray) -> bool:
    """Whether an edge ran along most of this shape, and is still there."""
    rim = shape & _grown(~shape, 1)
    if not rim.any():
        return False
    outer = _grown(shape, 3) & ~_grown(shape, 1)

    def step(pixels: np.ndarray) -> np.ndarray:
        inside, outside = (
            cv2.blur(pixels * side[..., None].astype(np.float32), (7, 7))[rim]
            / (cv2.blur(side.astype(np.float32), (7, 7))[rim, None] + 1e-6)
            for side in (shape, outer)
        )
        return np.abs(inside - outside).max(axis=1)

    old, new = step(before), step(after)
    return bool(np.quantile(old, 0.3) > _EDGE and np.mean(new > np.maximum(_EDGE, old / 2)) > 0.5)


def _grown(mask: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2)).view(bool)
