"""The characters of DejaVu Sans Mono Bold, which comes with Matplotlib, as solids."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import manifold3d
import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.path import Path as Outline
from trimesh import Trimesh

_POINTS = 100
_EM = 1.372  # capital heights


def lacks_glyphs(text: str) -> bool:
    return not text.strip() or not text.isprintable() or not all(_font().get_char_index(ord(each)) for each in text)


@cache
def glyph(character: str) -> Trimesh:
    """One high, with its origin on the baseline, in capital heights. Short edges let it follow a curved face."""
    font = _font()
    font.load_char(ord(character), LoadFlags.NO_HINTING)
    outlines = Outline(*font.get_path()).to_polygons()
    if character == "0":  # The dot inside would print as a blot.
        outlines = sorted(outlines, key=lambda outline: -np.ptp(outline))[:2]
    # TrueType's outlines run clockwise.
    section = manifold3d.CrossSection([np.asarray(outline)[:0:-1] * _EM / _POINTS for outline in outlines])
    solid = section.simplify(0.01).extrude(0.01).refine_to_length(0.5).to_mesh64()
    return Trimesh(np.array(solid.vert_properties) * [1, 1, 100], np.array(solid.tri_verts, int), process=False)


@cache
def _font() -> FT2Font:
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSansMono-Bold.ttf")))
    font.set_size(_POINTS, 72)
    return font
