"""Turning pixels between the order in which a file stores them and the one a viewer shows."""

from __future__ import annotations

import numpy as np
import pillow_heif
from PIL import ExifTags, Image

# EXIF orientation -> (swap the axes, then step along the rows, and along the columns).
_TURNS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation. Like viewers, take a missing or senseless one for upright."""
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return int(orientation) if orientation in _TURNS else 1


def upright_xmp(xmp: bytes) -> bytes:
    """Without its own copy of the orientation, by which viewers would turn upright pixels again."""
    info = {"xmp": xmp}
    pillow_heif.set_orientation(info)
    return info["xmp"]


def swaps_axes(orientation: int) -> bool:
    return _TURNS[orientation][0]


def to_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view, so writing to it changes the stored pixels."""
    swap, row_step, column_step = _TURNS[orientation]
    return (stored.swapaxes(0, 1) if swap else stored)[::row_step, ::column_step]


def to_stored(upright: np.ndarray, orientation: int) -> np.ndarray:
    swap, row_step, column_step = _TURNS[orientation]
    flipped = upright[::row_step, ::column_step]
    return flipped.swapaxes(0, 1) if swap else flipped
