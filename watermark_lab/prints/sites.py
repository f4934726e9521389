"""The places on a mesh that are worth trying for a code, and what each is like in use."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import trimesh
from trimesh import Trimesh

# Costs are on the scale of a face's lean, in radians.
INSIDE_COST = 3.0  # more than all others together
_WALL_COST = 0.4  # on a wall, a bump is an overhang among the layer lines
_LOWEST_FACING = -0.35  # a face that looks further down lies on the bed, or needs supports
_RANDOM_POINTS = 6000
_PLANES = 24
_ASPECTS = (1, 1.7, 1 / 1.7, 3, 1 / 3)  # about those of the codes
_PLAN_PIXELS = 256
_RIM_MM = 1.5  # anything lower is an ornament


@dataclass(frozen=True)
class Site:
    """A point on the surface. The rows of `axes` are right, down and outwards, as seen from outside."""

    centre: np.ndarray
    axes: np.ndarray

    @property
    def normal(self) -> np.ndarray:
        return self.axes[2]


def cast_rays(mesh: Trimesh, points: np.ndarray, outwards: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Look at points from far outside: the face seen first (or -1), its height over the point, and its normal."""
    outwards = np.broadcast_to(outwards, points.shape)
    faces = mesh.ray.intersects_first((points + outwards * 2 * mesh.scale).reshape(-1, 3), -outwards.reshape(-1, 3))
    faces = faces.reshape(points.shape[:-1])
    normals = mesh.face_normals[faces]
    facing = (normals * outwards).sum(-1)
    rise = ((mesh.triangles[faces, 0] - points) * normals).sum(-1)
    heights = np.divide(rise, facing, out=np.zeros_like(rise), where=np.abs(facing) > 1e-6)
    return faces, heights, normals * np.sign(facing)[..., None]  # a wrongly wound face still counts


def project(mesh: Trimesh, site: Site, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The surface's points, normals and faces under (right, down) offsets from a site."""
    points = site.centre + offsets @ site.axes[:2]
    faces, heights, normals = cast_rays(mesh, points, site.normal)
    return points + heights[:, None] * site.normal, normals, faces


@dataclass(frozen=True)
class Sites:
    """Many sites, each with the cost of putting a code there."""

    centres: np.ndarray
    axes: np.ndarray
    costs: np.ndarray

    @classmethod
    def at(cls, mesh: Trimesh, points: np.ndarray, normals: np.ndarray) -> Sites:
        """Upright on walls, and along the part's edges on top."""
        return cls(points, _frames(normals, _dominant_direction(mesh)), _WALL_COST * (1 - normals[:, 2]))

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: np.ndarray) -> Sites:
        return Sites(self.centres[chosen], self.axes[chosen], self.costs[chosen])

    def __add__(self, other: Sites) -> Sites:
        return Sites(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))

    def turned(self) -> Sites:
        """By a quarter, so that a row runs upwards."""
        return Sites(self.centres, self.axes[:, [1, 0, 2]] * [[-1], [1], [1]], self.costs)


def candidates(mesh: Trimesh) -> Sites:
    """The middle of each side, the roomiest spots of the flat faces, and random points."""
    points, faces = trimesh.sample.sample_surface(mesh, _RANDOM_POINTS, seed=0)[:2]
    groups = [_middles(mesh), *_roomiest(mesh), (points, mesh.face_normals[faces])]
    points, normals = (np.vstack(each) for each in zip(*groups, strict=True))
    printable = (normals[:, 2] > _LOWEST_FACING) & normals.any(1)
    sites = Sites.at(mesh, points[printable], normals[printable])
    return Sites(sites.centres, sites.axes, sites.costs + INSIDE_COST * _is_inside(mesh, sites))


def _middles(mesh: Trimesh) -> tuple[np.ndarray, np.ndarray]:
    sides = np.vstack([np.eye(3), -np.eye(3)])
    middles = np.tile(mesh.bounds.mean(0), (len(sides), 1))
    seen, heights, normals = cast_rays(mesh, middles, sides)
    # Among the facets of a curved side, the side's own direction is the tidiest.
    normals = np.where((normals * sides).sum(1, keepdims=True) > 0.98, sides, normals)
    return (middles + sides * heights[:, None])[seen >= 0], normals[seen >= 0]


def _roomiest(mesh: Trimesh) -> list[tuple[np.ndarray, np.ndarray]]:
    """The centres of the largest rectangles in each large plane. A tight fit leaves random points no chance."""
    normals = mesh.face_normals
    offsets = (normals * (mesh.triangles[:, 0] - mesh.bounds.mean(0))).sum(1)
    firsts, planes = trimesh.grouping.unique_rows(np.column_stack([normals * 10, offsets]), digits=1)
    areas = np.bincount(planes, mesh.area_faces) * (normals[firsts, 2] > _LOWEST_FACING)
    largest = [plane for plane in np.argsort(-areas, kind="stable")[:_PLANES] if areas[plane] > 50]
    found = []
    for plane, axes in zip(largest, _frames(normals[firsts[largest]], _dominant_direction(mesh)), strict=True):
        corners = mesh.triangles[planes == plane] @ axes.T
        centres = [[*_pole(corners[..., :2], aspect), corners[..., 2].mean()] for aspect in _ASPECTS]
        found.append((centres @ axes, np.tile(axes[2], (len(centres), 1))))
    return found


def _pole(triangles: np.ndarray, aspect: float) -> np.ndarray:
    """The centre of the largest rectangle, `aspect` times as wide as high, that the triangles cover."""
    low, high = triangles.min((0, 1)), triangles.max((0, 1))
    scale = np.array([1, aspect]) * _PLAN_PIXELS / ((high - low) * [1, aspect]).max()
    # The middle of the bounds falls on a pixel, so that a symmetric face gives its exact centre.
    middle = np.ceil((high - low) * scale / 2).astype(int) + 1
    plan = np.zeros(2 * middle[::-1] + 1, np.uint8)
    cv2.fillPoly(plan, list(((triangles - (low + high) / 2) * scale + middle).round().astype(np.int32)), (1,))
    room = cv2.distanceTransform(plan, cv2.DIST_C, 3)
    best = np.argwhere(room == room.max())[:, ::-1] - middle
    return (low + high) / 2 + best[np.linalg.norm(best - best.mean(0), axis=1).argmin()] / scale


def _is_inside(mesh: Trimesh, sites: Sites) -> np.ndarray:
    """Whether walls stand on most sides of each site, as they do in a lid, a box or a cover."""
    angles = np.arange(8) * np.pi / 4
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ sites.axes[:, :2]
    starts = np.repeat(sites.centres + _RIM_MM * sites.axes[:, 2], len(angles), 0)
    return (mesh.ray.intersects_first(starts, directions.reshape(-1, 3)) >= 0).reshape(-1, len(angles)).sum(1) >= 6


def _dominant_direction(mesh: Trimesh) -> np.ndarray:
    """The horizontal direction nearest to y along which most of the part's walls run."""
    x, y, _ = mesh.face_normals.T
    angles = (np.degrees(np.arctan2(y, x)) + 45) % 90 - 45
    degrees, weights = np.round(angles + 45).astype(int), mesh.area_faces * np.hypot(x, y)
    votes = np.bincount(degrees, weights)
    # A round part has no such direction, and the axes will do.
    is_angular = votes.max() > max(0.2 * votes.sum(), 1e-6 * mesh.area)
    angle = np.radians(np.average(angles, weights=weights * (degrees == votes.argmax()))) if is_angular else 0.0
    return np.array([-np.sin(angle), np.cos(angle), 0])


def _frames(normals: np.ndarray, dominant: np.ndarray) -> np.ndarray:
    up = np.where(np.abs(normals[:, 2:]) > 0.95, dominant, [0, 0, 1])
    right = trimesh.unitize(np.cross(up, normals))
    return np.stack([right, np.cross(right, normals), normals], 1)
