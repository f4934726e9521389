"""Putting codes on a part, and making tags and the plate of Zhang et al. (2018)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.prints import paper_layout
from watermark_lab.prints.bumps import Bumps, attach
from watermark_lab.prints.fitting import Fit, fit
from watermark_lab.prints.labels import CLEARANCE, Label, Lettering, place_label
from watermark_lab.prints.meshes import Part
from watermark_lab.prints.meshes.export import joined, placed
from watermark_lab.prints.meshes.parts import as_manifold
from watermark_lab.prints.sites import Site, project
from watermark_lab.prints.small_code import Shape

PLATE_PITCH = 3.0
_THICKNESS = 2.0  # of tags and plates, mm
_DOT_RADIUS, _DOT_SPACING, _DOT_HEIGHT = 0.4, 1.1, 0.25  # pitches


class Marker:
    """Raises any number of codes on the place that was found for them."""

    def __init__(self, place: Fit, label: Label | None = None) -> None:
        self.fit, self.label, self._assembly = place, label, place.placer.assembly
        self._feet, self._normals, faces = place.cells
        if label is not None:
            foot, _, face = project(self._assembly.mesh, label.site, np.zeros((1, 2)))
            self._feet, faces = np.vstack([self._feet, foot]), np.append(faces, face)
        self.part, self._faces = self._assembly.carrier(faces)

    @classmethod
    def on(
        cls,
        parts: Sequence[Part],
        shapes: Sequence[Shape],
        pitches: Sequence[float],
        at: np.ndarray | None = None,
        letterings: Sequence[Lettering] = (),
    ) -> Marker:
        """At the best place on the parts, with a label in the first of the letterings that has room."""
        place = fit(parts, shapes, pitches, at)
        label = place_label(place, letterings)
        if letterings and label is None and at is None:
            shifted = place.with_room_below(letterings[-1].footprint, CLEARANCE, shapes, pitches)
            if shifted and (label := place_label(shifted, letterings)):
                place = shifted
        return cls(place, label)

    def bumps(self, bits: np.ndarray, text: str = "") -> Bumps:
        """One for each set bit, and `text` as the label, if there is one."""
        raised = np.flatnonzero(bits)
        letters = None if self.label is None else self.label.mesh(self._assembly.mesh, text)
        feet = raised if letters is None else np.append(raised, bits.size)
        return Bumps(self._feet[feet], self._normals[raised], self._faces[feet], self.fit.pitch, letters)

    def appearance(self, bumps: Bumps) -> Trimesh:
        """The part and those that touch it, with the bumps."""
        return joined([*placed([each for each in self._assembly.parts if each.role != "negative"]), bumps.mesh()])


def tag(shape: Shape, pitch: float, lettering: Lettering | None = None) -> tuple[Part, np.ndarray]:
    """A blank that lies on the bed, and the centre of its code. A label has room below the code."""
    side = (shape[0] + 2) * pitch
    label = np.zeros(2) if lettering is None else lettering.footprint.size + pitch
    width = max(side, label[0])
    return _slab(width, side + label[1]), np.array([width / 2, side / 2 + label[1], _THICKNESS])


def paper_plate(bits: np.ndarray, pitch: float) -> tuple[list[Part], Site]:
    """The plate and its landmarks, which go right through it: both stand on the bed, so no slicer moves one."""
    plate = _slab(*[(len(bits) + 7) * pitch] * 2)
    site = Site(np.array([*plate.mesh.centroid[:2], _THICKNESS]), np.diag([1.0, -1, 1]))
    reach = (len(bits) - 1) / 2 + paper_layout.LANDMARK_MARGIN
    centres = np.vstack(paper_layout.landmark_dots(reach, _DOT_SPACING)) * [pitch, -pitch] + site.centre[:2]
    top = _THICKNESS + _DOT_HEIGHT * pitch
    dots = joined(
        [trimesh.creation.cylinder(_DOT_RADIUS * pitch, segment=[[x, y, 0], [x, y, top]]) for x, y in centres]
    )
    if bits.any():
        marker = Marker(fit([plate], [bits.shape], [pitch], site.centre))
        plate = plate.patched(attach(plate, marker.bumps(bits)))
    holed = (as_manifold(plate.mesh) - as_manifold(dots)).to_mesh64()
    mesh = Trimesh(np.array(holed.vert_properties), np.array(holed.tri_verts), process=False)
    return [Part("plate", mesh), Part("landmarks", dots)], site


def _slab(width: float, height: float) -> Part:
    return Part("tag", trimesh.creation.box(bounds=np.array([[0, 0, 0], [width, height, _THICKNESS]])))
