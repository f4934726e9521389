"""From a lattice of unknown extent and orientation to the text that it holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from watermark_lab.prints import code
from watermark_lab.retrieval.grids import CELL_THRESHOLD, Grid, turned

_PLACES_PER_SIZE = 40
_DECODES = 2  # per lattice; bounds the chance of a wrong text
_LEAST_PARITY_SCORE = 3.0


def decode_text(grid: Grid) -> tuple[str, Grid] | None:
    """The text and its upright square of cells, or None."""
    soft_bits = _soft_bits(grid)
    for parity_score, place in sorted(_hypotheses(grid, soft_bits), reverse=True)[:_DECODES]:
        if parity_score < _LEAST_PARITY_SCORE:
            break
        text = code.decode(replace(grid, values=soft_bits).square(*place).values)
        if text is not None:
            return text, grid.square(*place)
    return None


def _soft_bits(grid: Grid) -> np.ndarray:
    soft_bits = np.clip(np.tanh((grid.values - CELL_THRESHOLD) * 6), -0.86, 0.92)
    # Whitening makes nine flat cells in a square rare, so there the code is most likely hidden.
    hidden = cv2.morphologyEx((soft_bits < 0).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return np.where(hidden, -0.1, soft_bits)


def _hypotheses(grid: Grid, soft_bits: np.ndarray) -> Iterator[tuple[float, tuple[int, int, int, int]]]:
    """The best places and orientations for each size that the bumps could fill."""
    for size in code.CAPACITIES:
        if size > min(soft_bits.shape):
            return
        counts = grid.bumps_per_square(size)
        if counts.max() < max(0.2 * size * size, 0.5 * grid.bits.sum()):
            continue
        places = np.argsort(-counts.ravel(), kind="stable")[:_PLACES_PER_SIZE]
        tops, lefts = np.divmod(places, counts.shape[1])
        squares = np.lib.stride_tricks.sliding_window_view(soft_bits, (size, size))[tops, lefts].transpose(1, 2, 0)
        for symmetry in range(8):
            scores = code.parity_score(turned(squares, symmetry).transpose(2, 0, 1))
            best = scores.argmax()
            yield float(scores[best]), (int(tops[best]), int(lefts[best]), size, symmetry)
