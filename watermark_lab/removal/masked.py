"""Removing what a user has masked."""

import cv2
import numpy as np

from watermark_lab.boxes import box_around
from watermark_lab.errors import InputError
from watermark_lab.removal.inference import Remover, Restoration

_LARGEST_FILL = 0.5  # of a picture; a larger mask is loose or inverted, and a fill would ruin it


def restore_masked(remover: Remover, pixels: np.ndarray, mask: np.ndarray) -> Restoration:
    """Remove the marks under a boolean `mask`, changing nothing else. If the network sees none, all of it is filled."""
    # A user's mask may be drawn loosely, or around several marks, so it is no guide.
    result = remover.restore(pixels, box_around(mask), guided=False)
    np.copyto(result.pixels, pixels, where=~mask[..., None])
    result.matte *= mask
    if np.count_nonzero(result.matte > 12) >= 0.05 * np.count_nonzero(mask):
        return result
    if np.count_nonzero(mask) > _LARGEST_FILL * mask.size:
        raise InputError("the mask covers most of the picture and no mark is seen; is it white on black?")
    return Restoration(cv2.inpaint(pixels, mask.view(np.uint8), 3, cv2.INPAINT_TELEA), mask * np.uint8(255), True)
