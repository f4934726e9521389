"""Finding room for a rectangle of bumps on a mesh.

The rectangle is projected along one direction, so that it looks regular from the front even where the
face is curved. Rays from outside the part test that the face is there, smooth and in plain view.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh

from watermark_lab.errors import InputError
from watermark_lab.prints.assemblies import Assembly, assemblies, without_copies
from watermark_lab.prints.meshes import MeshError, Part
from watermark_lab.prints.sites import Site, Sites, candidates, cast_rays

_STEEPEST = np.cos(np.radians(52))  # between the face and the direction of projection
_SHARPEST_CREASE = np.cos(np.radians(26))
_HIGHEST_STEP = 0.08  # mm
_MIXED_COST = 0.2  # of lying across several parts, which may differ in colour; as much as 0.2 radians of lean
_FINALISTS = 100
_AT_TOLERANCE = 5.0  # mm


@dataclass(frozen=True)
class Footprint:
    """A rectangle, and a margin with round corners around it, in millimetres."""

    width: float
    height: float
    margin: float

    @property
    def size(self) -> np.ndarray:
        return np.array([self.width, self.height]) + 2 * self.margin

    def offsets(self, columns: int, rows: int) -> np.ndarray:
        """A (rows, columns, 2) grid that reaches the outline."""
        grid = np.stack(np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows)), -1) * self.size / 2
        inner = grid.clip(self.margin - self.size / 2, self.size / 2 - self.margin)
        beyond = np.linalg.norm(grid - inner, axis=-1, keepdims=True)
        # A hair short, so that a face of exactly this size will do.
        return inner + (grid - inner) * (self.margin - 1e-3) / np.maximum(beyond, self.margin)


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
    def sites(self) -> Sites:
        """Those that are tried."""
        return self.all_sites if self._at is None else Sites.at(self.assembly.mesh, *self._chosen())

    @cached_property
    def all_sites(self) -> Sites:
        """Also those away from a point that the user chose."""
        return candidates(self.assembly.mesh)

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

    def could_hold(self, footprint: Footprint) -> bool:
        """By the bounds alone, which spares the small objects of a full bed a search."""
        reach = np.linalg.norm(np.ptp(self.assembly.bounds, axis=0))
        return self._at is not None or bool(reach > np.hypot(footprint.width, footprint.height))

    def roughly_fitting(self, sites: Sites, footprint: Footprint) -> Sites:
        """A quick first cut, by the corners alone."""
        return sites[self._probe(sites, footprint, 2, 2)[0]]

    def best(self, sites: Sites, footprint: Footprint, below: float = np.inf) -> tuple[Site, float] | None:
        """The best of the sites with no flaw under the footprint, and its cost, which is less than `below`."""
        sites = self.roughly_fitting(sites[sites.costs < below], footprint)
        fits, costs = self._probe(sites, footprint, 3, 3)
        sites, costs = sites[fits & (costs < below)], costs[fits & (costs < below)]
        mesh = self.assembly.mesh
        # Among equals, the middle of the part.
        aside = np.linalg.norm(np.cross(sites.centres - mesh.bounds.mean(0), sites.axes[:, 2]), axis=1)
        order = np.argsort(costs + 0.1 * aside / mesh.scale, kind="stable")
        fine = (footprint.size / footprint.margin * 3).astype(int) + 1
        for group in np.array_split(order, len(order) // _FINALISTS + 1):
            for count in (5, 13):
                group = group[self._probe(sites[group], footprint, count, count)[0]]
            for index in group:
                if self._probe(sites[index[None]], footprint, *fine)[0][0]:
                    return Site(sites.centres[index], sites.axes[index]), float(costs[index])
        return None

    def _probe(self, sites: Sites, footprint: Footprint, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Whether a grid of rays finds a smooth face at each site, and the cost there, with the largest lean."""
        if not len(sites):
            return np.zeros(0, bool), np.zeros(0)
        offsets = footprint.offsets(columns, rows)
        points = sites.centres[:, None, None] + offsets @ sites.axes[:, None, :2]
        faces, heights, normals = cast_rays(self.assembly.mesh, points, sites.axes[:, None, None, 2])
        local = normals @ sites.axes.transpose(0, 2, 1)[:, None]
        fits = ((faces >= 0) & (local[..., 2] > _STEEPEST) & (np.abs(heights) < footprint.size.max() / 2)).all((1, 2))
        items = self.assembly.items[faces]
        fits &= ((items >= 0) & (items == items[:, :1, :1])).all((1, 2))
        if rows % 2 and columns % 2:  # the site itself must be what is seen, and not something in front of it
            fits &= np.abs(heights[:, rows // 2, columns // 2]) < _HIGHEST_STEP
        slopes = -local[..., :2] / np.maximum(local[..., 2:], _STEEPEST)
        for axis in (1, 2):
            steps = np.diff(offsets[None], axis=axis)
            rise, bend = (
                (each * steps).sum(-1) for each in (np.delete(slopes, -1, axis), np.diff(slopes, axis=axis) / 2)
            )
            unexplained = np.abs(np.diff(heights, axis=axis) - rise - bend) - np.abs(bend)
            # Between sparse probes a smooth face may rise and fall unseen.
            fits &= (unexplained < _HIGHEST_STEP + max(0, np.abs(steps).max() - 4) / 10).all((1, 2))
            if max(rows, columns) > 13:
                creases = (np.delete(local, 0, axis) * np.delete(local, -1, axis)).sum(-1)
                fits &= (creases > _SHARPEST_CREASE).all((1, 2))
        is_mixed = np.ptp(self.assembly.part_numbers[faces], axis=(1, 2)) > 0
        # That of an arc through the probe, because the normals of facets would reward a lucky spot.
        leans = 2 * np.arctan2(np.abs(heights), np.linalg.norm(offsets, axis=-1).clip(1))
        return fits, sites.costs + leans.max((1, 2)) + _MIXED_COST * is_mixed
