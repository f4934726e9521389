"""STL files. A binary one keeps its header and its faces' colours, and a text one its named solids."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import trimesh

from watermark_lab.prints.meshes.parts import MeshError, MeshFile, Part, Patch, checked_mesh

_HEADER = 80
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_FACET = re.compile(
    rb"facet(?:\s+normal(?:\s+\S+){0,3}?)?\s+outer\s+loop"
    + rb"\s+vertex(\s+\S+\s+\S+\s+\S+)" * 3
    + rb"\s+endloop\s+endfacet",
    re.IGNORECASE,
)
_FACET_TEXT = b"facet normal %.6g %.6g %.6g\n  outer loop\n" + b"   vertex %r %r %r\n" * 3 + b"  endloop\n endfacet"


class StlFile(MeshFile):
    def __init__(self, path: Path, scale: float | None) -> None:
        self._content, self._is_scaled = path.read_bytes(), scale not in (None, 1)
        self._records = _binary_records(self._content)
        self._spans: list[tuple[int, int]] = []
        corners = self._read_text() if self._records is None else self._records["corners"].astype(float)
        vertices = corners.reshape(-1, 3) * (scale or 1)
        self.parts = [Part(path.stem, checked_mesh(vertices, np.arange(len(vertices))))]

    def patched(self, part: Part, patch: Patch) -> bytes:
        kept = np.delete(np.arange(len(part.mesh.faces)), patch.removed)
        sources = np.concatenate([kept, patch.parents])
        order = np.argsort(sources, kind="stable")
        corners, is_new = np.asarray(part.patched(patch).mesh.triangles)[order], order >= len(kept)
        if self._records is None:
            return self._as_text(sources[order], corners, is_new | self._is_scaled)
        records = self._records[sources[order]]
        records["corners"], records["normal"][is_new] = corners, _normals(corners[is_new])
        return self._content[:_HEADER] + len(records).to_bytes(4, "little") + records.tobytes()

    def extras(self) -> list[str]:
        held = {
            "colours": self._records is not None and self._records["colour"].any(),
            "names of solids": self._records is None and self._content.lower().count(b"endsolid") > 1,
            "copyright notice": re.search(rb"(?i)copyright|licen[cs]e|\(c\)|\xc2\xa9", self._content[:_HEADER]),
        }
        return [name for name, is_held in held.items() if is_held]

    def _read_text(self) -> np.ndarray:
        numbers = []
        for facet in _FACET.finditer(self._content):
            self._spans.append(facet.span())
            numbers.append(b"".join(facet.groups()))
        if not numbers or b"endsolid" not in self._content[self._spans[-1][1] :].lower():
            raise MeshError("holds no usable triangles, or ends too soon; is the file complete?")
        if len(numbers) < self._content.lower().count(b"endloop"):
            raise ValueError("a facet does not have three vertices")
        return np.array(b"".join(numbers).split(), float)

    def _as_text(self, sources: np.ndarray, corners: np.ndarray, is_new: np.ndarray) -> bytes:
        """Each facet stands where its source stood, so within the same solid."""
        newline = b"\r\n" if b"\r\n" in self._content[:1000] else b"\n"
        rows = np.hstack([_normals(corners[is_new]), corners[is_new].reshape(-1, 9)]).tolist()
        written = ((_FACET_TEXT % tuple(row)).replace(b"\n", newline) for row in rows)
        facets: list[list[bytes]] = [[] for _ in self._spans]
        for source, new in zip(sources.tolist(), is_new.tolist(), strict=True):
            facets[source].append(next(written) if new else self._content[slice(*self._spans[source])])
        pieces, position = [], 0
        for (start, end), group in zip(self._spans, facets, strict=True):
            pieces += [self._content[position:start], (newline + b" ").join(group)]
            position = end
        return b"".join([*pieces, self._content[position:]])


def _binary_records(content: bytes) -> np.ndarray | None:
    """None for a text file, whose letters would count more triangles than any file holds."""
    count = int.from_bytes(content[_HEADER : _HEADER + 4], "little")
    end = _HEADER + 4 + count * _RECORD.itemsize
    if end > len(content):
        return None
    padding = content[end:]
    if len(padding) % _RECORD.itemsize == 0 and padding.strip(padding[:1] + b"\0\x1a\r\n "):
        raise MeshError(f"its header counts {count} triangles, but more follow; export the file again")
    return np.frombuffer(content, _RECORD, count, _HEADER + 4)


def _normals(corners: np.ndarray) -> np.ndarray:
    return trimesh.unitize(trimesh.triangles.cross(corners))
