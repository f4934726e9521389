"""The groups of parts that touch each other. Room for a code is looked for on one group at a time.

Objects that merely share a bed are taken apart after printing, so they do not hide each other's walls.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from trimesh import Trimesh

from watermark_lab.prints.meshes import Part
from watermark_lab.prints.meshes.export import joined, placed

_CONTACT_MM = 1.0
_CLEARANCE_MM = 0.2  # makes a negative volume that ends flush with a face stand out of it


class Assembly:
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.bounds = _bounds([part for part in parts if part.role == "solid"])

    @cached_property
    def mesh(self) -> Trimesh:
        """All parts on the bed, with the negative volumes as obstacles."""
        meshes = placed(self.parts)
        for part, mesh in zip(self.parts, meshes, strict=True):
            if part.role == "negative":
                mesh.vertices = mesh.vertices + mesh.vertex_normals * _CLEARANCE_MM
        return joined(meshes)

    @cached_property
    def part_numbers(self) -> np.ndarray:
        """For each face of `mesh`."""
        return np.repeat(np.arange(len(self.parts)), [len(part.repaired.face_ids) for part in self.parts])

    @cached_property
    def items(self) -> np.ndarray:
        """For each face of `mesh`: its build item, or -1 where it takes no code."""
        return np.array([part.item if part.role == "solid" else -1 for part in self.parts])[self.part_numbers]

    def carrier(self, faces: np.ndarray) -> tuple[Part, np.ndarray]:
        """The part that has most of these faces, and its own numbers for them; one of those for any other part's."""
        numbers = self.part_numbers[faces]
        number = int(np.bincount(numbers).argmax())
        faces = np.where(numbers == number, faces, faces[np.argmax(numbers == number)])
        part = self.parts[number]
        return part, part.repaired.face_ids[faces - np.searchsorted(self.part_numbers, number)]


def assemblies(parts: Sequence[Part]) -> list[Assembly]:
    """The largest first, and among equals in the file's order."""
    items = defaultdict(list)
    for part in parts:
        items[part.item].append(part)
    low, high = np.array([_bounds(members) for members in items.values()]).transpose(1, 0, 2)
    labels = np.arange(len(items))
    for index in range(len(items)):
        touching = ((low < high[index] + _CONTACT_MM) & (high > low[index] - _CONTACT_MM)).all(1)
        labels[np.isin(labels, labels[touching])] = labels[touching].min()
    groups: dict[int, list[Part]] = defaultdict(list)
    for label, members in zip(labels.tolist(), items.values(), strict=True):
        groups[label] += members
    found = (Assembly(group) for group in groups.values() if any(part.role == "solid" for part in group))
    return sorted(found, key=lambda each: -round(float(np.sort(np.ptp(each.bounds, axis=0))[1:].prod()), 1))


def without_copies(found: Sequence[Assembly]) -> list[Assembly]:
    """Without those that are an earlier one, moved."""

    def shape(assembly: Assembly) -> tuple:
        origin = np.pad(assembly.bounds[0, :, None], ((0, 1), (3, 0)))
        return tuple((id(p.mesh), p.role, *(p.transform - origin).round(3).ravel()) for p in assembly.parts)

    firsts: dict[tuple, Assembly] = {}
    for assembly in found:
        firsts.setdefault(shape(assembly), assembly)
    return list(firsts.values())


def _bounds(parts: Sequence[Part]) -> np.ndarray:
    corners = np.vstack([part.bounds for part in parts])
    return np.array([corners.min(0), corners.max(0)])
