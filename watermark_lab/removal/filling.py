"""Filling holes from the picture around them, by PatchMatch (Barnes et al., 2009)."""

import cv2
import numpy as np
import patchmatch

from watermark_lab.boxes import box_around, window_around
from watermark_lab.marks.blending import Window
from watermark_lab.marks.placing import scaled
from watermark_lab.removal.texture import add_texture

_THINNEST = 9  # pixels; a thinner stroke has no room for texture, and diffusion bridges it better and faster
_CONTEXT = 40  # the least margin of pixels to copy from
_MOST_PIXELS = 120_000  # a larger area is filled at a reduced size, which bounds the time
_PATCH_RADIUS = 3


def surroundings(box: np.ndarray) -> Window:
    """The part of a picture from which the holes in this box are filled."""
    return window_around(box, max(_CONTEXT, (box[2:] - box[:2]).min()))


def fill(pixels: np.ndarray, holes: np.ndarray) -> None:
    """Replace the boolean `holes` of uint8 RGB `pixels`, in place."""
    if not holes.any():
        return
    around = surroundings(box_around(holes)[0])
    crop, holes = pixels[around], holes[around]
    if not cv2.erode(holes.view(np.uint8), np.ones((_THINNEST,) * 2)).any():
        crop[:] = cv2.inpaint(crop, holes.view(np.uint8), 3, cv2.INPAINT_TELEA)
        return
    factor = min(1, (_MOST_PIXELS / holes.size) ** 0.5)
    patchmatch.set_random_seed(0)
    small = scaled(crop, factor), scaled(holes * np.uint8(255), factor) > 0
    filled = cv2.resize(
        patchmatch.inpaint(*small, patch_size=_PATCH_RADIUS), holes.shape[::-1], None, 0, 0, cv2.INTER_CUBIC
    )
    np.copyto(crop, filled, where=holes[..., None])
    if factor < 0.7:
        add_texture(crop, holes)
