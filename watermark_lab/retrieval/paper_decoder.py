"""The paper's decoder: colour landmarks, registration, region properties, and k-means."""

from __future__ import annotations

import warnings
from typing import Literal

import cv2
import numpy as np
from scipy.cluster.hierarchy import fclusterdata
from scipy.spatial import KDTree

from watermark_lab.prints.paper_layout import CORNERS, GRID
from watermark_lab.retrieval.density import THRESHOLD, Density, typical_spacing
from watermark_lab.retrieval.lattice import FEWEST_BUMPS

Registration = Literal["affine", "homography"]

_SEGMENTING_PITCH = 12  # pixels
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


def decode_as_in_paper(picture: np.ndarray, density: Density, registration: Registration) -> np.ndarray | None:
    """The plate's bits from the map of a whole picture, or None without four landmarks."""
    bumps = density.peaks()
    landmarks = _landmarks(picture, bumps) if len(bumps) >= FEWEST_BUMPS else None
    if landmarks is None:
        return None
    source, target = density.to_map(landmarks), (CORNERS + 1) / 2 * _SIDE
    if registration == "affine":
        matrix = np.vstack([np.linalg.lstsq(np.column_stack([source, np.ones(4)]), target)[0].T, [0, 0, 1]])
    else:
        matrix = cv2.getPerspectiveTransform(source.astype("f4"), target.astype("f4"))
    centroids = _centroids(cv2.warpPerspective(density.maps[0], matrix, (_SIDE, _SIDE)) > THRESHOLD * 1.2)
    if len(centroids) < GRID:
        return None
    bits = np.zeros((GRID, GRID), bool)
    bits[_cluster(centroids[:, 0]), _cluster(centroids[:, 1])] = True
    return bits


def _landmarks(picture: np.ndarray, bumps: np.ndarray) -> np.ndarray | None:
    """The four centres, clockwise from the one with one dot."""
    pitch = typical_spacing(bumps)
    groups = fclusterdata(bumps[:4000, :2], 2.4 * pitch, "distance")
    field = bumps[:4000][groups == np.bincount(groups).argmax()]
    if len(field) < FEWEST_BUMPS or len(dots := coloured_dots(picture, field)[:, :2]) < 4:
        return None
    hull = cv2.convexHull(field[:, :2].astype("f4"))
    if len(hull) < 4 or len(corners := cv2.approxPolyN(hull, 4, ensure_convex=True).reshape(-1, 2)) != 4:
        return None
    middle = corners.mean(0)
    distances, nearest = KDTree(dots).query(middle + (corners - middle) * 1.2)
    if distances.max() > 5 * pitch:
        return None
    members = np.linalg.norm(dots - dots[nearest, None], axis=-1) < 2.4 * pitch
    centres = members @ dots / members.sum(1, keepdims=True)
    clockwise = np.argsort(np.arctan2(*(centres - middle).T[::-1]))
    orders = [np.roll(clockwise, turn) for turn in range(4)]
    return centres[min(orders, key=lambda order: np.abs(members.sum(1)[order] - [1, 2, 3, 4]).sum())]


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
