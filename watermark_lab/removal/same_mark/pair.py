"""Learning a mark from one picture with it and without it.

The difference is D = a·(C - I), for the photo I and the mark's opacity a and colour C. That is three equations for four
unknowns, so the mark is taken to have one opacity, which shows in how much it weakens the photo's own detail.
"""

from __future__ import annotations

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from watermark_lab.errors import InputError

_FILTERS = Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX
_MOST_MISMATCH = 8.0  # levels; the usual difference between an original and its export
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def logo_from_pair(clean: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The mark as uint8 RGBA at full opacity, from two uint8 RGB pictures. `marked` may have been resized."""
    photo = _resized_like(clean, marked).astype(np.float32)
    change = marked - photo
    support = _support(change, photo)
    x, y, width, height = cv2.boundingRect(support.view(np.uint8))
    around = np.s_[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
    photo, change, support = photo[around], change[around], support[around]

    # No colour lies beyond black or white, so each change needs at least this opacity.
    least = (np.abs(change) / (np.where(change > 0, 255 - photo, photo) + 4)).max(axis=2) * support
    strongest = np.maximum(cv2.dilate(least, np.ones((5, 5))), 0.4 * np.quantile(least[support], 0.9))
    is_inner = cv2.erode((least > 0.3 * strongest).view(np.uint8), _NEIGHBOURS).view(bool)
    is_inner |= least > 0.95 * strongest
    opacity = _opacity(photo, change, is_inner, float(np.quantile(least[is_inner], 0.75)))

    # At its rim, the mark has the colour of the nearest inner pixel, and covers less.
    nearest = tuple(ndimage.distance_transform_edt(~is_inner, return_distances=False, return_indices=True))
    contrast = (photo + change / opacity)[nearest] - photo
    along = (change * contrast).sum(axis=2) / (np.square(contrast).sum(axis=2) + 25)
    alpha = np.where(is_inner, opacity, np.maximum(along, least).clip(0, opacity)) * support
    colour = photo + change / np.maximum(alpha, 1e-3)[..., None]
    return np.dstack([colour, 255 * alpha / opacity]).round().clip(0, 255).astype(np.uint8)


def _resized_like(clean: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """By whichever filter the export seems to have used."""
    (height, width), (rows, columns) = clean.shape[:2], marked.shape[:2]
    if abs(height * columns / width - rows) > 1.5:
        raise InputError(
            f"the pair is {width} x {height} and {columns} x {rows}; an export may be resized, not cropped"
        )
    resized = (np.asarray(Image.fromarray(clean).resize((columns, rows), kind)) for kind in _FILTERS)
    best = min(resized, key=lambda one: cv2.absdiff(one, marked).clip(max=16).mean())
    if np.median(cv2.absdiff(best, marked)) > _MOST_MISMATCH:
        raise InputError("the pair differs all over; give one picture without and with the mark, and no other edit")
    return best


def _support(change: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """Where the change is more than compression and resizing explain. Their errors grow with the photo's detail."""
    size = np.abs(change).max(axis=2)
    detail = cv2.blur(np.abs(photo - cv2.GaussianBlur(photo, (0, 0), 1)).max(axis=2), (5, 5)) + 3
    noise = 0.3 + detail * np.median(size / detail)
    count, parts = cv2.connectedComponents((size > 3 * noise).view(np.uint8))
    is_strong = np.bincount(parts[size > 6 * noise + 4], minlength=count) >= 4
    is_strong[0] = False
    if not is_strong.any():
        raise InputError("the pair shows no mark: its two pictures are alike")
    # Closing bridges the spots where the photo has the mark's own colour.
    return cv2.morphologyEx(is_strong[parts].view(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURS).view(bool)


def _opacity(photo: np.ndarray, change: np.ndarray, is_inner: np.ndarray, least: float) -> float:
    """The one with which the mark's colour shows least of the photo. Over a flat ground, that is the `least`."""
    pairs = []
    for gap in (2, 5):
        for first, second in ((np.s_[gap:], np.s_[:-gap]), (np.s_[:, gap:], np.s_[:, :-gap])):
            both = is_inner[first] & is_inner[second]
            pairs.append([(values[first][both] - values[second][both]).mean(axis=1) for values in (photo, change)])
    in_photo, in_change = (np.concatenate(part) for part in zip(*pairs, strict=True))
    stride = len(in_photo) // 20_000 + 1
    trials = np.linspace(min(max(least, 0.02), 1), 1, 100)
    costs = [np.log1p(np.square(in_change[::stride] + trial * in_photo[::stride]) / 4).sum() for trial in trials]
    return float(trials[np.argmin(costs)])
