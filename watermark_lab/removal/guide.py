"""Tells a remover where the mark's box is, so that it need not guess whether a shape belongs to the scene."""

import numpy as np

GUIDE_CHANNELS = 2
_EDGE_WIDTH = 24  # pixels


def box_guide(boxes: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """uint8 rows × columns × 2: how far outside the boxes a pixel is, and how far from their middles.

    Without boxes it is all zero, which says that a mark may be anywhere.
    """
    guide = np.full((len(rows), len(columns), GUIDE_CHANNELS), 255 * bool(len(boxes)), np.uint8)
    for x0, y0, x1, y1 in boxes:
        down, across = _along(rows, y0, y1), _along(columns, x0, x1)
        for channel in range(GUIDE_CHANNELS):  # NumPy is slow along an axis of length 2.
            own = guide[..., channel]
            np.minimum(own, np.maximum(down[channel, :, None], across[channel]), out=own)
    return guide


def _along(positions: np.ndarray, start: float, stop: float) -> np.ndarray:
    half, distance = max((stop - start) / 2, 1), np.abs(positions + 0.5 - (start + stop) / 2)
    ramps = np.stack([0.5 + (distance - half) / _EDGE_WIDTH, distance / half])
    return (ramps.clip(0, 1) * 255).round().astype(np.uint8)


def as_detected(box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A true box with a detector's errors: every edge a little off, and now and then a part missed or added."""
    sides = np.tile(box[2:] - box[:2], 2)
    inwards = rng.normal(0, 0.5 + 0.04 * sides.min(), 4)
    if rng.random() < 0.2:
        edge = rng.integers(4)
        inwards[edge] += rng.uniform(-0.3, 0.45) * sides[edge]
    return box + inwards * (1, 1, -1, -1)
