"""What all mesh formats share: a placed mesh, a change to it, and a file that can take the change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import manifold3d
import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.errors import InputError

LARGEST_FILE_MB = 300

# Only a solid takes a code. A support is printed but thrown away, and a negative volume is cut out of its item.
Role = Literal["solid", "support", "negative"]


class MeshError(InputError):
    """The fault lies with the mesh, and not with the call."""


@dataclass(frozen=True, eq=False)
class Part:
    """One use of a mesh. `mesh` has the file's coordinates and numbering, and copies share it."""

    name: str
    mesh: Trimesh
    transform: np.ndarray = field(default_factory=lambda: np.eye(4))  # to millimetres on the bed
    item: int = 0  # the parts of one item move together in a slicer
    role: Role = "solid"

    @cached_property
    def bounds(self) -> np.ndarray:
        """A box on the bed that holds the part; not the tightest, if the part is turned."""
        corners = trimesh.transform_points(trimesh.bounds.corners(self.mesh.bounds), self.transform)
        return np.array([corners.min(0), corners.max(0)])

    @property
    def scale(self) -> float:
        """Millimetres per unit of the mesh, along the most stretched direction."""
        return float(np.linalg.norm(self.transform[:3, :3], 2))

    @cached_property
    def repaired(self) -> Repaired:
        vertices, faces = np.asarray(self.mesh.vertices), np.asarray(self.mesh.faces)
        vertex_ids, face_ids = np.arange(len(vertices)), np.arange(len(faces))
        is_soup = np.array_equal(faces.ravel(), vertex_ids)  # as in an STL, where no faces share a vertex
        # Welding a closed mesh could only join what merely touches.
        if is_soup or not self.mesh.is_watertight:
            vertex_ids, welded = trimesh.grouping.unique_rows(vertices * self.scale, digits=5)
            faces = welded[faces]
            face_ids = np.flatnonzero((faces != np.roll(faces, 1, 1)).all(1))
        mesh = Trimesh(vertices[vertex_ids], faces[face_ids], process=False)
        if mesh.is_watertight and not mesh.is_volume:
            mesh.fix_normals(multibody=False)
        return Repaired(mesh, vertex_ids, face_ids)

    def placed(self) -> Trimesh:
        """The repaired mesh, in millimetres on the bed."""
        return transformed(self.repaired.mesh, self.transform)

    def placed_with(self, patch: Patch) -> Trimesh:
        """As `patched(patch).placed()`, without repairing the whole mesh again."""
        solid = self.repaired
        kept = solid.vertex_ids[np.asarray(solid.mesh.faces)[~np.isin(solid.face_ids, patch.removed)]]
        mesh = Trimesh(np.vstack([self.mesh.vertices, patch.vertices]), np.vstack([kept, patch.faces]), process=False)
        mesh.remove_unreferenced_vertices()
        return transformed(mesh, self.transform)

    def patched(self, patch: Patch) -> Part:
        faces = np.vstack([np.delete(self.mesh.faces, patch.removed, 0), patch.faces])
        return replace(self, mesh=Trimesh(np.vstack([self.mesh.vertices, patch.vertices]), faces, process=False))


@dataclass(frozen=True)
class Repaired:
    """A mesh as a slicer sees it, welded and facing outwards, with the file's number of each vertex and face."""

    mesh: Trimesh
    vertex_ids: np.ndarray
    face_ids: np.ndarray

    @cached_property
    def manifold(self) -> manifold3d.Manifold:
        return as_manifold(self.mesh, np.arange(len(self.face_ids)))


@dataclass(frozen=True)
class Patch:
    """A change to a part's mesh. Each new face takes its colour and its place in the file from a parent face."""

    removed: np.ndarray  # faces that go
    vertices: np.ndarray  # new ones, numbered after the mesh's own
    faces: np.ndarray  # new ones
    parents: np.ndarray  # for each new face: the face that it was cut from, or that its bump stands on
    on_bump: np.ndarray  # for each new face
    feet: np.ndarray  # for each face on a bump: the point of the surface under the bump's centre

    def children(self) -> dict[int, list[int]]:
        """The new faces of each parent."""
        groups = defaultdict(list)
        for child, parent in enumerate(self.parents.tolist()):
            groups[parent].append(child)
        return dict(groups)


class MeshFile(ABC):
    """`parts` are those that shape the print: no modifiers, and nothing that is switched off."""

    parts: list[Part]

    @abstractmethod
    def patched(self, part: Part, patch: Patch) -> bytes:
        """The file's content with the change, in millimetres. It may use this object up."""

    def reopened(self) -> MeshFile:
        """The file as it was before `patched`, with its parts in the same order."""
        return self

    @abstractmethod
    def extras(self) -> list[str]:
        """What the file holds besides the parts' shapes, in a user's words."""

    def can_split(self, part: Part, faces: np.ndarray) -> bool:
        """Whether these faces can be cut into pieces without losing what the file says about them."""
        return True

    def linked_files(self) -> list[Path]:
        """The files that this one needs, relative to its folder."""
        return []


def checked_mesh(vertices: np.ndarray, faces: np.ndarray) -> Trimesh:
    if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise ValueError("a face uses a vertex that is not there")
    if not np.isfinite(vertices).all():
        raise ValueError("a coordinate is not a finite number")
    return Trimesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), process=False)


def transformed(mesh: Trimesh, matrix: np.ndarray) -> Trimesh:
    """A copy that still faces outwards where the matrix mirrors."""
    faces = mesh.faces[:, ::-1] if np.linalg.det(matrix) < 0 else mesh.faces
    return Trimesh(trimesh.transform_points(mesh.vertices, matrix), faces, process=False)


def as_manifold(mesh: Trimesh, face_ids: np.ndarray | None = None) -> manifold3d.Manifold:
    """In double precision, which trimesh's own booleans give up. Pieces of a face keep its id."""
    ids = None if face_ids is None else face_ids.astype(np.uint64)
    return manifold3d.Manifold(manifold3d.Mesh64(np.array(mesh.vertices), np.array(mesh.faces, np.uint64), face_id=ids))


def barycentric(triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The weights of each triangle's corners at the place on it that is nearest to a point."""
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = trimesh.triangles.points_to_barycentric(triangles, trimesh.triangles.closest_point(triangles, points))
    return np.nan_to_num(weights, nan=1 / 3, posinf=1 / 3, neginf=1 / 3)  # a triangle without area has none
