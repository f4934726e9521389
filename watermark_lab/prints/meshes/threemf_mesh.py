"""A 3MF's <mesh> element: reading it, and patching it in place."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress

import numpy as np
from trimesh import Trimesh

from watermark_lab.prints.meshes import painting
from watermark_lab.prints.meshes.package import Element
from watermark_lab.prints.meshes.parts import Patch, barycentric, checked_mesh

_AXES, _CORNERS = ("x", "y", "z"), ("v1", "v2", "v3")


class MeshElement:
    def __init__(self, element: Element) -> None:
        self._element = element

    def read(self) -> Trimesh:
        return checked_mesh(self._table("vertices", _AXES, float), self._table("triangles", _CORNERS, int))

    def _table(self, tag: str, names: tuple[str, ...], kind: type) -> np.ndarray:
        rows = self._element.find(f"{{*}}{tag}")
        if rows is None:
            return np.zeros((0, 3), kind)
        columns = [rows.xpath(f"*/@{name}", smart_strings=False) for name in names]
        if any(len(column) != rows.xpath("count(*)") for column in columns):
            raise ValueError(f"one of the {tag} lacks one of {', '.join(names)}")
        return np.column_stack([np.array(column, kind) for column in columns])

    def _rows(self, tag: str, numbers: Iterable[int]) -> dict[int, Element]:
        """Some vertices or triangles by number. Holding all of a large mesh's would be slow."""
        numbers = sorted(set(numbers))
        is_wanted = np.bincount(np.array(numbers, int)).tolist()
        return dict(zip(numbers, compress(self._element.find(f"{{*}}{tag}").iterchildren("*"), is_wanted), strict=True))

    def can_split(self, faces: np.ndarray) -> bool:
        # Beam lattices and triangle sets refer to vertices and triangles by number.
        is_plain = len(self._element.findall("*")) == 2
        return is_plain and all(painting.can_split(each.attrib) for each in self._rows("triangles", faces).values())

    def patch(self, volume: Trimesh, patch: Patch, first_vertex: int, first_face: int) -> None:
        """Change a `volume` whose vertices and faces start at these numbers. Both stay in one run."""
        numbers = self._add_vertices(volume, patch, first_vertex)
        faces = numbers[patch.faces].tolist()
        end = first_face + len(volume.faces) - 1
        triangles = self._rows("triangles", [end, *(first_face + np.union1d(patch.parents, patch.removed))])
        # Shells go last, which leaves every triangle its number.
        last = None if len(patch.removed) else triangles[end]
        weights = barycentric(np.asarray(volume.triangles)[patch.parents], patch.feet)
        for parent, children in patch.children().items():
            triangle = triangles[first_face + parent]
            inherited = dict(triangle.attrib)
            for child, colours in zip(children, painting.colours_at(inherited, weights[children]), strict=True):
                corners = dict(zip(_CORNERS, map(str, faces[child]), strict=True))
                attributes = corners | colours if patch.on_bump[child] else inherited | corners
                _insert_after(triangle if last is None else last, attributes)
        for face in patch.removed:
            triangle = triangles[first_face + face]
            triangle.getparent().remove(triangle)

    def _add_vertices(self, volume: Trimesh, patch: Patch, first: int) -> np.ndarray:
        """The file's number for each of the patch's. New vertices first take the places of those under bumps."""
        count = len(volume.vertices)
        is_free = np.zeros(count + len(patch.vertices), bool)
        is_free[volume.faces[patch.removed]] = True
        is_free[np.delete(volume.faces, patch.removed, 0)] = is_free[patch.faces] = False
        free = np.flatnonzero(is_free)[: len(patch.vertices)]
        vertices = self._rows("vertices", first + np.append(free, count - 1))
        is_last = next(vertices[first + count - 1].itersiblings("*"), None) is None
        added = len(patch.vertices) - len(free)
        points = [dict(zip(_AXES, map(repr, point), strict=True)) for point in patch.vertices.tolist()]
        for place, point in zip(free, points, strict=False):
            vertices[first + place].attrib.update(point)
        for point in reversed(points[len(free) :]):
            _insert_after(vertices[first + count - 1], point)
        if not is_last:
            for triangle in self._element.iterfind("{*}triangles/*"):
                for corner in _CORNERS:
                    if (number := int(triangle.get(corner))) >= first + count:
                        triangle.set(corner, str(number + added))
        return first + np.concatenate([np.arange(count), free, count + np.arange(added)])


def _insert_after(sibling: Element, attributes: dict[str, str]) -> None:
    element = sibling.makeelement(sibling.tag, attributes)
    sibling.addnext(element)
    element.tail = sibling.tail
