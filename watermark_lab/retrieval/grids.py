"""What the cells of a lattice hold, and the squares of cells that may be a code."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from watermark_lab.retrieval.density import DensityMap
from watermark_lab.retrieval.lattice import Lattice

# Half of all cells hold a bump, so on a lattice less evidence is needed than in the open.
CELL_THRESHOLD = 0.22
MARGIN = 5  # cells beyond the outermost bumps: a code's edge may be hidden or empty
_SAMPLE_OFFSETS = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]) * 0.14  # cells


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells. `values` is the density at each, and `pixels` where it is in the photo."""

    values: np.ndarray
    cells: np.ndarray
    pixels: np.ndarray

    @classmethod
    def sample(cls, density: DensityMap, lattice: Lattice, margin: int = MARGIN) -> Grid:
        cells = lattice.nodes(margin)
        pixels = lattice.project(cells.reshape(-1, 1, 2) + _SAMPLE_OFFSETS)
        return cls(density.at(pixels).max(1).reshape(cells.shape[:2]), cells, pixels[:, 0].reshape(cells.shape))

    @property
    def bits(self) -> np.ndarray:
        return self.values > CELL_THRESHOLD

    @property
    def outline(self) -> np.ndarray:
        """Pixels all round it, half a cell beyond the outer cells' middles."""
        border = np.ones(np.add(self.values.shape, 1), bool)
        border[1:-1, 1:-1] = False
        return self._vertices[border]

    @property
    def corners(self) -> np.ndarray:
        """Those of its outline: top left, top right, bottom right, bottom left."""
        return self._vertices[[0, 0, -1, -1], [0, -1, -1, 0]]

    @property
    def _vertices(self) -> np.ndarray:
        pixels = np.pad(self.pixels, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        return (pixels[1:, 1:] + pixels[:-1, 1:] + pixels[1:, :-1] + pixels[:-1, :-1]) / 4

    def bumps_per_square(self, size: int) -> np.ndarray:
        """How many bumps the square with each top left corner holds."""
        sums = cv2.integral(self.bits.astype(np.uint8))
        return sums[size:, size:] - sums[:-size, size:] - sums[size:, :-size] + sums[:-size, :-size]

    def square(self, top: int, left: int, size: int, symmetry: int) -> Grid:
        parts = (self.values, self.cells, self.pixels)
        return Grid(*(turned(part[top : top + size, left : left + size], symmetry) for part in parts))


def turned(square: np.ndarray, symmetry: int) -> np.ndarray:
    """Symmetries 0 to 3 are quarter turns; 4 to 7 are the same after mirroring."""
    return np.rot90(square.swapaxes(0, 1) if symmetry >= 4 else square, symmetry % 4)
