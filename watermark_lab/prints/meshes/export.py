"""Writing parts as a new file: a tag, a plate, or a mesh in another format than it came in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import cast

import trimesh
from trimesh import Trimesh

from watermark_lab.prints.meshes.parts import MeshError, Part

MOST_TRIANGLES = 6_000_000  # as in the largest binary STL that is accepted


def joined(meshes: Iterable[Trimesh]) -> Trimesh:
    return cast(Trimesh, trimesh.util.concatenate(list(meshes)))


def placed(parts: Sequence[Part]) -> list[Trimesh]:
    """Each part on the bed. A small file can place a large mesh very often, so there is a limit."""
    if sum(len(part.mesh.faces) for part in parts) > MOST_TRIANGLES:
        raise MeshError(f"its copies add up to more than the limit of {MOST_TRIANGLES:,} triangles")
    return [part.placed() for part in parts]


def export(parts: Sequence[Part], kind: str) -> bytes:
    """A file's content. A 3MF keeps the parts as separate objects, and the others join them."""
    if any(part.role == "negative" for part in parts):
        raise MeshError("its negative volumes, or what is sunk into the bed, would become plastic; write a .3mf")
    meshes = placed(parts)
    if kind == "3mf":
        named: dict[str, trimesh.Geometry] = {part.name: mesh for part, mesh in zip(parts, meshes, strict=True)}
        return trimesh.exchange.threemf.export_3MF(trimesh.Scene(named))
    if kind == "obj":
        return trimesh.exchange.obj.export_obj(joined(meshes), include_normals=False, header=None).encode()
    return trimesh.exchange.stl.export_stl(joined(meshes))
