"""Put a code on a part, a tag or a plate of raw bits."""

from __future__ import annotations

import filecmp
import io
import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

import numpy as np
from trimesh import Trimesh

from watermark_lab.errors import InputError
from watermark_lab.files import atomic, read_utf8
from watermark_lab.prints import code, embossing, paper_layout
from watermark_lab.prints.meshes import MeshError, MeshFile, Part, mesh_format, open_mesh
from watermark_lab.prints.meshes.export import export, joined, placed
from watermark_lab.prints.placement import Site
from watermark_lab.prints.preview import draw_preview

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Embossing:
    """What was written. Lengths are millimetres in the output's coordinates."""

    path: Path
    centre: list[float]
    normal: list[float]
    size_mm: float
    pitch_mm: float
    capacity_bytes: int
    bits: list[str]
    files: list[Path]  # `path`, and what was written beside it
    text: str | None
    notes: list[str]  # what the output could not keep


@dataclass(frozen=True)
class _Product:
    files: dict[Path, bytes]
    site: Site
    appearance: Trimesh
    notes: list[str]


def emboss(
    mesh: PathLike | None = None,
    *,
    out: PathLike,
    text: str | None = None,
    layout: str = "text",
    bits: PathLike | np.ndarray | list[str] | None = None,
    pitch: float | None = None,
    at: Sequence[float] | None = None,
    units: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Embossing:
    """Write `mesh` with `text` embossed on it to `out`, and a preview picture beside it.

    An output in the mesh's own format differs from it only in the one mesh that gets the code.
    Without a mesh, the text goes on a new tag. `at` is a point on the face to mark, in millimetres.
    `layout="paper"` makes the two-colour plate of Zhang et al. (2018), of 20×20 raw `bits` that are by default
    random from `seed`. Raises InputError, and then writes nothing.
    """
    out = Path(out)
    mesh_format(out)
    if pitch is None:
        pitch = embossing.PLATE_PITCH if layout == "paper" else embossing.PITCH
    _check_options(layout, mesh, text, bits, pitch, at, units)
    if mesh is not None and Path(mesh).exists() and out.exists() and out.samefile(mesh):
        raise InputError(f"{out} is the input; choose another name for the output")
    matrix = _plate_bits(bits, seed) if text is None else code.encode(text)
    _check_free(out, overwrite)

    if text is None:
        product = _plate(matrix, pitch, out)
        key = out.with_suffix(".bits.txt")
        is_given = isinstance(bits, str | os.PathLike) and Path(bits).resolve() == key.resolve()
        if bits is None or (overwrite and key.exists() and not is_given):  # The old plate's key would be wrong.
            product.files[key] = "".join(f"{r}\n" for r in paper_layout.as_rows(matrix)).encode()
    elif mesh is None:
        product = _tag(matrix, pitch, out)
    else:
        try:
            product = _marked_mesh(Path(mesh), units, matrix, pitch, None if at is None else np.array(at, float), out)
        except MeshError as error:
            raise MeshError(f"{mesh}: {error}") from error
    size_mm = round(len(matrix) * pitch, 6)
    files = product.files | {out.with_name(f"{out.name}.png"): _preview(product, size_mm + pitch)}
    _write_all(files, overwrite)

    centre, normal = ((vector.round(4) + 0.0).tolist() for vector in (product.site.centre, product.site.normal))
    capacity = matrix.size // 8 if text is None else code.CAPACITIES[len(matrix)]
    rows = paper_layout.as_rows(matrix)
    return Embossing(out, centre, normal, size_mm, pitch, capacity, rows, list(files), text, product.notes)


def _marked_mesh(
    path: Path, units: str | None, bits: np.ndarray, pitch: float, at: np.ndarray | None, out: Path
) -> _Product:
    source, kind = open_mesh(path, units), mesh_format(out)
    if kind == mesh_format(path):
        marking = embossing.mark(source.parts, bits, pitch, at, source.can_split)
        linked, notes = _linked_files(source, path.parent, out.parent)
        files = {out: source.patched(marking.part, marking.patch), **linked}
    else:
        marking = embossing.mark(source.parts, bits, pitch, at)
        files = {out: export(marking.applied_to(source.parts), kind)}
        lost = "; ".join(source.extras())
        notes = [f"not kept in another format: {lost}. Write a {path.suffix.lower()} to keep them"] if lost else []
    return _Product(files, marking.site, marking.appearance, notes)


def _linked_files(source: MeshFile, folder: Path, target: Path) -> tuple[dict[Path, bytes], list[str]]:
    """Copies of the materials and textures that the output would not find, and notes on those left behind."""
    copies, notes = {}, []
    for name in source.linked_files():
        if (target / name).is_file() and filecmp.cmp(folder / name, target / name, shallow=False):
            continue
        if ".." not in name.parts and (folder / name).resolve().is_relative_to(folder.resolve()):
            copies[target / name] = (folder / name).read_bytes()
        else:
            notes.append(f"{name} lies outside the mesh's folder, so it was not copied beside the output")
    return copies, notes


def _tag(bits: np.ndarray, pitch: float, out: Path) -> _Product:
    blank = [embossing.tag(len(bits), pitch)]
    marking = embossing.mark(blank, bits, pitch)
    return _Product({out: export(marking.applied_to(blank), mesh_format(out))}, marking.site, marking.appearance, [])


def _plate(bits: np.ndarray, pitch: float, out: Path) -> _Product:
    parts, site = embossing.paper_plate(bits, pitch)
    groups: dict[Path, list[Part]] = {out: parts}
    if mesh_format(out) != "3mf":  # Only 3MF keeps two parts apart in one file.
        groups = {out: parts[:1], out.with_stem(f"{out.stem}-landmarks"): parts[1:]}
    files = {path: export(group, mesh_format(out)) for path, group in groups.items()}
    return _Product(files, site, joined(placed(parts)), [])


def _check_options(
    layout: str, mesh: object, text: object, bits: object, pitch: float, at: Sequence[float] | None, units: object
) -> None:
    low, high = embossing.PITCH_RANGE
    if layout not in ("text", "paper"):
        raise InputError(f"the layout is text or paper, not {layout!r}")
    if layout == "paper" and (mesh is not None or text is not None):
        raise InputError("--layout paper makes its own plate of raw bits, so it takes no mesh and no --text")
    if layout == "text" and (text is None or bits is not None):
        raise InputError("give --text; or for raw --bits, give --layout paper")
    if mesh is None and (at is not None or units is not None):
        raise InputError("--at and --units need a mesh")
    if at is not None and not (np.shape(at) == (3,) and all(isinstance(x, Real) and np.isfinite(x) for x in at)):
        raise InputError("--at takes three numbers: X,Y,Z")
    if not (isinstance(pitch, Real) and low <= pitch <= high):
        raise InputError(f"--pitch must be from {low:g} to {high:g} mm")


def _plate_bits(bits: PathLike | np.ndarray | list[str] | None, seed: int) -> np.ndarray:
    shape = (paper_layout.GRID,) * 2
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
    if bits is None:
        return np.random.default_rng(seed).random(shape) < 0.5
    if isinstance(bits, list | tuple):
        return paper_layout.parse_bits(json.dumps(bits, default=lambda row: np.array(row).tolist()), "the bits")
    if isinstance(bits, str | os.PathLike):
        return paper_layout.parse_bits(read_utf8(Path(bits)), str(bits))
    if np.shape(bits) != shape or not np.isin(bits, (0, 1)).all():
        raise InputError(f"the bits must be a {shape[0]} × {shape[1]} array of 0 and 1")
    return bits.astype(bool)


def _preview(product: _Product, width: float) -> bytes:
    picture = io.BytesIO()
    draw_preview(product.appearance, product.site, width).save(picture, "PNG")
    return picture.getvalue()


def _check_free(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; --overwrite replaces it")


def _write_all(contents: dict[Path, bytes], overwrite: bool) -> None:
    for path in contents:
        _check_free(path, overwrite)
    with ExitStack() as files:
        for path, content in contents.items():
            files.enter_context(atomic(path)).write_bytes(content)
