"""Density maps: drawn from labelled points, predicted by a network, and turned back into points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from watermark_lab.retrieval.runtime import Runtime

# Zhang et al. (2018) use σ = 5 px at quarter size, where their bumps stand roughly 25 px apart.
SIGMA_PER_PITCH = 0.2
_SMALLEST_SIGMA = 1.7  # pixels; a narrower peak would fall between the samples of a map
# A map's value above which a bump is taken to be there.
THRESHOLD = 0.4


def draw_density(points: np.ndarray, shape: tuple[int, ...], stride: int) -> np.ndarray:
    """A Gaussian of height 1 on each (x, y, pitch) of a picture, sampled every `stride` pixels."""
    density = np.zeros((math.ceil(shape[0] / stride), math.ceil(shape[1] / stride)), "f4")
    if not len(points):
        return density
    centres = (points[:, :2] + 0.5) / stride - 0.5
    sigmas = np.maximum(points[:, 2] * SIGMA_PER_PITCH, _SMALLEST_SIGMA) / stride
    across, down = (
        np.exp(-0.5 * np.minimum(((np.arange(length) - centre[:, None]) / sigmas[:, None]) ** 2, 40)).astype("f4")
        for length, centre in zip(density.shape[::-1], centres.T, strict=True)
    )
    return np.minimum(down.T @ across, 1)


def typical_spacing(points: np.ndarray) -> float:
    """The median distance from a point to its nearest neighbour."""
    return float(np.median(KDTree(points[:, :2]).query(points[:, :2], 2)[0][:, 1]))


@dataclass(frozen=True)
class DensityMap:
    """A network's maps of part of a photo. All coordinates are pixels of the whole photo."""

    maps: np.ndarray
    origin: np.ndarray  # the top left corner of the part
    step: np.ndarray  # photo pixels per map sample, across and down

    def to_photo(self, samples: np.ndarray) -> np.ndarray:
        return (samples + 0.5) * self.step - 0.5 + self.origin

    def to_map(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.origin + 0.5) / self.step - 0.5

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """The bump map at an (N, M, 2) array of points; 0 outside it."""
        x, y = np.moveaxis(self.to_map(pixels).astype("f4"), -1, 0)
        return cv2.remap(self.maps[0], x, y, cv2.INTER_LINEAR)

    def peaks(self, channel: int = 0, threshold: float = THRESHOLD) -> np.ndarray:
        """Rows of x, y and strength, strongest first."""
        density = self.maps[channel]
        found = np.flatnonzero((density > threshold) & (density == cv2.dilate(density, np.ones((3, 3), np.uint8))))
        row, column = np.divmod(found[np.argsort(-density.ravel()[found], kind="stable")], density.shape[1])
        padded = np.pad(density, 1, mode="edge")
        top = density[row, column]

        def subpixel_offset(before: np.ndarray, after: np.ndarray) -> np.ndarray:
            return (after - before) / (2 * (2 * top - before - after) + 1e-6)

        x = column + subpixel_offset(padded[row + 1, column], padded[row + 1, column + 2])
        y = row + subpixel_offset(padded[row, column + 1], padded[row + 2, column + 1])
        points = self.to_photo(np.stack([x, y], 1))
        return np.column_stack([points, top])[self._suppress_twin_peaks(points, top)]

    def _suppress_twin_peaks(self, points: np.ndarray, tops: np.ndarray) -> np.ndarray:
        """False for the weaker of two peaks with no valley between them: a broad bump may have both."""
        kept = np.ones(len(points), bool)
        stronger, weaker = KDTree(points).query_pairs(7 * self.step.max(), output_type="ndarray").T
        between = self.to_map((points[stronger] + points[weaker]) / 2).round().astype(int)
        kept[weaker[self.maps[:, between[:, 1], between[:, 0]].max(0) > 0.88 * tops[weaker]]] = False
        return kept


def mean_density(densities: Sequence[DensityMap]) -> DensityMap:
    """Of maps of one part of a photo, at the size of the first."""
    size = densities[0].maps.shape[:0:-1]
    samples = densities[0].to_photo(np.dstack(np.meshgrid(*map(np.arange, size))))
    return replace(densities[0], maps=np.mean([density.at(samples) for density in densities], 0)[None])


def predict(runtime: Runtime, picture: np.ndarray, box: np.ndarray | None = None) -> DensityMap:
    """Run a network on a picture that shows `box` (x0, y0, x1, y1) of a photo; by default all of it."""
    rows, columns = picture.shape[:2]
    box = np.array([0, 0, columns, rows]) if box is None else box
    maps, stride = runtime(picture)
    return DensityMap(maps, box[:2], (box[2:] - box[:2]) / (columns, rows) * stride)
