"""The bumps' shape, and joining them to a mesh as a patch that leaves its other faces alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.prints.meshes import Part, Patch
from watermark_lab.prints.meshes.export import joined
from watermark_lab.prints.meshes.parts import as_manifold, transformed

# (radius, height) in pitches. It starts below the surface, and its top is flat because a slicer
# drops a tip that is narrower than the nozzle.
_PROFILE = np.array([[0, -0.1], [0.33, -0.1], [0.33, 0.12], [0.29, 0.27], [0.2, 0.38], [0, 0.38]])
_DECIMALS = 6  # of a millimetre


@dataclass(frozen=True)
class Bumps:
    """Where bumps stand on the bed, and on which of a part's faces."""

    feet: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    pitch: float
    label: Trimesh | None = None  # it counts as one more bump, with the last of the feet and faces

    def mesh(self, twist: float = 0.0) -> Trimesh:
        """One closed shell for each bump, in order."""
        shape = _bump()
        across = trimesh.unitize(np.cross(self.normals, np.eye(3)[np.abs(self.normals).argmin(1)]))
        frames = np.stack([across, np.cross(self.normals, across), self.normals], 1)
        turn = trimesh.transformations.rotation_matrix(twist, [0, 0, 1])[:3, :3]
        vertices = np.asarray(shape.vertices) @ turn * self.pitch @ frames + self.feet[: len(frames), None]
        faces = np.asarray(shape.faces) + len(shape.vertices) * np.arange(len(frames))[:, None, None]
        shells = Trimesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), process=False)
        return shells if self.label is None else joined([shells, self.label])

    def numbers(self, shells: Trimesh) -> np.ndarray:
        """Which bump each face of `mesh()` belongs to."""
        return np.minimum(np.arange(len(shells.faces)) // len(_bump().faces), len(self.normals))


@cache
def _bump() -> Trimesh:
    return trimesh.creation.revolve(_PROFILE, sections=12)


def attach(part: Part, bumps: Bumps, can_split: Callable[[np.ndarray], bool] = lambda _: True) -> Patch:
    """The boolean union, if the part is a closed solid and the faces under the bumps may be cut.

    Otherwise the bumps are shells that overlap the part, which slicers unite.
    """
    if part.repaired.mesh.is_volume:
        # An edge that grazes a bump's corner leaves vertices so close that a file's rounding merges
        # them. Turning the bumps a little avoids that.
        for twist in (0.1, 0.23, 0.37, 0.47):
            patch = _union(part, bumps, twist)
            corners = np.vstack([part.mesh.vertices, patch.vertices])[np.unique(patch.faces)]
            if len(np.unique(corners.astype("f4"), axis=0)) == len(corners):
                break
        if can_split(patch.removed):
            return patch
    return _shells(part, bumps)


def _union(part: Part, bumps: Bumps, twist: float) -> Patch:
    solid, shells = part.repaired, transformed(bumps.mesh(twist), np.linalg.inv(part.transform))
    count = len(solid.mesh.faces)
    united = (solid.manifold + as_manifold(shells, count + bumps.numbers(shells))).to_mesh64()
    points, faces, origins = (
        np.array(united.vert_properties),
        np.array(united.tri_verts, int),
        np.array(united.face_id, int),
    )
    on_bump, origin = origins >= count, np.minimum(origins, count - 1)

    # The union numbers its vertices afresh. An old one lies exactly on a corner of a face that it came with.
    witness = np.zeros(len(points), int)
    witness[faces[~on_bump]] = origin[~on_bump, None]
    candidates = np.asarray(solid.mesh.faces)[witness]
    vertex, corner = np.nonzero((np.asarray(solid.mesh.vertices)[candidates] == points[:, None]).all(-1))
    numbers = np.full(len(points), -1)
    numbers[vertex] = solid.vertex_ids[candidates[vertex, corner]]
    is_new = numbers < 0
    numbers[is_new] = len(part.mesh.vertices) + np.arange(is_new.sum())

    parents = solid.face_ids[origin]
    before, after = np.asarray(part.mesh.triangles)[parents], points[faces]
    kept = ~on_bump & (before == after).all((1, 2))
    for turn in (1, 2):
        kept[~kept] = ~on_bump[~kept] & (before[~kept] == np.roll(after[~kept], turn, 1)).all((1, 2))
    bump = np.maximum(origins - count, 0)
    return Patch(
        removed=np.delete(np.arange(len(part.mesh.faces)), parents[kept]),
        vertices=_rounded(points[is_new], part),
        faces=numbers[faces[~kept]],
        parents=np.where(on_bump, bumps.faces[bump], parents)[~kept],
        on_bump=on_bump[~kept],
        feet=_local_feet(part, bumps)[bump[~kept]],
    )


def _shells(part: Part, bumps: Bumps) -> Patch:
    shells = transformed(bumps.mesh(), np.linalg.inv(part.transform))
    bump = bumps.numbers(shells)
    # A slicer turns an inside-out mesh as a whole, so its bumps must be inside out too.
    is_inside_out = np.linalg.det(part.mesh.triangles - part.mesh.centroid).sum() < -1e-6 * part.mesh.scale**3
    return Patch(
        removed=np.zeros(0, int),
        vertices=_rounded(shells.vertices, part),
        faces=len(part.mesh.vertices) + np.asarray(shells.faces)[:, :: -1 if is_inside_out else 1],
        parents=bumps.faces[bump],
        on_bump=np.ones(len(bump), bool),
        feet=_local_feet(part, bumps)[bump],
    )


def _local_feet(part: Part, bumps: Bumps) -> np.ndarray:
    return trimesh.transform_points(bumps.feet, np.linalg.inv(part.transform))


def _rounded(points: np.ndarray, part: Part) -> np.ndarray:
    return np.asarray(points).round(_DECIMALS + round(math.log10(part.scale))) + 0.0
