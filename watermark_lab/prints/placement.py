"""Finding room for a square of bumps on a mesh.

The square is projected along one direction, so that it looks regular from the front even where the
face is curved. Rays from outside the part test that the face is there, smooth and in plain view.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.errors import InputError
from watermark_lab.prints.assemblies import Assembly, assemblies, without_copies
from watermark_lab.prints.meshes import MeshError, Part

_STEEPEST = np.cos(np.radians(48))  # between the face and the direction of projection
_SHARPEST_CREASE = np.cos(np.radians(26))
_HIGHEST_STEP = 0.08  # mm
_LOWEST_FACING = -0.35  # a face that looks further down lies on the bed, or needs supports
_MIXED_COST = 0.2  # of lying across several parts, which may differ in colour; as much as 0.2 radians of lean
_CANDIDATES = 6000
_FINALISTS = 200
_AT_TOLERANCE = 5.0  # mm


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


def placers(parts: Sequence[Part], at: np.ndarray | None) -> list[Placer]:
    """One for each group of parts that is worth searching, in order; or one for the group nearest to `at`."""
    if not trimesh.ray.has_embree:
        raise InputError("embossing needs the package embreex, which has no build for Linux on ARM")
    groups = assemblies(parts)
    if at is None:
        return [Placer(group) for group in without_copies(groups)]
    gaps = np.array([np.linalg.norm(at - at.clip(*group.bounds)) for group in groups])
    near = [Placer(group, at) for group, gap in zip(groups, gaps, strict=True) if gap <= gaps.min() + _AT_TOLERANCE]
    return [min(near, key=lambda placer: placer.nearest[0])]


class Placer:
    """Searches a whole assembly, or only the point of it nearest to `at`. A code stays on one build item."""

    def __init__(self, assembly: Assembly, at: np.ndarray | None = None) -> None:
        self.assembly, self._at = assembly, at

    @cached_property
    def nearest(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The distance from `at` to the solids, and the point and normal there."""
        mesh = self.assembly.mesh
        feet = trimesh.triangles.closest_point(mesh.triangles, np.full((len(mesh.faces), 3), self._at))
        usable = (mesh.area_faces > 0) & (self.assembly.items >= 0)
        distances = np.where(usable, np.linalg.norm(feet - self._at, axis=1), np.inf)
        normal = trimesh.unitize(mesh.face_normals[distances < np.nanmin(distances) + 1e-4].sum(0))
        return float(np.nanmin(distances)), feet[np.nanargmin(distances)], normal

    @cached_property
    def _sites(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres and axes that are tried."""
        centres, normals = _candidates(self.assembly.mesh) if self._at is None else self._chosen()
        return centres, _frames(normals, _dominant_direction(self.assembly.mesh))

    def _chosen(self) -> tuple[np.ndarray, np.ndarray]:
        distance, foot, normal = self.nearest
        corners = self.assembly.mesh.triangles[self.assembly.items >= 0].reshape(-1, 3)
        if distance > _AT_TOLERANCE:
            low, high = (",".join(f"{value:.4g}" for value in corner) for corner in (corners.min(0), corners.max(0)))
            raise MeshError(
                f"--at is {distance:.1f} mm from the surface; the nearest printed part spans {low} to {high}"
            )
        if normal[2] < -0.99 and foot[2] < corners[:, 2].min() + _HIGHEST_STEP:
            raise MeshError("--at is on the face that lies on the bed; choose another, or turn the part over")
        return foot[None], normal[None]

    def find(self, width: float, step: float) -> Site | None:
        """The best site for a square `width` mm wide, with no flaw that a probe every `step` mm meets."""
        if self._at is None and np.linalg.norm(np.ptp(self.assembly.bounds, axis=0)) < width * 2**0.5:
            return None
        mesh, (centres, axes) = self.assembly.mesh, self._sites
        alive = np.arange(len(centres))
        for probes in (2, 5):
            fits, cost = self._probe(alive, width, probes)
            alive, cost = alive[fits], cost[fits]
        # Flat before curved, tops before walls, and then the middle of the part.
        normals = axes[alive, 2]
        aside = np.linalg.norm(np.cross(centres[alive] - mesh.bounds.mean(0), normals), axis=1)
        alive = alive[np.argsort(cost - 0.4 * normals[:, 2] + 0.1 * aside / mesh.scale, kind="stable")]
        for group in np.array_split(alive, len(alive) // _FINALISTS + 1):
            for index in group[self._probe(group, width, 13)[0]]:
                if self._probe(index[None], width, int(width / step) + 1)[0][0]:
                    return Site(centres[index], axes[index])
        return None

    def _probe(self, sites: np.ndarray, width: float, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Whether count × count rays find a smooth face at each site, and its cost: mainly its largest lean."""
        if not len(sites):
            return np.zeros(0, bool), np.zeros(0)
        centres, axes = (each[sites] for each in self._sites)
        offsets = np.stack(np.meshgrid(*[np.linspace(-width / 2, width / 2, count)] * 2), -1)
        points = centres[:, None, None] + offsets @ axes[:, None, :2]
        faces, heights, normals = cast_rays(self.assembly.mesh, points, axes[:, None, None, 2])
        local = normals @ axes.transpose(0, 2, 1)[:, None]
        fits = ((faces >= 0) & (local[..., 2] > _STEEPEST) & (np.abs(heights) < width / 2)).all((1, 2))
        items = self.assembly.items[faces]
        fits &= ((items >= 0) & (items == items[:, :1, :1])).all((1, 2))
        if count % 2:  # the site itself must be what is seen, and not something in front of it
            fits &= np.abs(heights[:, count // 2, count // 2]) < _HIGHEST_STEP
        spacing = width / (count - 1)
        slopes = -local[..., :2] / np.maximum(local[..., 2:], _STEEPEST)
        for axis, slope in ((2, slopes[..., 0]), (1, slopes[..., 1])):
            bend = np.diff(slope, axis=axis)
            mean_slope = np.delete(slope, -1, axis) + bend / 2
            unexplained = np.abs(np.diff(heights, axis=axis) - mean_slope * spacing) - np.abs(bend) * spacing / 2
            # Between sparse probes a smooth face may rise and fall unseen.
            fits &= (unexplained < _HIGHEST_STEP + max(0, spacing - 4) / 10).all((1, 2))
            if count > 13:
                fits &= ((np.delete(local, 0, axis) * np.delete(local, -1, axis)).sum(-1) > _SHARPEST_CREASE).all(
                    (1, 2)
                )
        is_mixed = np.ptp(self.assembly.part_numbers[faces], axis=(1, 2)) > 0
        return fits, np.arccos(local[..., 2].min((1, 2)).clip(-1, 1)) + _MIXED_COST * is_mixed


def _candidates(mesh: Trimesh) -> tuple[np.ndarray, np.ndarray]:
    """Random points of the surface, and the middle of each side."""
    points, faces = trimesh.sample.sample_surface(mesh, _CANDIDATES, seed=0)[:2]
    sides = np.vstack([np.eye(3), -np.eye(3)])
    middles = np.tile(mesh.bounds.mean(0), (len(sides), 1))
    seen, heights, normals = cast_rays(mesh, middles, sides)
    # Among the facets of a curved side, the side's own direction is the tidiest.
    normals = np.where((normals * sides).sum(1, keepdims=True) > 0.98, sides, normals)
    points = np.vstack([(middles + sides * heights[:, None])[seen >= 0], points])
    normals = np.vstack([normals[seen >= 0], mesh.face_normals[faces]])
    printable = (normals[:, 2] > _LOWEST_FACING) & normals.any(1)
    return points[printable], normals[printable]


def _dominant_direction(mesh: Trimesh) -> np.ndarray:
    """The horizontal direction nearest to y along which most of the part's edges run."""
    x, y, _ = (mesh.triangles - np.roll(mesh.triangles, 1, 1)).reshape(-1, 3).T
    sharp = np.hypot(x, y) * np.repeat(np.abs(mesh.face_normals[:, 2]) < 0.9, 3)
    votes = np.bincount(np.round(np.degrees(np.arctan2(y, x))).astype(int) % 90, sharp, 90)
    # A round part has no such direction, and the axes will do.
    angle = np.radians((votes.argmax() + 45) % 90 - 45) if votes.max() > 0.2 * votes.sum() else 0.0
    return np.array([-np.sin(angle), np.cos(angle), 0])


def _frames(normals: np.ndarray, dominant: np.ndarray) -> np.ndarray:
    up = np.where(np.abs(normals[:, 2:]) > 0.95, dominant, [0, 0, 1])
    right = trimesh.unitize(np.cross(up, normals))
    return np.stack([right, np.cross(right, normals), normals], 1)
