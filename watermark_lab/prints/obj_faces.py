"""Splitting an OBJ's concave faces. trimesh makes a fan of every polygon, which would span a notch."""

import codecs
import re
from collections import defaultdict

import manifold3d
import numpy as np
import trimesh

_POLYGON = re.compile(rb"^[ \t]*f(?:[ \t]+\S+){4}", re.MULTILINE)


def with_convex_faces(content: bytes) -> bytes:
    content = re.sub(rb"\\\r?\n", b" ", content.removeprefix(codecs.BOM_UTF8))
    if not _POLYGON.search(content):
        return content
    lines = content.splitlines()
    vertices: list[list[float]] = []
    polygons: dict[int, dict[int, list[int]]] = defaultdict(dict)  # by their number of corners, then by line
    for number, line in enumerate(lines):
        kind, *words = line.partition(b"#")[0].split() or [b""]
        if kind == b"v":
            vertices.append([float(word) for word in words[:3]])
        elif kind == b"f" and len(words) > 3:
            indices = (int(word.partition(b"/")[0]) for word in words)
            polygons[len(words)][number] = [index - 1 if index > 0 else len(vertices) + index for index in indices]
    points = np.array(vertices)
    for alike in polygons.values():
        numbers, corners = list(alike), points[list(alike.values())]
        corners -= corners[:, :1]
        normals = np.cross(corners, np.roll(corners, -1, axis=1)).sum(axis=1)
        edges = np.roll(corners, -1, axis=1) - corners
        turns = np.einsum("pck,pk->pc", np.cross(edges, np.roll(edges, -1, axis=1)), normals)
        for row in np.flatnonzero((turns < 0).any(axis=1)):
            lines[numbers[row]] = _as_triangles(lines[numbers[row]], corners[row], normals[row])
    return b"\n".join(lines)


def _as_triangles(line: bytes, corners: np.ndarray, normal: np.ndarray) -> bytes:
    flat = trimesh.transform_points(corners, trimesh.geometry.align_vectors(normal, [0, 0, 1]))[:, :2]
    words = line.split()[1:]
    return b"\n".join(b"f %s %s %s" % tuple(words[i] for i in three) for three in manifold3d.triangulate([flat]))
