"""Parts of a photo at any scale, and what a network sees in them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from watermark_lab.images import PictureSource, read_rgb, upright_size
from watermark_lab.retrieval.density import DensityMap
from watermark_lab.retrieval.kmeans_decoder import coloured_dots
from watermark_lab.retrieval.lattice import FEWEST_BUMPS

_COARSEST_SIDE = 320  # pixels, or up to twice that
_FAINTEST_DOT = 0.15


class Pyramid:
    """A photo, halved again and again. It is decoded at `first_octave`: a JPEG is much cheaper at a half or a quarter.

    Octave 0 is the whole photo at 320 to 640 px, and each further one is twice as large.
    """

    def __init__(self, source: PictureSource, first_octave: int) -> None:
        self.size = np.array(upright_size(source))
        self.whole = np.array([0, 0, *self.size])
        self._halvings = max(0, math.floor(math.log2(self.size.max() / _COARSEST_SIDE)))
        self._source, self._decoded = source, max(0, self._halvings - first_octave)
        self._levels: dict[int, np.ndarray] = {}  # by the number of halvings

    def scale(self, octave: int) -> float:
        return 2.0 ** (octave - self._halvings)

    def resized_crop(self, box: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """About the `box` (x0, y0, x1, y1) at `scale`, and exactly the box that this picture shows."""
        pixels = self._level(max(0, math.floor(-math.log2(scale))))
        held = np.tile(pixels.shape[1::-1] / self.size, 2)
        left, top, right, bottom = edges = np.round(box * held).astype(int)
        size = np.maximum(np.ceil((box[2:] - box[:2]) * scale).astype(int), 1).tolist()
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return cv2.resize(pixels[top:bottom, left:right], size, interpolation=method), edges / held

    def _level(self, halvings: int) -> np.ndarray:
        if halvings not in self._levels:
            side = math.ceil(self.size.max() / 2**halvings)
            self._levels[halvings] = read_rgb(
                self._level(halvings - 1) if halvings > self._decoded else self._source, side
            )
        return self._levels[halvings]


@dataclass(frozen=True, eq=False)
class Crop:
    """A part of the photo at one scale, with what the network found in it."""

    picture: np.ndarray
    density: DensityMap
    bumps: np.ndarray  # x, y, strength

    @cached_property
    def dots(self) -> np.ndarray:
        """The landmarks' dots: from the network if it has a map of them, or else by their colour."""
        if len(self.density.maps) > 1:
            return self.density.peaks(1, _FAINTEST_DOT)
        if len(self.bumps) < FEWEST_BUMPS:
            return np.zeros((0, 3))
        zoom = self.picture.shape[1] / self.density.maps.shape[2]
        dots = coloured_dots(self.picture, self.density.to_map(self.bumps[:, :2]) * zoom)
        return np.column_stack([self.density.to_photo(dots[:, :2] / zoom), dots[:, 2]])
