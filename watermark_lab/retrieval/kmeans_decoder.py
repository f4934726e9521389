"""The decoder of Zhang et al. (2018): colour landmarks, registration, region properties, and k-means."""

from __future__ import annotations

import itertools
import warnings
from typing import Literal

import cv2
import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from watermark_lab.prints.paper_layout import CORNERS, GRID
from watermark_lab.retrieval.density import DensityMap, typical_spacing
from watermark_lab.retrieval.lattice import FEWEST_BUMPS

Registration = Literal["affine", "homography"]

_SEGMENTING_PITCH = 12  # pixels
_CANDIDATES = 12  # groups of dots
_SIDE = 480  # of the registered map, from landmark to landmark: about 20 px a cell
_BORDER = 22  # pixels of the registered map that belong to the landmarks
_LEAST_SEMI_AXES = 4.0  # their sum, in pixels of the registered map


def coloured_dots(picture: np.ndarray, bumps: np.ndarray) -> np.ndarray:
    """Round spots of another colour, on the plate's colour, as (x, y, 1) in the picture's pixels."""
    scale = min(1.0, _SEGMENTING_PITCH / typical_spacing(bumps))
    lab = cv2.cvtColor(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
    around = cv2.medianBlur(lab, 4 * _SEGMENTING_PITCH + 1).astype("f4")
    difference = lab - around
    difference[..., 0] = np.maximum(difference[..., 0], -difference[..., 0] / 3) / 2  # shadows are no colour
    distance = cv2.GaussianBlur(np.linalg.norm(difference, axis=-1), (0, 0), 1)
    strongest = cv2.dilate(distance, np.ones((_SEGMENTING_PITCH,) * 2, np.uint8))
    _, _, stats, centres = cv2.connectedComponentsWithStats((distance > np.maximum(14, 0.7 * strongest)).astype("u1"))
    width, height, area = stats[:, 2:].T
    centres = centres[(area > 0.1 * _SEGMENTING_PITCH**2) & (np.maximum(width, height) < 1.5 * _SEGMENTING_PITCH)]

    def colour_at(points: np.ndarray) -> np.ndarray:
        column, row = np.clip(points.astype(int), 0, np.array(lab.shape[1::-1]) - 1).T
        return around[row, column] * [0.2, 1, 1]

    on_plate = np.linalg.norm(colour_at(centres) - np.median(colour_at(bumps[:, :2] * scale), 0), axis=1) < 22
    return np.column_stack([(centres[on_plate] + 0.5) / scale - 0.5, np.ones(on_plate.sum())])


def decode_with_kmeans(picture: np.ndarray, density: DensityMap, registration: Registration) -> np.ndarray | None:
    """The plate's bits from the map of a whole picture, or None without four landmarks."""
    bumps = density.peaks(threshold=0.2)
    landmarks = _landmarks(picture, bumps) if len(bumps) >= FEWEST_BUMPS else None
    if landmarks is None:
        return None
    source, target = density.to_map(landmarks), (CORNERS + 1) / 2 * _SIDE
    if registration == "affine":
        matrix = np.vstack([np.linalg.lstsq(np.column_stack([source, np.ones(4)]), target)[0].T, [0, 0, 1]])
    else:
        matrix = cv2.getPerspectiveTransform(source.astype("f4"), target.astype("f4"))
    registered = cv2.warpPerspective(density.maps[0], matrix, (_SIDE, _SIDE))
    centroids = _centroids(registered > 0.55 * np.percentile(registered, 99))
    if len(centroids) < GRID:
        return None
    bits = np.zeros((GRID, GRID), bool)
    bits[_cluster(centroids[:, 0]), _cluster(centroids[:, 1])] = True
    return bits


def _landmarks(picture: np.ndarray, bumps: np.ndarray) -> np.ndarray | None:
    """The four centres, clockwise from the one with one dot."""
    bumps = bumps[: GRID * GRID // 3]  # the strongest
    dots = coloured_dots(picture, bumps)[:, :2]
    if len(dots) < 4:
        return None
    groups = fclusterdata(dots, 1.6 * typical_spacing(bumps), "distance") - 1
    counts = np.bincount(groups)
    centres = np.stack([np.bincount(groups, axis) for axis in dots.T], 1) / counts[:, None]
    middle = np.median(bumps[:, :2], 0)
    reach = np.linalg.norm(centres - middle, axis=1) / np.median(np.linalg.norm(bumps[:, :2] - middle, axis=1))
    # A landmark lies about twice as far from the middle as the median bump.
    likely = np.argsort(np.abs(reach - 2.1) - 0.2 * np.minimum(counts, 4))[:_CANDIDATES]
    clockwise = likely[np.argsort(np.arctan2(*(centres[likely] - middle).T[::-1]))]
    orders = np.array([np.roll(four, turn) for four in itertools.combinations(clockwise, 4) for turn in range(4)])
    if not len(orders):
        return None
    a, b, c, d = (centres[orders] - middle).transpose(1, 0, 2)
    # Opposite landmarks lie in opposite directions from the middle, and the diagonals cross.
    a, b, c, d = (v / (np.linalg.norm(v, axis=1, keepdims=True) + 1e-9) for v in (a, b, c, d))
    skew = np.linalg.norm(a + c, axis=1) + np.linalg.norm(b + d, axis=1) + np.abs((a * b).sum(1))
    costs = np.abs(counts[orders] - [1, 2, 3, 4]).sum(1) + 4 * skew + np.abs(reach[orders] - 2.1).sum(1)
    return centres[orders[costs.argmin()]] if skew[costs.argmin()] < 1.5 else None


def _centroids(mask: np.ndarray) -> np.ndarray:
    """(row, column) of each region that is large enough."""
    from skimage.measure import label, regionprops  # The default decoder starts sooner without it.

    regions = regionprops(label(mask[_BORDER:-_BORDER, _BORDER:-_BORDER]))
    return np.array([r.centroid for r in regions if (r.axis_major_length + r.axis_minor_length) / 2 > _LEAST_SEMI_AXES])


def _cluster(coordinates: np.ndarray) -> np.ndarray:
    """The rank of each coordinate's cluster."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    first, last = np.percentile(coordinates, [2, 98]).tolist()
    start = np.linspace(first, last, GRID)[:, None]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # an empty row, which is its flaw
        clusters = KMeans(GRID, init=start, n_init=1).fit(coordinates[:, None])
    return clusters.cluster_centers_[:, 0].argsort().argsort()[clusters.labels_]
