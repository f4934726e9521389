"""Put a code on a part, a tag or the paper's plate."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.files import atomic, read_utf8
from watermark_lab.prints import code, embossing, paper_layout
from watermark_lab.prints.meshes import Parts, load_parts, mesh_bytes, mesh_format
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

    Without a mesh, the text goes on a new tag. `at` is a point on the face to mark, in millimetres.
    `layout="paper"` makes the paper's two-colour plate of 20×20 raw `bits`, by default random from `seed`.
    Raises InputError, and then writes nothing.
    """
    out = Path(out)
    kind = mesh_format(out)
    if pitch is None:
        pitch = embossing.PLATE_PITCH if layout == "paper" else embossing.PITCH
    _check_options(layout, mesh, text, bits, pitch, at, units)
    if mesh is not None and Path(mesh).resolve() == out.resolve():
        raise InputError(f"{out} is the input; choose another name for the output")

    contents: dict[Path, bytes] = {}
    if text is not None:
        matrix = code.encode(text)
        blank = embossing.tag(len(matrix), pitch) if mesh is None else load_parts(Path(mesh), units)
        parts, site = embossing.mark(blank, matrix, pitch, None if at is None else np.array(at, float))
        contents[out] = mesh_bytes(parts, kind)
    else:
        matrix = _plate_bits(bits, seed)
        parts, site = embossing.paper_plate(matrix, pitch)
        contents |= _plate_files(parts, out, kind)
        key = out.with_suffix(".bits.txt")
        is_given = isinstance(bits, str | os.PathLike) and Path(bits).resolve() == key.resolve()
        if bits is None or (overwrite and key.exists() and not is_given):  # The old plate's key would be wrong.
            contents[key] = "".join(f"{r}\n" for r in paper_layout.as_rows(matrix)).encode()
    size_mm = round(len(matrix) * pitch, 6)
    contents[out.with_name(f"{out.name}.png")] = _preview(parts, site, size_mm + pitch)
    _write_all(contents, overwrite)

    centre, normal = ((vector.round(4) + 0.0).tolist() for vector in (site.centre, site.normal))
    capacity = matrix.size // 8 if text is None else code.CAPACITIES[len(matrix)]
    return Embossing(out, centre, normal, size_mm, pitch, capacity, paper_layout.as_rows(matrix), list(contents))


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
    if at is not None and (len(at) != 3 or not np.isfinite(at).all()):
        raise InputError("--at takes three numbers: X,Y,Z")
    if not low <= pitch <= high:
        raise InputError(f"--pitch must be from {low:g} to {high:g} mm")


def _plate_bits(bits: PathLike | np.ndarray | list[str] | None, seed: int) -> np.ndarray:
    shape = (paper_layout.GRID,) * 2
    if bits is None:
        return np.random.default_rng(seed).random(shape) < 0.5
    if isinstance(bits, list):
        return paper_layout.parse_bits("\n".join(map(str, bits)), "the bits")
    if not isinstance(bits, np.ndarray):
        return paper_layout.parse_bits(read_utf8(Path(bits)), str(bits))
    if bits.shape != shape or not np.isin(bits, (0, 1)).all():
        raise InputError(f"the bits must be a {shape[0]} × {shape[1]} array of 0 and 1")
    return bits.astype(bool)


def _plate_files(parts: Parts, out: Path, kind: str) -> dict[Path, bytes]:
    """Only 3MF keeps two parts apart in one file."""
    if kind == "3mf":
        return {out: mesh_bytes(parts, kind)}
    paths = {"plate": out, "landmarks": out.with_stem(f"{out.stem}-landmarks")}
    return {paths[name]: mesh_bytes({name: part}, kind) for name, part in parts.items()}


def _preview(parts: Parts, site: Site, width: float) -> bytes:
    picture = io.BytesIO()
    draw_preview(parts, site, width).save(picture, "PNG")
    return picture.getvalue()


def _write_all(contents: dict[Path, bytes], overwrite: bool) -> None:
    for path in contents:
        if path.is_dir():
            raise InputError(f"{path} is a folder")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists; --overwrite replaces it")
    with ExitStack() as files:
        for path, content in contents.items():
            files.enter_context(atomic(path)).write_bytes(content)
