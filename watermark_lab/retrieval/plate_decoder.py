"""From a lattice and the landmarks' dots to the upright bits of the paper's plate."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from watermark_lab.prints.paper_layout import CORNERS, GRID
from watermark_lab.retrieval.density import Density
from watermark_lab.retrieval.grids import Grid, turned
from watermark_lab.retrieval.lattice import Lattice

_LANDMARK_ZONE = 7  # cells beyond the outermost bumps
_DOTS = np.array([[1, 2], [4, 3]])
_MIRROR_PENALTY = 1.2  # in miscounted dots: photos are seldom mirrored


def decode_plate(density: Density, lattice: Lattice, dots: np.ndarray) -> tuple[Grid, float] | None:
    """The upright grid and by how many dots its landmarks are off, or None if this is no such plate."""
    grid = Grid.sample(density, lattice, _LANDMARK_ZONE)
    if min(grid.values.shape) < GRID or len(dots) < 3:
        return None
    spots = _in_cells(grid, lattice, dots[:, :2])
    counts = grid.bumps_per_square(GRID)
    if counts.max() < 0.85 * grid.bits.sum():
        return None
    # Where an outer row is empty, several squares hold every bump. The landmarks surround the right one.
    guesses = []
    for top, left in np.argwhere(counts >= counts.max() - 2):
        offsets = spots - grid.cells[top, left] - (GRID - 1) / 2
        seen, lopsidedness = _landmarks(offsets, np.minimum(dots[:, 2] * 2, 1))
        guesses.append((counts[top, left] - 1.5 * lopsidedness, int(top), int(left), seen))
    _, top, left, seen = max(guesses, key=lambda guess: guess[0])
    if np.count_nonzero(seen) < 2:
        return None
    misses = [np.abs(turned(seen, way) - _DOTS).sum() + _MIRROR_PENALTY * (way >= 4) for way in range(8)]
    return grid.square(top, left, GRID, int(np.argmin(misses))), float(min(misses))


def _in_cells(grid: Grid, lattice: Lattice, pixels: np.ndarray) -> np.ndarray:
    nodes = grid.cells.reshape(-1, 2)[KDTree(grid.pixels.reshape(-1, 2)).query(pixels)[1]]
    return nodes + (np.linalg.pinv(lattice.axes(nodes)) @ (pixels - lattice.project(nodes))[..., None])[..., 0]


def _landmarks(offsets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The dots at each corner as a 2×2 matrix, and how unequally far out the landmarks lie."""
    seen, reaches = np.zeros((2, 2)), []
    for corner in CORNERS:
        outwards = offsets * corner - (GRID - 1) / 2
        near = (outwards.min(1) > -1.5) & (outwards.max(1) > 0.5) & (outwards.max(1) < _LANDMARK_ZONE)
        if near.any():
            seen[int(corner[1] > 0), int(corner[0] > 0)] = weights[near].sum()
            reaches.append(np.average(outwards[near], 0, weights[near]))
    return seen, float(np.std(reaches)) if reaches else float(GRID)
