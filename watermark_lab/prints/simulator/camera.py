"""A pinhole camera looking at the sheet z = -(u, v) K (u, v)ᵀ / 2: a plane, cylinder or dome."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

_GRAZING = 0.2  # cosine below which the sheet is taken to end
_RAY_GRID = 33  # rays vary smoothly, so few are traced and the rest interpolated


@dataclass(frozen=True)
class Rays:
    """Where each pixel's ray meets the bare sheet."""

    position: np.ndarray  # (H, W, 2) on the sheet
    parallax: np.ndarray  # (H, W, 2) how far that moves per unit of height
    visible: np.ndarray  # (H, W) 1 on the sheet, 0 beyond its horizon
    low: np.ndarray  # the corners of the part of the sheet that is seen
    high: np.ndarray


@dataclass(frozen=True)
class Camera:
    """The sheet's u runs roughly right in the picture, and v down."""

    size: int
    pitch: float  # pixels per unit, at the picture's middle
    view_direction: np.ndarray
    distance: float
    curvature: np.ndarray

    @property
    def mean_pitch(self) -> float:
        """Of the pitch along and across the tilt."""
        return self.pitch * math.sqrt(self.view_direction[2])

    @property
    def _axes(self) -> np.ndarray:
        """Rows: the picture's right and down, and the way that the camera looks."""
        x, y, z = self.view_direction.astype(float)
        right = np.array([z, 0, -x]) / np.hypot(x, z)
        down = [y * right[2], z * right[0] - x * right[2], -y * right[0]]
        return np.array([right, down, [-x, -y, -z]])

    def project(self, points: np.ndarray, height: float = 0.0) -> np.ndarray:
        """The pixels at which points `height` above the sheet appear."""
        z = height - ((points @ self.curvature) * points).sum(1) / 2
        seen = (np.column_stack([points, z]) - self.view_direction * self.distance) @ self._axes.T
        return seen[:, :2] / seen[:, 2:] * self.pitch * self.distance + (self.size - 1) / 2

    def facing(self, points: np.ndarray) -> np.ndarray:
        """Whether the sheet is turned towards the camera at these points."""
        slope = points @ self.curvature
        sight = np.column_stack([-points, (slope * points).sum(1) / 2])
        sight += self.view_direction * self.distance
        cosine = ((sight[:, :2] * slope).sum(1) + sight[:, 2]) / np.linalg.norm(sight, axis=1)
        return cosine > _GRAZING

    def spacing(self, points: np.ndarray) -> np.ndarray:
        """The pitch in pixels at these points, along the most foreshortened direction."""
        here = self.project(points)
        steps = [self.project(points + step) - here for step in np.eye(2) * 0.1]
        return np.linalg.svd(np.stack(steps, -1) * 10, compute_uv=False)[:, 1]

    def trace(self) -> Rays:
        side = ((np.arange(_RAY_GRID) + 0.5) / _RAY_GRID - 0.5) * self.size
        x, y = np.meshgrid(*[side / (self.pitch * self.distance)] * 2)
        ray = np.stack([x, y, np.ones_like(x)], -1) @ self._axes
        eye = self.view_direction * self.distance
        bent = ray[..., :2] @ self.curvature
        a = (bent * ray[..., :2]).sum(-1) / 2
        b = bent @ eye[:2] + ray[..., 2]
        c = eye[:2] @ self.curvature @ eye[:2] / 2 + eye[2]
        descent = np.sqrt(np.maximum(b * b - 4 * a * c, _GRAZING**2))
        position = eye[:2] + ray[..., :2] * (2 * c / np.maximum(descent - b, 0.1))[..., None]
        visible = (descent > _GRAZING * 1.01) & (b < 0)
        seen = position[visible]
        parallax = -ray[..., :2] / descent[..., None]
        return Rays(self._enlarge(position), self._enlarge(parallax), self._enlarge(visible), seen.min(0), seen.max(0))

    def _enlarge(self, field: np.ndarray) -> np.ndarray:
        # One extrapolated ring keeps the resize from flattening the picture's border.
        ring = [(1, 1), (1, 1), (0, 0)][: field.ndim]
        field = np.pad(field.astype("f4"), ring, "reflect", reflect_type="odd")
        step = _RAY_GRID / self.size
        shift = step / 2 + 0.5
        matrix = np.array([[step, 0, shift], [0, step, shift]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(field, matrix, (self.size, self.size), flags=flags)
