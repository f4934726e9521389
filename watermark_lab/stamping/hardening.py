"""Varying a mark from picture to picture, so that no one estimate of it fits them all."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer


@dataclass(frozen=True)
class Hardening:
    """The standard deviation of each variation. `benchmarks/tools.py hardening` measures them one by one."""

    warp: float = 0.12  # displacement, in stroke widths
    mottle: float = 0.2  # of the opacity, over about a stroke's width
    grain: float = 0.15  # of the opacity, from pixel to pixel


DEFAULT_HARDENING = Hardening()


def hardened(
    layer: Layer, stroke: float, opacity: float, rng: np.random.Generator, amounts: Hardening = DEFAULT_HARDENING
) -> Layer:
    """A variant of a mark whose strokes are about `stroke` pixels wide, to be blended at `opacity`."""
    height, width = layer.shape[:2]

    def field(wavelength: float, channels: int) -> np.ndarray:
        """Smooth noise of about unit deviation, within ±2.5."""
        knots = rng.standard_normal((int(height / wavelength) + 2, int(width / wavelength) + 2, channels), np.float32)
        return np.atleast_3d(cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)).clip(-2.5, 2.5)

    positions = field(5 * stroke, 2) * (amounts.warp * stroke)
    positions[..., 0] += np.arange(width, dtype=np.float32)
    positions[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    varied = cv2.remap(layer, positions, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE).clip(0, 1)

    colour, alpha = varied[..., :3], varied[..., 3:]
    np.minimum(colour, alpha, out=colour)  # cubic resampling overshoots
    strength = 1 + amounts.mottle * field(1.5 * stroke, 1) + amounts.grain * field(max(1, stroke / 6), 1)
    varied *= np.clip(strength, 0, 1 / opacity)
    return varied
