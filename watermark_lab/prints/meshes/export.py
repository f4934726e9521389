"""Writing parts as a new file: a tag, a plate, or a mesh in another format than it came in."""

from __future__ import annotations

import io
import itertools
import zipfile
from collections.abc import Iterable, Sequence
from typing import cast
from xml.sax.saxutils import quoteattr

import trimesh
from trimesh import Trimesh

from watermark_lab.prints.meshes.parts import MeshError, Part
from watermark_lab.terminal import printable

MOST_TRIANGLES = 6_000_000  # as in the largest binary STL that is accepted
_SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing"
_PACKAGING = {
    "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>',
    "_rels/.rels": '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    f'<Relationship Id="model" Target="/3D/3dmodel.model" Type="{_SCHEMAS}/2013/01/3dmodel"/></Relationships>',
}


def joined(meshes: Iterable[Trimesh]) -> Trimesh:
    return cast(Trimesh, trimesh.util.concatenate(list(meshes)))


def placed(parts: Sequence[Part]) -> list[Trimesh]:
    """Each part on the bed. A small file can place a large mesh very often, so there is a limit."""
    if sum(len(part.mesh.faces) for part in parts) > MOST_TRIANGLES:
        raise MeshError(f"its copies add up to more than the limit of {MOST_TRIANGLES:,} triangles")
    return [part.placed() for part in parts]


def export(parts: Sequence[Part], kind: str, meshes: Sequence[Trimesh] = ()) -> bytes:
    """A file's content. A 3MF keeps the parts as separate objects, and the others join them.

    `meshes` may stand in for the parts' own.
    """
    meshes = meshes or printed(parts)
    if kind == "3mf":
        return export_3mf((part.name, [mesh]) for part, mesh in zip(parts, meshes, strict=True))
    if kind == "obj":
        return trimesh.exchange.obj.export_obj(joined(meshes), include_normals=False, header=None).encode()
    return trimesh.exchange.stl.export_stl(joined(meshes))


def printed(parts: Sequence[Part], remedy: str = "write a .3mf") -> list[Trimesh]:
    """Each part on the bed, for a file that can hold nothing but plastic."""
    if any(part.role == "negative" for part in parts):
        raise MeshError(f"its negative volumes, or what is sunk into the bed, would become plastic; {remedy}")
    return placed(parts)


def export_3mf(items: Iterable[tuple[str, Sequence[Trimesh]]]) -> bytes:
    """Named items, each of meshes that move together. Only one item is in memory at a time."""
    file, ids, build = io.BytesIO(), itertools.count(1), []
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _PACKAGING.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        with archive.open("3D/3dmodel.model", "w") as model:
            model.write(f'<model unit="millimeter" xmlns="{_SCHEMAS}/core/2015/02"><resources>'.encode())
            for name, meshes in items:
                objects = {next(ids): _mesh_xml(mesh) for mesh in meshes}
                if len(objects) > 1:
                    components = "".join(f'<component objectid="{number}"/>' for number in objects)
                    objects[next(ids)] = f"<components>{components}</components>"
                for number, body in objects.items():
                    model.write(f'<object id="{number}" name={quoteattr(printable(name))}>{body}</object>'.encode())
                build.append(f'<item objectid="{number}"/>')
            model.write(f"</resources><build>{''.join(build)}</build></model>".encode())
    return file.getvalue()


def _mesh_xml(mesh: Trimesh) -> str:
    vertices = '<vertex x="%.6f" y="%.6f" z="%.6f"/>' * len(mesh.vertices) % tuple(mesh.vertices.ravel().tolist())
    triangles = '<triangle v1="%d" v2="%d" v3="%d"/>' * len(mesh.faces) % tuple(mesh.faces.ravel().tolist())
    return f"<mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh>"
