"""Mesh files. Each format is read as parts, and written back with one part patched and all else as it was."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.prints.meshes.obj import ObjFile
from watermark_lab.prints.meshes.parts import LARGEST_FILE_MB, MeshError, MeshFile, Part, Patch
from watermark_lab.prints.meshes.stl import StlFile
from watermark_lab.prints.meshes.threemf import ThreeMfFile

__all__ = ["MILLIMETRES_PER", "MeshError", "MeshFile", "Part", "Patch", "mesh_format", "open_mesh"]

MILLIMETRES_PER = {"mm": 1.0, "cm": 10.0, "inch": 25.4, "m": 1000.0}
_READERS: dict[str, Callable[[Path, float | None], MeshFile]] = {"stl": StlFile, "3mf": ThreeMfFile, "obj": ObjFile}
_SMALLEST_PART_MM = 15  # too small for a code from a common nozzle, so more likely in other units


def mesh_format(path: Path) -> str:
    kind = path.suffix.lower()[1:]
    if kind not in _READERS:
        raise InputError(f"{path}: a mesh must be one of {', '.join(f'.{known}' for known in _READERS)}")
    return kind


def open_mesh(path: Path, units: str | None = None) -> MeshFile:
    """`units` overrides what the file declares."""
    kind = mesh_format(path)
    if units is not None and units not in MILLIMETRES_PER:
        raise InputError(f"the units must be one of {', '.join(MILLIMETRES_PER)}, not {units!r}")
    if not path.is_file():
        raise MeshError("no such file")
    if path.stat().st_size > LARGEST_FILE_MB * 10**6:
        raise MeshError(f"larger than the limit of {LARGEST_FILE_MB} MB; simplify the mesh first")
    try:
        file = _READERS[kind](path, MILLIMETRES_PER[units] if units else None)
    except MeshError:
        raise
    except Exception as error:  # Zip, XML and number parsers each fail in their own ways.
        raise MeshError(f"not a readable {kind.upper()} file ({error})") from error
    solids = [part for part in file.parts if part.role == "solid"]
    if not any(part.mesh.area for part in solids):
        raise MeshError("holds no usable triangles; is the file complete?")
    extents = np.ptp(np.vstack([part.bounds for part in solids]), axis=0)
    if units is None and extents.max() < _SMALLEST_PART_MM:
        guess, name = ("m", "metres") if extents.max() < 1 else ("inch", "inches")
        size = " × ".join(f"{length:.3g}" for length in extents)
        raise MeshError(f"the part measures {size}, which looks like {name}; if so, pass --units {guess}, or else mm")
    return file
