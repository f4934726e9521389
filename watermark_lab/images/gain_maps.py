"""Bringing an HDR gain map into line with an edited picture.

A gain map is a likeness of its picture. Left alone, it would show what a stamp covers, or a mark that was removed.
"""

from __future__ import annotations

import cv2
import numpy as np

from watermark_lab.images.reading import as_8_bit

UNREADABLE_GAIN_MAP = "the gain map, which cannot be decoded"

_LEVELS = 32
_COARSE_SIDE = 256
_REACH = 4  # of the surroundings, in coarse pixels


def follow_edit(gain: np.ndarray, picture: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """Redraw `gain` in place where the picture has `changed`, from its new pixels alone. Returns where.

    Each pixel gets the gain that its brightness has elsewhere, corrected by what its surroundings have over that.
    """
    size = gain.shape[1::-1]
    colours = np.ascontiguousarray(as_8_bit(picture)[..., : 1 if picture.shape[2] < 3 else 3])
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY) if colours.shape[2] == 3 else colours
    brightness: np.ndarray = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    share = cv2.resize(changed.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    stale = cv2.dilate(share, np.ones((3, 3), np.uint8)) > 0

    step = max(1, max(size) // _COARSE_SIDE)
    is_known, coarse_brightness = ~stale[::step, ::step], brightness[::step, ::step]
    levels = coarse_brightness[is_known] // (256 // _LEVELS)
    counts = np.bincount(levels, minlength=_LEVELS)
    weights = cv2.GaussianBlur(is_known.astype(np.float32), (0, 0), _REACH) + 1e-3
    for channel in np.moveaxis(gain, 2, 0):
        coarse = channel[::step, ::step].astype(np.float32)
        curve = np.full(256, coarse.mean(), np.float32)
        if counts.any():
            means = np.bincount(levels, coarse[is_known], _LEVELS)[counts > 0] / counts[counts > 0]
            curve[:] = np.interp(np.arange(256), (np.flatnonzero(counts) + 0.5) * (256 / _LEVELS), means)
        surplus = cv2.GaussianBlur((coarse - curve[coarse_brightness]) * is_known, (0, 0), _REACH) / weights
        values = curve[brightness[stale]] + cv2.resize(surplus, size)[stale]
        channel[stale] = values.round().clip(0, np.iinfo(gain.dtype).max)
    return stale
