"""Wavefront OBJ files, edited line by line so that names, groups, materials and comments stay."""

from __future__ import annotations

import codecs
import re
from bisect import bisect
from collections import defaultdict
from pathlib import Path

import manifold3d
import numpy as np
import trimesh

from watermark_lab.prints.meshes.obj_materials import material_files
from watermark_lab.prints.meshes.parts import MeshError, MeshFile, Part, Patch, barycentric, checked_mesh

_TABLES = (b"v", b"vt", b"vn")  # in the order of a corner's indices
Corner = list[int]  # an index into each table, from 1; 0 where there is none


class ObjFile(MeshFile):
    def __init__(self, path: Path, scale: float | None) -> None:
        content = re.sub(rb"\\\r?\n", b" ", path.read_bytes().removeprefix(codecs.BOM_UTF8))
        self._folder, self._lines = path.parent, content.splitlines()
        self._newline = b"\r\n" if b"\r\n" in content else b"\n"
        self._numbers: dict[bytes, list[int]] = defaultdict(list)  # of the lines that each keyword starts
        for number, line in enumerate(self._lines):
            self._numbers[(line.partition(b"#")[0].split(None, 1) or [b""])[0]].append(number)
        if self._numbers[b"surf"] or self._numbers[b"curv"]:
            raise MeshError("holds free-form curves or surfaces; export it as polygons")
        coordinates = [word for number in self._numbers[b"v"] for word in self._words(number)[1:4]]
        points = np.array(coordinates, float).reshape(len(self._numbers[b"v"]), 3) * (scale or 1)
        if scale not in (None, 1):
            for number, point in zip(self._numbers[b"v"], points.tolist(), strict=True):
                self._lines[number] = b" ".join([b"v %r %r %r" % tuple(point), *self._words(number)[4:]])
        polygon_ids, self._slots, faces = _triangulate(points, *self._polygons())
        self._face_lines = np.array(self._numbers[b"f"], int)[polygon_ids]
        self.parts = [Part(path.stem, checked_mesh(points, faces))]

    def patched(self, part: Part, patch: Patch) -> bytes:
        try:
            lines = self._patched_lines(part, patch)
        except (ValueError, IndexError) as error:
            raise MeshError(f"has a faulty texture coordinate, normal or colour ({error})") from error
        return self._newline.join([*lines, b""])

    def extras(self) -> list[str]:
        held = {
            "object names": self._numbers[b"o"] or self._numbers[b"g"],
            "materials and textures": self._numbers[b"usemtl"],
            "colours": len(self._words(self._numbers[b"v"][0])) >= 7,
            "comments": any(self._lines[number].strip() for number in self._numbers[b""]),
        }
        return [name for name, is_held in held.items() if is_held]

    def linked_files(self) -> list[Path]:
        return material_files(self._folder, [self._lines[number] for number in self._numbers[b"mtllib"]])

    def _polygons(self) -> tuple[np.ndarray, np.ndarray]:
        """Every face's vertices in one row, from 0, and how many each face has."""
        text = re.sub(rb"/\S*|#.*", b"", b"\n".join(self._lines[number] for number in self._numbers[b"f"]))
        words = np.array(text.replace(b"f", b"0").split(), int)  # No index is 0, so that marks where a face starts.
        starts = np.flatnonzero(words == 0)
        if len(starts) != len(self._numbers[b"f"]):
            raise ValueError("a face uses vertex 0, and they count from 1")
        indices, sizes = words[words != 0], np.diff([*starts, len(words)]) - 1
        counts = np.repeat(np.searchsorted(self._numbers[b"v"], self._numbers[b"f"]), sizes)
        return np.where(indices > 0, indices - 1, counts + indices), sizes

    def _words(self, number: int) -> list[bytes]:
        return self._lines[number].partition(b"#")[0].split() or [b""]

    def _corners(self, number: int) -> list[Corner]:
        """Those of a face or line. A negative index counts back from its own line."""
        counts = [bisect(self._numbers[table], number) for table in _TABLES]
        written = ([int(index or 0) for index in (word + b"//").split(b"/")[:3]] for word in self._words(number)[1:])
        return [[i + count + 1 if i < 0 else i for i, count in zip(each, counts, strict=True)] for each in written]

    def _triangle(self, face: int) -> list[Corner]:
        corners = self._corners(int(self._face_lines[face]))
        return [corners[slot] for slot in self._slots[face]]

    def _patched_lines(self, part: Part, patch: Patch) -> list[bytes]:
        edited = self._face_lines[np.union1d(patch.removed, patch.parents)]
        # Some readers want a vertex before its use, so the new ones go before the first face that changes.
        first = int(edited.min())
        insertion = 1 + max((n for table in _TABLES for n in self._numbers[table] if n < first), default=first - 1)
        before = [bisect(self._numbers[table], insertion - 1) for table in _TABLES]
        added, attributes = self._new_entries(part, patch, before)

        def shifted(corners: list[Corner]) -> list[Corner]:
            return [[i + len(added[t]) * (i > before[t]) for t, i in enumerate(corner)] for corner in corners]

        lines = list(self._lines)
        is_last = before == [len(self._numbers[table]) for table in _TABLES]
        for keyword in (b"f", b"l", b"p"):
            for number in self._numbers[keyword]:
                counts_back = number >= insertion and b"-" in lines[number]
                if counts_back or not is_last:
                    corners = self._corners(number)
                    if counts_back or shifted(corners) != corners:
                        lines[number] = _statement(keyword, shifted(corners))

        # A polygon is written as triangles once any of them changes.
        triangles: dict[int, list[list[Corner]]] = {number: [] for number in edited.tolist()}
        for face in np.setdiff1d(np.flatnonzero(np.isin(self._face_lines, edited)), patch.removed, assume_unique=True):
            triangles[int(self._face_lines[face])].append(shifted(self._triangle(face)))
        old_count = len(part.mesh.vertices)
        old_numbers = np.arange(old_count) + len(added[0]) * (np.arange(old_count) >= before[0])
        numbers = 1 + np.concatenate([old_numbers, before[0] + np.arange(len(added[0]))])
        new_corners = np.dstack([numbers[patch.faces], attributes]).tolist()
        for number, corners in zip(self._face_lines[patch.parents].tolist(), new_corners, strict=True):
            triangles[number].append(corners)
        for number, group in triangles.items():
            lines[number] = self._newline.join(_statement(b"f", corners) for corners in group)
        lines[insertion:insertion] = [line for table in added for line in table]
        return lines

    def _new_entries(self, part: Part, patch: Patch, before: list[int]) -> tuple[list[list[bytes]], np.ndarray]:
        """Each table's new lines, and the texture and normal indices at the new faces' corners.

        Colours, texture coordinates and normals are interpolated over the parent, but a bump has its own normals.
        """
        points = np.asarray(part.patched(patch).mesh.triangles)[-len(patch.faces) :]
        weights = barycentric(np.repeat(part.mesh.triangles[patch.parents], 3, 0), points.reshape(-1, 3)).reshape(
            -1, 3, 3
        )
        normals = trimesh.unitize(trimesh.triangles.cross(points))
        colours = np.full(len(patch.vertices), b"", object)
        entries: list[dict[bytes, int]] = [{}, {}, {}]
        indices = np.zeros((len(patch.faces), 3, 2), int)
        for parent, children in patch.children().items():
            for table, column in enumerate(zip(*self._triangle(parent), strict=True)):
                if not all(column):
                    continue
                rows = [self._words(self._numbers[_TABLES[table]][index - 1])[1:] for index in column]
                if table == 0 and min(map(len, rows)) == 3:  # no colours
                    continue
                values = weights[children] @ np.array([row[: min(map(len, rows))] for row in rows], float)
                if table == 0:
                    new = patch.faces[children] - len(part.mesh.vertices)
                    colours[new[new >= 0]] = [_numbers(row[3:]) for row in values[new >= 0]]
                    continue
                if table == 2:
                    values = np.where(patch.on_bump[children, None, None], normals[children, None], values)
                    values = trimesh.unitize(values.reshape(-1, 3))
                lines = (_TABLES[table] + _numbers(row) for row in values.reshape(3 * len(children), -1))
                found = [entries[table].setdefault(line, before[table] + len(entries[table]) + 1) for line in lines]
                indices[children, :, table - 1] = np.reshape(found, (-1, 3))
        vertices = [b"v %r %r %r" % tuple(xyz) + rgb for xyz, rgb in zip(patch.vertices.tolist(), colours, strict=True)]
        return [vertices, list(entries[1]), list(entries[2])], indices


def _numbers(values: np.ndarray) -> bytes:
    return b"".join(b" %.6g" % value for value in values.tolist())


def _statement(keyword: bytes, corners: list[Corner]) -> bytes:
    written = b"".join([b" %d/%d/%d" % tuple(corner) for corner in corners])
    return keyword + written.replace(b"/0/0", b"").replace(b"/0/", b"//").replace(b"/0", b"")


def _triangulate(
    points: np.ndarray, indices: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each triangle: its polygon, which of that polygon's corners it has, and its vertices."""
    starts = np.cumsum(sizes) - sizes
    owners, slots, faces = [np.zeros(0, int)], [np.zeros((0, 3), int)], [np.zeros((0, 3), int)]
    for size in np.unique(sizes[sizes >= 3]):
        ids = np.flatnonzero(sizes == size)
        alike = indices[starts[ids, None] + np.arange(size)]
        fans = np.tile([[0, corner, corner + 1] for corner in range(1, size - 1)], (len(ids), 1, 1))
        if size > 3:  # A fan would span the notch of a concave polygon.
            corners = points[alike] - points[alike[:, :1]]
            normals = np.cross(corners, np.roll(corners, -1, axis=1)).sum(axis=1)
            edges = np.roll(corners, -1, axis=1) - corners
            turns = np.einsum("pck,pk->pc", np.cross(edges, np.roll(edges, -1, axis=1)), normals)
            for row in np.flatnonzero((turns < 0).any(axis=1)):
                flat = trimesh.transform_points(corners[row], trimesh.geometry.align_vectors(normals[row], [0, 0, 1]))
                fans[row] = manifold3d.triangulate([flat[:, :2]])
        owners.append(np.repeat(ids, size - 2))
        slots.append(fans.reshape(-1, 3))
        faces.append(np.take_along_axis(alike[:, None], fans, 2).reshape(-1, 3))
    return np.concatenate(owners), np.vstack(slots), np.vstack(faces)
