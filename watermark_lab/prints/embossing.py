"""Raising bumps on parts, and making tags and the paper's plate."""

from __future__ import annotations

import manifold3d
import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.errors import InputError
from watermark_lab.prints import code, paper_layout
from watermark_lab.prints.meshes import Parts, joined
from watermark_lab.prints.placement import Placer, Site, cast_rays, project

PITCH = 2.0  # mm; leaves a 0.4 mm nozzle room for a full loop in each bump, and a gap between them
PLATE_PITCH = 3.0
PITCH_RANGE = (0.8, 20.0)
_THICKNESS = 2.0  # of tags and plates, mm
# (radius, height) in pitches. It starts below the surface, and its top is flat because a slicer
# drops a tip that is narrower than the nozzle.
_BUMP = np.array([[0, -0.1], [0.33, -0.1], [0.33, 0.12], [0.29, 0.27], [0.2, 0.38], [0, 0.38]])
_DOT_RADIUS, _DOT_SPACING, _DOT_HEIGHT = 0.4, 1.1, 0.25  # pitches


def tag(size: int, pitch: float) -> Parts:
    """A blank square that lies on the bed, with room for `size` cells each way."""
    side = (size + 2) * pitch
    return {"tag": trimesh.creation.box(bounds=np.array([[0, 0, 0], [side, side, _THICKNESS]]))}


def mark(parts: Parts, bits: np.ndarray, pitch: float, at: np.ndarray | None = None) -> tuple[Parts, Site]:
    """The parts with a bump for each set bit, and where the bumps went."""
    whole = joined(parts.values())
    placer = Placer(whole, at)
    site = _room(placer, len(bits), pitch)
    if site is None:
        raise InputError(_no_room(placer, len(bits), pitch, anywhere=at is None))
    face = cast_rays(whole, site.centre[None], site.normal)[0][0]
    name = list(parts)[np.searchsorted(np.cumsum([len(part.faces) for part in parts.values()]), face, "right")]
    points, normals = project(whole, site, paper_layout.bump_offsets(bits) * pitch)
    return {**parts, name: _with_bumps(parts[name], points, normals, pitch)}, site


def paper_plate(bits: np.ndarray, pitch: float) -> tuple[Parts, Site]:
    """The plate and its landmarks, which go right through it: both stand on the bed, so no slicer moves one."""
    blank = tag(len(bits) + 5, pitch)["tag"]
    reach = (len(bits) - 1) / 2 + paper_layout.LANDMARK_MARGIN
    centres = np.vstack(paper_layout.landmark_dots(reach, _DOT_SPACING)) * [pitch, -pitch] + blank.centroid[:2]
    top = _THICKNESS + _DOT_HEIGHT * pitch
    dots = joined(
        [trimesh.creation.cylinder(_DOT_RADIUS * pitch, segment=[[x, y, 0], [x, y, top]]) for x, y in centres]
    )
    marked, site = mark({"plate": blank}, bits, pitch, np.array([*blank.centroid[:2], _THICKNESS]))
    return {"plate": _as_mesh(_as_solid(marked["plate"]) - _as_solid(dots)), "landmarks": dots}, site


def _room(placer: Placer, size: int, pitch: float) -> Site | None:
    """The face must reach one pitch beyond the outer bumps' centres."""
    return placer.find((size + 1) * pitch, pitch / 3)


def _no_room(placer: Placer, size: int, pitch: float, anywhere: bool) -> str:
    """What would fit instead."""
    options = []
    smaller = (other for other in reversed(code.CAPACITIES) if other < size)
    if shorter := next((other for other in smaller if _room(placer, other, pitch)), None):
        options.append(f"a text of up to {code.CAPACITIES[shorter]} bytes would fit")
    pitches = np.unique(np.geomspace(PITCH_RANGE[0], pitch, 8).round(1))[-2::-1]
    if finer := next((other for other in pitches if _room(placer, size, other)), None):
        caveat = " (too fine for a 0.4 mm nozzle)" if finer < 0.8 * PITCH else ""
        options.append(f"this text would fit with --pitch {finer:g}{caveat}")
    if not options and _room(placer, min(code.CAPACITIES), PITCH_RANGE[0]):
        least = min(code.CAPACITIES.values())
        options.append(f"up to {least} bytes would fit with --pitch {PITCH_RANGE[0]:g}, on a resin printer")
    options.append("leave out the mesh to make a separate tag" if anywhere else "leave out --at to search the part")
    side = f"{(size + 1) * pitch:g}"
    place = "off the bed" if anywhere else "around --at"
    return f"no room: the code needs a smooth, open {side} × {side} mm {place}; " + ", or ".join(options)


def _with_bumps(part: Trimesh, points: np.ndarray, normals: np.ndarray, pitch: float) -> Trimesh:
    if not len(points):
        return part
    if not part.is_volume:
        # A boolean needs a closed solid. Slicers unite shells that overlap, and the part stays as it was.
        return joined([part, _bumps(points, normals, pitch, 0)])
    # An edge that grazes a bump's corner leaves vertices so close that a file's rounding merges
    # them. Turning the bumps a little avoids that.
    for twist in (0.1, 0.23, 0.37, 0.47):
        united = _as_mesh(_as_solid(part) + _as_solid(_bumps(points, normals, pitch, twist)))
        if Trimesh(united.vertices.astype("f4"), united.faces).is_watertight:
            break
    return united


def _bumps(points: np.ndarray, normals: np.ndarray, pitch: float, twist: float) -> Trimesh:
    bump = trimesh.creation.revolve(_BUMP * pitch, sections=12)
    bump.apply_transform(trimesh.transformations.rotation_matrix(twist, [0, 0, 1]))
    turns = np.array([trimesh.geometry.align_vectors([0, 0, 1], normal)[:3, :3] for normal in normals])
    vertices = bump.vertices @ turns.transpose(0, 2, 1) + points[:, None]
    faces = bump.faces + len(bump.vertices) * np.arange(len(points))[:, None, None]
    return Trimesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), process=False)


def _as_solid(mesh: Trimesh) -> manifold3d.Manifold:
    # In double precision, which trimesh's own booleans give up.
    return manifold3d.Manifold(manifold3d.Mesh64(np.array(mesh.vertices), np.array(mesh.faces, np.uint64)))


def _as_mesh(solid: manifold3d.Manifold) -> Trimesh:
    mesh = solid.to_mesh64()
    return Trimesh(np.array(mesh.vert_properties), np.array(mesh.tri_verts), process=False)
