"""Putting a code on a part, and making tags and the plate of Zhang et al. (2018)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.prints import code, paper_layout
from watermark_lab.prints.bumps import Bumps, as_manifold, attach
from watermark_lab.prints.meshes import MeshError, Part, Patch
from watermark_lab.prints.meshes.export import joined, placed
from watermark_lab.prints.placement import Placer, Site, placers, project

PITCH = 2.0  # mm; leaves a 0.4 mm nozzle room for a full loop in each bump, and a gap between them
PLATE_PITCH = 3.0
PITCH_RANGE = (0.8, 20.0)
_THICKNESS = 2.0  # of tags and plates, mm
_DOT_RADIUS, _DOT_SPACING, _DOT_HEIGHT = 0.4, 1.1, 0.25  # pitches


@dataclass(frozen=True)
class Marking:
    """A code on one part."""

    site: Site
    part: Part
    patch: Patch
    appearance: Trimesh  # of that part and those that touch it, with the bumps

    def applied_to(self, parts: Sequence[Part]) -> list[Part]:
        return [part.patched(self.patch) if part is self.part else part for part in parts]


def tag(size: int, pitch: float) -> Part:
    """A blank square that lies on the bed, with room for `size` cells each way."""
    side = (size + 2) * pitch
    return Part("tag", trimesh.creation.box(bounds=np.array([[0, 0, 0], [side, side, _THICKNESS]])))


def mark(
    parts: Sequence[Part],
    bits: np.ndarray,
    pitch: float,
    at: np.ndarray | None = None,
    can_split: Callable[[Part, np.ndarray], bool] = lambda *_: True,
) -> Marking:
    """Find room on one of the parts, and raise a bump there for each set bit."""
    searches = placers(parts, at)
    found = _room(searches, len(bits), pitch)
    if found is None:
        raise MeshError(_no_room(searches, len(bits), pitch, anywhere=at is None))
    placer, site = found
    feet, normals, faces = project(placer.assembly.mesh, site, paper_layout.bump_offsets(bits) * pitch)
    part, faces = placer.assembly.carrier(faces)
    bumps = Bumps(feet, normals, faces, pitch)
    printed = placed([each for each in placer.assembly.parts if each.role != "negative"])
    return Marking(site, part, attach(part, bumps, partial(can_split, part)), joined([*printed, bumps.mesh()]))


def paper_plate(bits: np.ndarray, pitch: float) -> tuple[list[Part], Site]:
    """The plate and its landmarks, which go right through it: both stand on the bed, so no slicer moves one."""
    plate = tag(len(bits) + 5, pitch)
    site = Site(np.array([*plate.mesh.centroid[:2], _THICKNESS]), np.diag([1.0, -1, 1]))
    reach = (len(bits) - 1) / 2 + paper_layout.LANDMARK_MARGIN
    centres = np.vstack(paper_layout.landmark_dots(reach, _DOT_SPACING)) * [pitch, -pitch] + site.centre[:2]
    top = _THICKNESS + _DOT_HEIGHT * pitch
    dots = joined(
        [trimesh.creation.cylinder(_DOT_RADIUS * pitch, segment=[[x, y, 0], [x, y, top]]) for x, y in centres]
    )
    if bits.any():
        (plate,) = mark([plate], bits, pitch, site.centre).applied_to([plate])
    holed = (as_manifold(plate.mesh) - as_manifold(dots)).to_mesh64()
    mesh = Trimesh(np.array(holed.vert_properties), np.array(holed.tri_verts), process=False)
    return [Part("plate", mesh), Part("landmarks", dots)], site


def _room(searches: Sequence[Placer], size: int, pitch: float) -> tuple[Placer, Site] | None:
    """The face must reach one pitch beyond the outer bumps' centres."""
    return next(((each, site) for each in searches if (site := each.find((size + 1) * pitch, pitch / 3))), None)


def _no_room(searches: Sequence[Placer], size: int, pitch: float, anywhere: bool) -> str:
    """What would fit instead."""
    options = []
    smaller = (other for other in reversed(code.CAPACITIES) if other < size)
    if shorter := next((other for other in smaller if _room(searches, other, pitch)), None):
        options.append(f"a text of up to {code.CAPACITIES[shorter]} bytes would fit")
    pitches = np.unique(np.geomspace(PITCH_RANGE[0], pitch, 8).round(1))[-2::-1]
    if finer := next((other for other in pitches if _room(searches, size, other)), None):
        caveat = " (too fine for a 0.4 mm nozzle)" if finer < 0.8 * PITCH else ""
        options.append(f"this text would fit with --pitch {finer:g}{caveat}")
    if not options and _room(searches, min(code.CAPACITIES), PITCH_RANGE[0]):
        least = min(code.CAPACITIES.values())
        options.append(f"up to {least} bytes would fit with --pitch {PITCH_RANGE[0]:g}, on a resin printer")
    options.append("leave out the mesh to make a separate tag" if anywhere else "leave out --at to search the part")
    side = f"{(size + 1) * pitch:g}"
    place = "off the bed" if anywhere else "around --at"
    return f"no room: the code needs a smooth, open {side} × {side} mm {place}; " + ", or ".join(options)
