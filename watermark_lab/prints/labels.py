"""A code's text in raised letters that people can read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh

from watermark_lab.prints.fitting import Fit
from watermark_lab.prints.meshes.export import joined
from watermark_lab.prints.placement import Footprint
from watermark_lab.prints.sites import INSIDE_COST, Site, Sites, cast_rays, project

CLEARANCE = 2.0  # pitches from the outer bumps' centres, so that a reader does not take letters for bumps
# In nozzles. At the smaller size, a stroke is still wider than a line of plastic.
_CAPITAL_HEIGHTS = (10.0, 7.5)
_RISE, _ROOT, _MARGIN = 1.5, 0.4, 2.5
# In capital heights, of DejaVu Sans Mono Bold.
_ADVANCE, _LINE = 0.826, 1.3
_TURNED_COST = 0.15


@dataclass(frozen=True)
class Lettering:
    """A line of so many characters. Lengths are millimetres."""

    length: int
    capital_height: float
    nozzle: float

    @property
    def footprint(self) -> Footprint:
        width, height = np.array([self.length * _ADVANCE, _LINE]) * self.capital_height
        return Footprint(width, height, _MARGIN * self.nozzle)


@dataclass(frozen=True)
class Label:
    site: Site
    lettering: Lettering

    def mesh(self, surface: Trimesh, text: str) -> Trimesh:
        """The letters as closed shells that follow the surface and reach a little into it."""
        from watermark_lab.prints.glyphs import glyph  # Matplotlib would slow every call without a label

        glyphs = [glyph(character) for character in text]
        flat = joined(glyphs)
        x, y, is_top = np.asarray(flat.vertices).T
        x = x + _ADVANCE * (np.repeat(np.arange(len(text)), [len(each.vertices) for each in glyphs]) - len(text) / 2)
        feet = project(surface, self.site, np.column_stack([x, 0.5 - y]) * self.lettering.capital_height)[0]
        rise = (is_top * (_RISE + _ROOT) - _ROOT) * self.lettering.nozzle
        return Trimesh(feet + rise[:, None] * self.site.normal, flat.faces, process=False)


def letterings(texts: Sequence[str], nozzle: float) -> list[Lettering]:
    """Those with room for each of the texts, the larger first."""
    return [Lettering(max(map(len, texts)), height * nozzle, nozzle) for height in _CAPITAL_HEIGHTS]


def place_label(code: Fit, choices: Sequence[Lettering]) -> Label | None:
    """Beside the code if there is room, or else on the nearest face of the same part that is as well seen."""
    if not choices:
        return None
    for sites_for in (lambda footprint: _beside(code, footprint), lambda _: code.placer.all_sites):
        for lettering in choices:
            sites = sites_for(lettering.footprint)
            turned = sites.turned()
            sites += Sites(turned.centres, turned.axes, turned.costs + _TURNED_COST)
            sites = _clear_of(code, code.placer.roughly_fitting(sites, lettering.footprint), lettering.footprint)
            if found := code.placer.best(sites, lettering.footprint, np.inf if code.is_inside else INSIDE_COST):
                return Label(found[0], lettering)
    return None


def _beside(code: Fit, label: Footprint) -> Sites:
    """On each of the code's sides, for a label that runs along it or away from it."""
    reach = ((np.array(code.shape[::-1]) - 1) / 2 + CLEARANCE) * code.pitch
    sides = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])
    offsets = np.vstack([sides * (reach + extent / 2) for extent in (label.height, label.width)])
    points, normals, faces = project(code.placer.assembly.mesh, code.site, offsets)
    near = (faces >= 0) & (np.linalg.norm(points - code.site.centre, axis=1) < 1.2 * np.abs(offsets).max(1))
    sites = Sites.at(code.placer.assembly.mesh, points, normals + ~near[:, None] * code.site.normal)
    return Sites(sites.centres, sites.axes, sites.costs + 0.02 * np.arange(len(sites)))[near]


def _clear_of(code: Fit, sites: Sites, label: Footprint) -> Sites:
    """Those where the label is on the code's part and keeps its distance."""
    if not len(sites):
        return sites
    assembly, (feet, _, code_faces) = code.placer.assembly, code.cells
    offsets = np.stack(np.meshgrid(np.arange(-label.width / 2, label.width / 2 + 1, 2), [-0.5, 0.5]), -1)
    points = sites.centres[:, None] + (offsets.reshape(-1, 2) * [1, label.height]) @ sites.axes[:, :2]
    faces, heights, _ = cast_rays(assembly.mesh, points, sites.axes[:, None, 2])
    distances = KDTree(feet).query(points + heights[..., None] * sites.axes[:, None, 2])[0]
    on_part = assembly.part_numbers[faces] == np.bincount(assembly.part_numbers[code_faces]).argmax()
    return sites[(on_part & (distances > (CLEARANCE - 0.1) * code.pitch)).all(1)]
