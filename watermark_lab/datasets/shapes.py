"""Shapes that no font has, as uint8 coverage maps."""

import cv2
import numpy as np

from watermark_lab.marks.placing import scaled, trimmed

# The ends of segments a to g, in a digit that is 1 wide and 2 high, and the segments that each character lights.
_SEGMENTS = np.array([(0, 0, 1, 0), (1, 0, 1, 1), (1, 1, 1, 2), (0, 2, 1, 2), (0, 1, 0, 2), (0, 0, 0, 1), (0, 1, 1, 1)])
_LIT = dict(zip("0123456789'-", "012345 12 01346 01236 1256 02356 023456 012 0123456 012356 1 6".split(), strict=True))  # noqa: SIM905


def rounded_box(size: tuple[int, ...], radius: float) -> np.ndarray:
    down, across = (
        np.maximum(np.abs(np.arange(side, dtype=np.float32) - (side - 1) / 2) - side / 2 + radius, 0) for side in size
    )
    return ((max(radius, 0.5) + 0.5 - np.hypot(down[:, None], across)).clip(0, 1) * 255).astype(np.uint8)


def star(size: int, rng: np.random.Generator) -> np.ndarray:
    """From a thin sparkle to a plump polygon, with straight or hollow sides."""
    points, waist = int(rng.integers(3, 9)), rng.uniform(0.2, 0.8)
    angles = np.linspace(0, 2 * np.pi, points * (12 if rng.random() < 0.5 else 2), endpoint=False)
    radii = waist + (1 - waist) * (1 - np.abs(np.sin(angles * points / 2))) ** 1.5
    corners = (np.stack([np.sin(angles), -np.cos(angles)], axis=1) * radii[:, None] + 1) * size
    return trimmed(scaled(cv2.fillPoly(np.zeros((2 * size,) * 2, np.uint8), [corners.astype(np.int32)], 255), 0.5))


def seven_segments(text: str, size: int, rng: np.random.Generator) -> np.ndarray:
    """Characters other than digits, `'` and `-` are spaces."""
    height = 2 * size
    width, line, gap = height * rng.uniform(0.4, 0.6), round(height * rng.uniform(0.07, 0.16)), rng.uniform(0, 0.22)
    slant, advance = rng.uniform(0, 0.2) * rng.integers(2), width * rng.uniform(1.4, 1.8)
    canvas = np.zeros((2 * height, int(advance * len(text)) + 2 * height), np.uint8)
    for place, character in enumerate(text):
        ends = _SEGMENTS[list(map(int, _LIT.get(character, "")))].reshape(-1, 2, 2) * (width, height / 2)
        ends += gap * (ends[:, ::-1] - ends) + (place * advance + height / 2, height / 2)
        ends[..., 0] -= slant * ends[..., 1]
        cv2.polylines(canvas, list(ends.astype(np.int32)), False, 255, line)
    return scaled(trimmed(canvas), 0.42)
