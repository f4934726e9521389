"""From a lattice of unknown extent and orientation to the text that it holds."""

from __future__ import annotations

import cv2
import numpy as np

from watermark_lab.prints.decoding import Decoded, decode
from watermark_lab.retrieval.density import THRESHOLD
from watermark_lab.retrieval.grids import MARGIN, Grid


def decode_text(grid: Grid) -> tuple[Decoded, Grid] | None:
    """The code and its upright rectangle of cells, or None."""
    found = decode(_soft_bits(grid))
    if found is None:
        return None
    return found, Grid(*(part[found.cells] for part in (grid.values, grid.cells, grid.pixels)))


def _soft_bits(grid: Grid) -> np.ndarray:
    # Against the bumps near by: in a shadow, or where the face turns away, all of them are faint.
    nearby = cv2.blur(cv2.dilate(grid.values, np.ones((3, 3), np.uint8)), (3, 3))
    soft_bits = np.clip(np.tanh((grid.values / np.maximum(nearby, THRESHOLD) - 0.35) * 4), -0.92, 0.92)
    # Whitening makes nine flat cells in a square rare, so there the code is most likely hidden.
    hidden = cv2.morphologyEx((soft_bits < 0).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    # Clear bumps that the lattice did not reach belong to the next part.
    foreign, rim = grid.values > THRESHOLD, MARGIN - 2
    foreign[rim:-rim, rim:-rim] = False
    return np.where((hidden > 0) | foreign, -0.1, soft_bits)
