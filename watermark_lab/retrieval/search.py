"""Searching a photo for lattices: a coarse pass over all of it, and finer passes only when that is not enough."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree
from torch import nn

from watermark_lab.images import PictureSource, read_rgb, upright_size
from watermark_lab.retrieval.density import DensityMap, predict, typical_spacing
from watermark_lab.retrieval.kmeans_decoder import coloured_dots
from watermark_lab.retrieval.lattice import FEWEST_BUMPS, Lattice

_SIDES = (896, 1792, 448)  # longest sides at which the whole photo is searched, in order
_FINEST_SIDE = 3584
_MOST_ENLARGEMENT = 1.4  # of a small photo
_CLOSE_PITCHES = (19, 27, 14)  # pixels per cell of the close-ups of a lattice
_CLOSE_MARGIN = 6  # cells around its bumps
_LARGEST_CLOSE_UP = 1600  # pixels
_FAINTEST_DOT = 0.15


class _Photo:
    """Decodes a photo no larger than a crop needs: a JPEG is much cheaper at a half or a quarter."""

    def __init__(self, source: PictureSource) -> None:
        self.size = np.array(upright_size(source))
        self.whole = np.array([0, 0, *self.size])
        self._reduced = cache(lambda factor: read_rgb(source, math.ceil(self.size.max() / factor)))

    def resized_crop(self, box: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """About the `box` (x0, y0, x1, y1) at `scale`, and exactly the box that this picture shows."""
        pixels = self._reduced(2 ** max(0, math.floor(-math.log2(scale))))
        held = np.tile(pixels.shape[1::-1] / self.size, 2)
        left, top, right, bottom = edges = np.round(box * held).astype(int)
        size = np.maximum(((box[2:] - box[:2]) * scale).round().astype(int), 1).tolist()
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return cv2.resize(pixels[top:bottom, left:right], size, interpolation=method), edges / held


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

    @property
    def confidence(self) -> float:
        """Grows with bumps that are sure. Texture at too large a scale gives only faint ones."""
        return float((self.bumps[:, 2] - 0.5).clip(0).sum())


class MultiScaleSearch:
    """Yields every lattice of every crop, cheapest first, and remembers what it saw."""

    def __init__(self, network: nn.Module, source: PictureSource, find: Callable[[Crop], Iterable[Lattice]]) -> None:
        self._network, self._photo, self._find = network, _Photo(source), find
        self._overviews: list[Crop] = []
        self._largest: Lattice | None = None

    def __iter__(self) -> Iterator[tuple[Crop, Lattice]]:
        for side in self._sides():
            overview = self._predict(self._photo.whole, side / self._photo.size.max())
            self._overviews.append(overview)
            known = self._largest
            yield from self._lattices(overview)
            if self._largest is not None and self._largest is not known:
                for pitch in _CLOSE_PITCHES:
                    yield from self._lattices(self._close_up(self._largest, pitch))

    def bumps(self, best: Crop | None = None) -> np.ndarray:
        """Those of the `best` crop, and outside it those of the clearest overview."""
        points = max(self._overviews, key=lambda crop: crop.confidence).bumps
        if best is None:
            return _drop_faint(points)
        samples = best.density.to_map(points[:, :2])
        outside = ((samples < -0.5) | (samples > np.array(best.density.maps.shape[:0:-1]) - 0.5)).any(1)
        return _drop_faint(np.vstack([best.bumps, points[outside]]))

    def advice(self, hint: str) -> str:
        """What to try after a search that found no code. The `hint` is added if a lattice was seen."""
        bumps = self.bumps()
        if len(bumps) < FEWEST_BUMPS:
            return "few or no bumps are visible: move closer, and light the part from the side"
        if typical_spacing(bumps) < max(9, self._photo.size.max() / 200):
            return "the bumps are too small in the picture: move closer"
        if self._largest is None:
            return "the bumps form no grid: face the code squarely, and light it from the side"
        return f"a grid was seen but not read: show all of it, in focus and lit from the side; {hint}"

    def _sides(self) -> Iterator[int]:
        most = round(self._photo.size.max() * _MOST_ENLARGEMENT)
        yield from dict.fromkeys(min(side, most) for side in _SIDES)
        # The finest scale is taken only where the last doubling showed much more.
        if most > _FINEST_SIDE * 0.8 and self._overviews[1].confidence > 2 * self._overviews[0].confidence + 3:
            yield min(_FINEST_SIDE, most)

    def _predict(self, box: np.ndarray, scale: float) -> Crop:
        picture, box = self._photo.resized_crop(box, scale)
        density = predict(self._network, picture, box)
        return Crop(picture, density, density.peaks())

    def _lattices(self, crop: Crop) -> Iterator[tuple[Crop, Lattice]]:
        for lattice in self._find(crop):
            if self._largest is None or len(lattice.cells) > 1.1 * len(self._largest.cells):
                self._largest = lattice
            yield crop, lattice

    def _close_up(self, lattice: Lattice, pitch: float) -> Crop:
        points, margin = lattice.project(lattice.cells), _CLOSE_MARGIN * lattice.pitch
        box = np.clip([points.min(0) - margin, points.max(0) + margin], 0, self._photo.size).astype(int).ravel()
        scale = min(pitch / lattice.pitch, _LARGEST_CLOSE_UP / (box[2:] - box[:2]).max())
        return self._predict(box, scale)


def _drop_faint(bumps: np.ndarray) -> np.ndarray:
    """Without those that, like their neighbours, are much fainter than the photo's best.

    Far from any bump the network has nothing to compare with, and takes grain for faint ones.
    """
    if len(bumps) < 7:
        return bumps[:, :2]
    support = bumps[:, 2] + bumps[KDTree(bumps[:, :2]).query(bumps[:, :2], 7)[1], 2].mean(1)
    return bumps[support > 0.72 * np.percentile(support, 95), :2]
