"""What a 3MF says about one triangle: its colour, and the paint of PrusaSlicer, Bambu Studio and OrcaSlicer.

Paint is a tree that splits the triangle at the middles of its sides. It is written as hexadecimal digits and read
from the right. A digit's low two bits count the split sides; its high two name a side, or a leaf's state.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

COLOUR_PAINT = ("paint_color", "mmu_segmentation")
OTHER_PAINT = ("paint_supports", "paint_seam", "paint_fuzzy_skin", "custom_supports", "custom_seam", "fuzzy_skin")
_CORNER_COLOURS = ("p1", "p2", "p3")
# By the number of split sides: each child's corners among a, b, c and the middles of ab, bc, ca.
_CHILDREN = {
    1: [[0, 1, 4], [4, 2, 0]],
    2: [[0, 3, 5], [3, 1, 5], [1, 2, 5]],
    3: [[0, 3, 5], [3, 1, 4], [4, 2, 5], [3, 4, 5]],
}


def can_split(triangle: Mapping[str, str]) -> bool:
    """Whether the attributes are true of any piece of the triangle, and the pieces would print as it does.

    A slicer carries colour paint some layers inwards, and would wall in the unpainted spot under each bump.
    """
    if any(name.endswith(COLOUR_PAINT) and paint not in ("", "0") for name, paint in triangle.items()):
        return False
    paints = (paint for name, paint in triangle.items() if name.endswith(OTHER_PAINT) and paint)
    colours = {triangle[name] for name in _CORNER_COLOURS if name in triangle}
    return len(colours) <= 1 and all(paint[-1] in "048Cc" for paint in paints)


def colours_at(triangle: Mapping[str, str], weights: np.ndarray) -> list[dict[str, str]]:
    """For each point in barycentric `weights`, the attributes that give a whole triangle the colour there."""
    found: list[dict[str, str]] = [{"pid": triangle["pid"]} if "pid" in triangle else {} for _ in weights]
    if "p1" in triangle:
        for attributes, corner in zip(found, weights.argmax(1), strict=True):
            nearest = triangle.get(_CORNER_COLOURS[corner], triangle["p1"])
            attributes.update({name: nearest for name in _CORNER_COLOURS if name in triangle})
    for name, paint in triangle.items():
        if name.endswith(COLOUR_PAINT) and paint:
            depths, states = np.full(len(weights), -np.inf), np.full(len(weights), "0", object)
            for corners, state in _leaves(paint):
                depth = (weights @ np.linalg.inv(corners)).min(1)  # negative outside the leaf
                states[depth > depths], depths = state, np.maximum(depths, depth)
            for attributes, state in zip(found, states, strict=True):
                attributes.update({name: state} if state != "0" else {})
    return found


def _leaves(paint: str) -> Iterator[tuple[np.ndarray, str]]:
    """Each leaf's corners in barycentric coordinates, and the paint of a triangle in its state."""
    digits, pending = list(paint.upper()), [np.eye(3)]
    while digits and pending:
        corners, state = pending.pop(), digits.pop()
        side, splits = divmod(int(state, 16), 4)
        if splits:
            corners = np.roll(corners, -side, 0)
            pending += list(np.vstack([corners, (corners + np.roll(corners, -1, 0)) / 2])[_CHILDREN[splits]])
            continue
        while digits and (state == "C" or state[0] == "F"):  # States from 3 on take further digits.
            state = digits.pop() + state
        yield corners, state
