"""Finding a square lattice among points, seen in perspective and on a curved face.

A lattice starts where a point's neighbours fit one basis, and grows outwards. Its map from cells
to pixels is a polynomial whose higher terms are held near zero until the points call for them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

FEWEST_BUMPS = 24
_MOST_BUMPS = 1500  # more than the largest code has: a weave, or a perforated sheet
_DEGREE = 5
_POWERS = np.array([(a, b) for a in range(_DEGREE + 1) for b in range(_DEGREE + 1 - a)])
_UNIT = 10.0  # cells
# For each axis, the matrix that turns a polynomial's coefficients into those of its derivative.
_DERIVATIVES = [(_POWERS[:, None] + step == _POWERS).all(-1) * (_POWERS @ step) / _UNIT for step in np.eye(2)]
# By degree: how far a term typically moves a point one _UNIT away, in cells. Perspective gives
# the second, and a cylinder as wide as the code the third.
_TYPICAL = np.array([1e4, 1e4, 1.0, 0.4, 0.1, 0.03])
_SCATTER = 0.08  # of a found bump around its node, in cells
_PENALTY = np.diag((_SCATTER / _TYPICAL[_POWERS.sum(1)]) ** 2)
_ATTEMPTS = 5  # seeds that may come to nothing; each new lattice earns half a one
_TOLERANCE = 0.3  # cells
_REACH = 52  # cells from the seed: more than the largest code
_SHEARS = np.array([[[1, 0], [0, 1]], [[1, 1], [0, 1]], [[1, -1], [0, 1]], [[1, 0], [1, 1]], [[1, 0], [-1, 1]]])


def _terms(cells: np.ndarray) -> np.ndarray:
    across, down = (np.vander(axis / _UNIT, _DEGREE + 1, increasing=True) for axis in cells.T)
    return across[:, _POWERS[:, 0]] * down[:, _POWERS[:, 1]]


@dataclass(frozen=True)
class Lattice:
    """Cells are (column, row), and turn the same way as the picture's x and y."""

    cells: np.ndarray  # those that hold a bump
    coefficients: np.ndarray

    @classmethod
    def fit(cls, cells: np.ndarray, pixels: np.ndarray) -> Lattice:
        terms = _terms(cells)
        return cls(cells, np.linalg.solve(terms.T @ terms + _PENALTY, terms.T @ pixels))

    def project(self, cells: np.ndarray) -> np.ndarray:
        return (_terms(cells.reshape(-1, 2)) @ self.coefficients).reshape(cells.shape)

    def axes(self, cells: np.ndarray) -> np.ndarray:
        """For each cell, the matrix whose columns are one step right and one step down, in pixels."""
        slopes = np.stack([derivative @ self.coefficients for derivative in _DERIVATIVES], -1)
        return np.tensordot(_terms(cells), slopes, 1)

    def nodes(self, margin: int) -> np.ndarray:
        """The (rows, columns, 2) cells of the bumps' bounding box, widened by `margin`."""
        (left, top), (right, bottom) = self.cells.min(0) - margin, self.cells.max(0) + margin
        return np.stack(np.meshgrid(np.arange(left, right + 1), np.arange(top, bottom + 1)), -1)

    @cached_property
    def points(self) -> np.ndarray:
        """Where its bumps are, in pixels."""
        return self.project(self.cells)

    @cached_property
    def pitch(self) -> float:
        return float(np.sqrt(np.median(np.abs(np.linalg.det(self.axes(self.cells))))))


def find_lattices(points: np.ndarray, bridging: bool = True) -> Iterator[Lattice]:
    """Lattices among (x, y) points, the most promising first.

    With `bridging` a lattice reaches across empty rows, and may so run on into its neighbour.
    """
    if len(points) < FEWEST_BUMPS:
        return
    tree = KDTree(points)
    free, attempts, seeded = np.ones(len(points), bool), float(_ATTEMPTS), np.inf
    while free.sum() <= seeded - FEWEST_BUMPS:  # A draw of seeds may miss some of many lattices.
        seeded = free.sum()
        for index, basis in _seeds(tree, np.flatnonzero(free)):
            if not free[index]:
                continue
            cells, members = _grow(tree, points[index], basis, bridging)
            attempts += 0.5 if free[members].sum() >= FEWEST_BUMPS and len(members) <= _MOST_BUMPS else -1
            free[members] = False
            if FEWEST_BUMPS <= len(members) <= _MOST_BUMPS:
                yield _fit_along_sides(cells, points[members])
            if attempts <= 0 or free.sum() < FEWEST_BUMPS / 2:
                return


def _seeds(tree: KDTree, among: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Points, each with the two steps to neighbours that best explain its other neighbours."""
    chosen = among[np.unique(np.linspace(0, len(among) - 1, 96).astype(int))]
    offsets = tree.data[tree.query(tree.data[chosen], 15)[1][:, 1:]] - tree.data[chosen, None]
    bases = offsets[:, list(itertools.combinations(range(5), 2))]  # (seed, pair, step, xy)
    areas = np.linalg.det(bases)
    usable = np.abs(areas) > 0.45 * (np.linalg.norm(bases, axis=-1).max(-1) ** 2)
    bases[areas < 0] = bases[areas < 0, ::-1]
    bases[~usable] = np.eye(2)
    steps = offsets[:, None] @ np.linalg.inv(bases)
    fits = np.exp(-((steps - steps.round()) ** 2).sum(-1) / (2 * 0.15**2)) * (np.abs(steps).max(-1) < 3.5)
    scores = fits.sum(-1) * usable
    for seed in np.argsort(-scores.max(1), kind="stable"):
        if scores[seed].max() > 6:
            # The shortest steps that span it: along a diagonal, growth would leap the gap to the next code.
            alike = _SHEARS @ bases[seed, scores[seed].argmax()]
            yield chosen[seed], alike[np.square(alike).sum((1, 2)).argmin()]


def _grow(tree: KDTree, start: np.ndarray, basis: np.ndarray, bridging: bool) -> tuple[np.ndarray, np.ndarray]:
    """The cells that hold a point, and those points. Every round matches all of them afresh."""
    cells = np.array([[0, 0], [1, 0], [0, 1]])
    lattice = Lattice.fit(cells, start + cells @ basis)
    members = np.zeros(0, int)
    stride = 2
    for _ in range(_REACH):
        occupied = np.zeros((2 * _REACH + 1,) * 2, np.uint8)
        occupied[tuple((cells + _REACH).T)] = 1
        nodes = np.argwhere(cv2.dilate(occupied, np.ones((2 * stride + 1,) * 2, np.uint8))) - _REACH
        matched, found = _match(tree, lattice, nodes, np.linalg.det(basis))
        if len(found) < 3:
            break
        stalled = len(found) <= 1.02 * len(members)
        if len(found) >= len(members):
            cells, members = matched, found
            lattice = Lattice.fit(cells, tree.data[members])
        if len(members) > _MOST_BUMPS or (stalled and (stride > 2 or not bridging)):
            break
        stride = 4 if stalled else 2  # before giving up, reach once across empty rows
    return cells, members


def _match(tree: KDTree, lattice: Lattice, nodes: np.ndarray, cell_area: float) -> tuple[np.ndarray, np.ndarray]:
    expected, axes = lattice.project(nodes), lattice.axes(nodes)
    nearest = tree.query(expected)[1]
    x, y = (tree.data[nearest] - expected).T
    (a, b), (c, d) = axes.transpose(1, 2, 0)
    area = a * d - b * c
    # Far from its points a polynomial may fold or swell, which no real face does.
    plausible = (area > cell_area / 6) & (area < cell_area * 6)
    close = plausible & (np.hypot(d * x - b * y, a * y - c * x) < _TOLERANCE * area)
    return nodes[close], nearest[close]


def _fit_along_sides(cells: np.ndarray, pixels: np.ndarray) -> Lattice:
    """At a steep angle a diagonal is as short as a side. Along the true sides, a code is most compact.

    A narrow code is almost as compact either way, so right angles count too.
    """
    sheared = cells @ _SHEARS
    sheared -= sheared.mean(1, keepdims=True).round().astype(int)
    steps = np.linalg.inv(_SHEARS) @ np.linalg.lstsq(cells - cells.mean(0), pixels - pixels.mean(0))[0]
    cosines = (steps[:, 0] * steps[:, 1]).sum(1) / np.linalg.norm(steps, axis=2).prod(1)
    return Lattice.fit(sheared[np.argmin(sheared.var(1).prod(1) * (1 + 0.4 * cosines**2))], pixels)
