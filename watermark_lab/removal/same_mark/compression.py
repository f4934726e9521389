"""Dividing a known logo out of a lossy file, which keeps its brightness sharp but smears its colours."""

from __future__ import annotations

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer
from watermark_lab.removal.same_mark.matte import LEAST_TRANSMISSION, unblended
from watermark_lab.removal.same_mark.placement import fine_detail

_LUMA = np.array([[0.299, 0.587, 0.114]] * 3, np.float32)
_OPPONENTS = np.array([_LUMA[0], [0.5, 0, -0.5], [-0.3, 0.6, -0.3]], np.float32)
_MUTED = 0.15
_COLOUR_BLUR = 2.5  # σ of the finest colour that a JPEG keeps truly
_RINGING_SHARE, _MOST_RINGING = 0.2, 25  # of the energy of the mark's edges; in levels squared, before unblending


def muted(values: np.ndarray) -> np.ndarray:
    """A picture or a layer with most of its colour taken out. That is linear, so a blend stays a blend."""
    matrix = np.eye(values.shape[2], dtype=np.float32)
    matrix[:3, :3] = _MUTED * matrix[:3, :3] + (1 - _MUTED) * _LUMA
    return cv2.transform(values, matrix)


def opponents(rgb: np.ndarray) -> np.ndarray:
    """Brightness, red against blue, and green against both."""
    return cv2.transform(rgb, _OPPONENTS)


def has_lost_colour(pixels: np.ndarray, laid: Layer) -> bool:
    """Whether the picture lacks the fine detail of the logo's colours."""
    effect = 255 * laid[..., :3] - laid[..., 3:] * cv2.blur(unblended(pixels, laid), (5, 5))
    seen, expected = (fine_detail(fine_detail(_colour(values))) for values in (pixels, effect))
    return bool(np.abs(expected).max() > 2 and np.vdot(seen, expected) < 0.5 * np.vdot(expected, expected))


def colour_under(pixels: np.ndarray, laid: Layer) -> np.ndarray:
    """The photo's colour, less its brightness. Near the logo's edges, only a wide average of it can be trusted."""
    own = _colour(255 * laid[..., :3])
    rest, transmission = _colour(pixels) - own, np.maximum(1 - laid[..., 3], LEAST_TRANSMISSION)
    smooth = (
        cv2.GaussianBlur(rest, (0, 0), _COLOUR_BLUR) / cv2.GaussianBlur(transmission, (0, 0), _COLOUR_BLUR)[..., None]
    )
    doubt = cv2.GaussianBlur(np.square(own - cv2.GaussianBlur(own, (0, 0), 2)).sum(axis=2), (0, 0), 2)
    trust = (1 / (1 + doubt))[..., None]
    return trust * rest / transmission[..., None] + (1 - trust) * smooth


def without_ringing(brightness: np.ndarray, mark_energy: np.ndarray, laid: Layer) -> np.ndarray:
    """A local Wiener filter, for the noise that quantising the mark's edges spreads over their blocks."""
    transmission = np.maximum(1 - laid[..., 3], LEAST_TRANSMISSION)
    noise = np.minimum(_RINGING_SHARE * cv2.blur(mark_energy, (7, 7)), _MOST_RINGING / transmission**2)
    detail = brightness - cv2.GaussianBlur(brightness, (0, 0), 0.8)
    return brightness - detail * noise / (noise + cv2.blur(np.square(detail), (5, 5)) + 1)


def _colour(rgb: np.ndarray) -> np.ndarray:
    return cv2.transform(rgb.astype(np.float32), np.eye(3, dtype=np.float32) - _LUMA)
