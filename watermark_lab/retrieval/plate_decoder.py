"""From a lattice and the landmarks' dots to the upright bits of the plate of Zhang et al. (2018)."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.cluster.hierarchy import fclusterdata
from scipy.spatial import KDTree

from watermark_lab.prints.paper_layout import CORNERS, GRID, LANDMARK_MARGIN
from watermark_lab.retrieval.density import THRESHOLD, DensityMap, typical_spacing
from watermark_lab.retrieval.grids import Grid, turned
from watermark_lab.retrieval.lattice import Lattice

_LANDMARK_ZONE = 7  # cells beyond the outermost bumps
_LANDMARK_WIDTH = 2.8  # cells
_DOTS = np.array([[1, 2], [4, 3]])
_MIRROR_PENALTY = 1.2  # in miscounted dots: photos are seldom mirrored


def decode_plate(density: DensityMap, lattice: Lattice, dots: np.ndarray) -> tuple[Grid, float] | None:
    """The upright grid and by how many dots its landmarks are off, or None if this is no such plate."""
    grid = Grid.sample(density, lattice, _LANDMARK_ZONE)
    if min(grid.values.shape) < GRID or len(dots) < 3:
        return None
    spots = _in_cells(grid, lattice, dots[:, :2])
    counts = grid.bumps_per_square(GRID)
    # Where an outer row is empty, several squares hold every bump. The landmarks surround the right one.
    hypotheses = []
    for top, left in np.argwhere(counts >= counts.max() - 2):
        offsets = spots - grid.cells[top, left] - (GRID - 1) / 2
        seen, asymmetry = _landmarks(offsets, dots[:, 2])
        hypotheses.append((counts[top, left] - 1.5 * asymmetry, int(top), int(left), seen))
    _, top, left, seen = max(hypotheses, key=lambda hypothesis: hypothesis[0])
    if grid.bits[max(top - 1, 0) : top + GRID + 1, max(left - 1, 0) : left + GRID + 1].sum() > counts[top, left] + GRID:
        return None  # the grid goes on
    misses = np.array([_miscount(turned(seen, way)) + _MIRROR_PENALTY * (way >= 4) for way in range(8)])
    best, runner_up = np.sort(misses)[:2]
    # Raw bits in the wrong orientation would be noise that looks like an answer.
    if np.count_nonzero(seen) < 3 or best > 4.5 or runner_up - best < 0.6:
        return None
    return grid.square(top, left, GRID, int(misses.argmin())), float(best)


def lattice_between_landmarks(bumps: np.ndarray, dots: np.ndarray) -> Lattice | None:
    """For bits too few or too regular to show their lattice, as in a letter or a chequerboard."""
    dots = dots[dots[:, 2] > THRESHOLD, :2]
    if not 10 <= len(dots) <= 40:
        return None
    groups = fclusterdata(dots, 1.9 * typical_spacing(dots), "distance")
    sizes = np.bincount(groups)
    # The larger landmarks are unmistakable; a lone dot may be anything.
    if [np.count_nonzero(sizes == count) for count in (2, 3, 4)] != [1, 1, 1] or 1 not in sizes:
        return None
    centres = [dots[groups == np.argmax(sizes == count)].mean(0) for count in (2, 3, 4)]
    lone = dots[sizes[groups] == 1]
    corners = np.array([lone[np.linalg.norm(lone - (centres[0] - centres[1] + centres[2]), axis=1).argmin()], *centres])
    if not cv2.isContourConvex(corners.astype("f4")):
        return None
    if cv2.contourArea(corners.astype("f4"), oriented=True) < 0:  # mirrored
        corners = corners[::-1]
    homography = cv2.getPerspectiveTransform(corners.astype("f4"), CORNERS.astype("f4"))
    inside = _transformed(bumps[:, :2], homography)
    inside = inside[np.abs(inside).max(1) < 0.95]
    reaches = (GRID - 1) / 2 + np.arange(1, 5, 0.05)
    cells = inside * reaches[:, None, None] + (GRID - 1) / 2
    misfit = np.where(((cells > -0.5) & (cells < GRID - 0.5)).all(-1), np.abs(cells - cells.round()).max(-1), 0.5)
    # Where the bumps leave it open, the margin is that of this project's plates.
    costs = misfit.sum(1) + 0.1 * np.abs(reaches - (GRID - 1) / 2 - LANDMARK_MARGIN)
    if (misfit[costs.argmin()] > 0.25).sum() > 0.1 * len(inside):
        return None
    nodes = np.argwhere(np.ones((GRID, GRID))) - GRID // 2
    return Lattice.fit(nodes, _transformed((nodes + 0.5) / reaches[costs.argmin()], np.linalg.inv(homography)))


def _transformed(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def _miscount(seen: np.ndarray) -> float:
    """A hidden landmark is as likely at one corner as at another."""
    return float(np.where(seen > 0, np.abs(seen - _DOTS), 1.5).sum())


def _in_cells(grid: Grid, lattice: Lattice, pixels: np.ndarray) -> np.ndarray:
    nodes = grid.cells.reshape(-1, 2)[KDTree(grid.pixels.reshape(-1, 2)).query(pixels)[1]]
    return nodes + (np.linalg.pinv(lattice.axes(nodes)) @ (pixels - lattice.project(nodes))[..., None])[..., 0]


def _landmarks(offsets: np.ndarray, strengths: np.ndarray) -> tuple[np.ndarray, float]:
    """The dots at each corner as a 2×2 matrix, and how unequally far out the landmarks lie."""
    seen, reaches = np.zeros((2, 2)), []
    for corner in CORNERS:
        outwards = offsets * corner - (GRID - 1) / 2
        near = (outwards.min(1) > -1.5) & (outwards.max(1) > 0.5) & (outwards.max(1) < _LANDMARK_ZONE)
        if not near.any():
            continue
        # A landmark is the clearest dot near the diagonal, with its peers. The rest is clutter.
        distances = np.linalg.norm(outwards - LANDMARK_MARGIN, axis=1)
        clearest = np.argmax(np.where(near, strengths - 0.06 * distances, -np.inf))
        near &= np.linalg.norm(outwards - outwards[clearest], axis=1) < _LANDMARK_WIDTH
        weights = np.clip((strengths / strengths[clearest] - 0.35) / 0.3, 0, 1) * near
        seen[int(corner[1] > 0), int(corner[0] > 0)] = weights.sum()
        reaches.append(np.average(outwards, 0, weights))
    return seen, float(np.std(reaches)) if reaches else float(GRID)
