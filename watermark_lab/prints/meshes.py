"""Reading and writing meshes as named parts, in millimetres and in place."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import cast

import numpy as np
import trimesh
from trimesh import Trimesh

from watermark_lab.errors import InputError
from watermark_lab.prints.obj_faces import with_convex_faces

Parts = dict[str, Trimesh]

FORMATS = (".stl", ".3mf", ".obj")
MILLIMETRES_PER = {"mm": 1.0, "cm": 10.0, "inch": 25.4, "m": 1000.0}
_3MF_UNITS = {"micron": 0.001, "centimeter": 10.0, "inch": 25.4, "foot": 304.8, "meter": 1000.0}
# How PrusaSlicer, and Bambu Studio and OrcaSlicer, name the shapes that are not plastic.
_SLICER_SHAPE = re.compile(
    rb'"(NegativeVolume|ParameterModifier|Support(Blocker|Enforcer)|(negative|modifier)_part|support_(blocker|enforcer))"'
)
_LARGEST_FILE_MB = 300
_SMALLEST_PART_MM = 15  # too small for any code, so more likely in other units


def mesh_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a mesh must be one of {', '.join(FORMATS)}")
    return path.suffix.lower()[1:]


def load_parts(path: Path, units: str | None = None) -> Parts:
    """A 3MF's objects, or the one mesh of another format. `units` overrides what the file declares."""
    kind = mesh_format(path)
    if units is not None and units not in MILLIMETRES_PER:
        raise InputError(f"the units must be one of {', '.join(MILLIMETRES_PER)}, not {units!r}")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > _LARGEST_FILE_MB * 10**6:
        raise InputError(f"{path}: larger than the limit of {_LARGEST_FILE_MB} MB; simplify the mesh first")
    try:
        if kind == "3mf":
            _refuse_slicer_shapes(path)
        source = io.BytesIO(with_convex_faces(path.read_bytes())) if kind == "obj" else path
        scene = trimesh.load_scene(source, file_type=kind, process=False, skip_materials=True)
        placed = [mesh for mesh in scene.dump() if isinstance(mesh, Trimesh) and len(mesh.faces)]
        finite = all(np.isfinite(mesh.triangles).all() for mesh in placed)
    except InputError:
        raise
    except Exception as error:  # Each parser fails in its own ways.
        raise InputError(f"{path}: not a readable {kind.upper()} file ({error})") from error
    if not placed or not finite or not sum(mesh.area for mesh in placed):
        raise InputError(f"{path}: holds no usable triangles; is the file complete?")
    scale = MILLIMETRES_PER[units] if units else _3MF_UNITS.get(str(scene.units), 1.0)
    if kind != "3mf":
        return _checked(path, {path.stem: _welded(joined(placed), scale)}, units)
    parts: Parts = {}
    for mesh in placed:
        parts[trimesh.util.unique_name(mesh.metadata["name"], parts)] = _welded(mesh, scale)
    return _checked(path, parts, units)


def joined(meshes: Iterable[Trimesh]) -> Trimesh:
    return cast(Trimesh, trimesh.util.concatenate(list(meshes)))


def mesh_bytes(parts: Parts, kind: str) -> bytes:
    """A file's content. A 3MF keeps the parts as separate objects, and the others join them."""
    if kind == "3mf":
        return trimesh.exchange.threemf.export_3MF(trimesh.Scene(cast(dict[str, trimesh.Geometry], parts)))
    if kind == "obj":
        return trimesh.exchange.obj.export_obj(joined(parts.values()), include_normals=False, header=None).encode()
    return trimesh.exchange.stl.export_stl(joined(parts.values()))


def _refuse_slicer_shapes(path: Path) -> None:
    with zipfile.ZipFile(path) as project:
        for name in {"Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config"} & {*project.namelist()}:
            if _SLICER_SHAPE.search(project.read(name)):
                raise InputError(
                    f"{path}: a slicer project whose negative volumes, modifiers or support shapes would become "
                    "plastic; export the part from the slicer as STL"
                )


def _welded(mesh: Trimesh, scale: float) -> Trimesh:
    welded = Trimesh(mesh.vertices * scale, mesh.faces, process=False)
    if not welded.is_watertight:  # Welding a closed mesh could only join what merely touches.
        welded.merge_vertices(digits_vertex=5)
        welded.update_faces((welded.faces != np.roll(welded.faces, 1, 1)).all(1))
    if welded.is_watertight and not welded.is_volume:
        welded.fix_normals(multibody=False)
    return welded


def _checked(path: Path, parts: Parts, units: str | None) -> Parts:
    extents = joined(parts.values()).extents
    if units is None and extents.max() < _SMALLEST_PART_MM:
        guess, name = ("m", "metres") if extents.max() < 1 else ("inch", "inches")
        size = " × ".join(f"{length:.3g}" for length in extents)
        raise InputError(f"{path}: the part measures {size}, which looks like {name}; if so, pass --units {guess}")
    return parts
