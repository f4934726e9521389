"""Put a code on a part, on a batch of parts, on a tag or on a plate of raw bits."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Integral, Real
from pathlib import Path
from typing import Any, cast, overload

import numpy as np
from trimesh import Trimesh

from watermark_lab.arguments import expect
from watermark_lab.errors import InputError
from watermark_lab.files import atomic, read_utf8
from watermark_lab.prints import batches, embossing, fitting, paper_layout, sizes
from watermark_lab.prints.jobs import Job
from watermark_lab.prints.meshes import MeshError, mesh_format
from watermark_lab.prints.meshes.export import export, joined, placed
from watermark_lab.prints.preview import draw_preview
from watermark_lab.prints.serials import read_serials
from watermark_lab.prints.sites import Site
from watermark_lab.tables import as_csv

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Embossing:
    """One code that was written. Lengths are millimetres in the output's coordinates."""

    path: Path
    centre: list[float]
    normal: list[float]
    size_mm: float  # the longer side
    pitch_mm: float
    capacity_bytes: int  # for a text of the same kind: digits, capitals or anything
    bits: list[str]
    files: list[Path]  # `path`, and what was written beside it
    text: str | None
    notes: list[str]  # what the output could not keep, or has not got
    up: list[float]  # from the last row of `bits` to the first
    label_centre: list[float] | None = None

    @property
    def summary(self) -> str:
        size = f"{self.size_mm:g} × {len(self.bits) * self.pitch_mm:g} mm at a pitch of {self.pitch_mm:g} mm"
        return f"{size}, with room for {self.capacity_bytes} bytes"


@overload
def emboss(mesh: PathLike | None = None, *, out: PathLike, csv: None = None, **options: Any) -> Embossing: ...
@overload
def emboss(mesh: PathLike | None = None, *, out: PathLike, csv: PathLike, **options: Any) -> list[Embossing]: ...
def emboss(  # type: ignore[misc]  # The overloads only tie the result to `csv`.
    mesh: PathLike | None = None,
    *,
    out: PathLike,
    text: str | None = None,
    csv: PathLike | None = None,
    label: bool = False,
    layout: str = "text",
    bits: PathLike | np.ndarray | list[str] | None = None,
    nozzle: float = fitting.NOZZLE,
    pitch: float | None = None,
    at: Sequence[float] | None = None,
    units: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Embossing | list[Embossing]:
    """Write `mesh` with `text` embossed on it to `out`, and a preview picture beside it.

    An output in the mesh's own format differs from it only in the one mesh that gets the code.
    Without a mesh, the text goes on a new tag. `at` is a point on the face to mark, in millimetres.
    The pitch is by default the largest that fits, of those that suit the `nozzle`. `label` adds the text in letters.
    With `csv` in place of `text`, each row of its column `text` gets a part, and the result is a list.
    `out` is then a folder, or one 3MF with all the parts arranged.
    `layout="paper"` makes the two-colour plate of Zhang et al. (2018), of 20×20 raw `bits` that are by default
    random from `seed`. Raises InputError, and then writes nothing.
    """
    expect("csv", csv, str | os.PathLike | None, "the path of a CSV file")
    _check_layout(layout, mesh, text, csv, bits, label)
    _check_geometry(mesh, nozzle, pitch, at, units)
    source, out = None if mesh is None else Path(mesh), Path(out)
    writer = _Writer([Path(each) for each in (mesh, csv) if each is not None], overwrite)
    if layout == "paper":
        return _plate(bits, seed, pitch or embossing.PLATE_PITCH, out, writer)

    texts = [cast(str, text)] if csv is None else read_serials(Path(csv))
    paths, manifest, preview = _destinations(source, texts, out, is_batch=csv is not None)
    writer.check([*paths, preview, *filter(None, [manifest])])
    try:
        point = None if at is None else np.array(at, float)
        job = Job(source, texts, nozzle=nozzle, pitch=pitch, at=point, units=units, label=label)
        done = _write_parts(job, paths, manifest, preview, writer, is_arranged=csv is not None and paths[0] == out)
    except MeshError as error:
        raise MeshError(f"{mesh or out}: {error}") from error
    return done if csv is not None else done[0]


@dataclass(frozen=True)
class _Writer:
    inputs: list[Path]
    overwrite: bool

    def check(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.is_dir():
                raise InputError(f"{path} is a folder")
            if path.parent.is_file():
                raise InputError(f"{path.parent} is a file, and not a folder")
            if path.exists() and any(each.exists() and path.samefile(each) for each in self.inputs):
                raise InputError(f"{path} is the input; choose another name for the output")
            if path.exists() and not self.overwrite:
                raise InputError(f"{path} exists; --overwrite replaces it")

    def write(self, contents: Iterable[tuple[Path, bytes]]) -> None:
        """All or none. Each waits on disk under a hidden name, so a large batch needs no more memory than a part."""
        with ExitStack() as files:
            for path, content in contents:
                self.check([path])
                files.enter_context(atomic(path)).write_bytes(content)


def _destinations(
    mesh: Path | None, texts: list[str], out: Path, is_batch: bool
) -> tuple[list[Path], Path | None, Path]:
    """The file of each text, the manifest and the preview."""
    if not is_batch or out.suffix.lower() == ".3mf":
        mesh_format(out)
        manifest = out.with_suffix(".manifest.csv") if is_batch else None
        return [out] * len(texts), manifest, out.with_name(f"{out.name}.png")
    if out.suffix.lower() in (".stl", ".obj"):
        raise InputError("with --csv, --out is a folder for a file of each part, or one .3mf for all of them")
    mesh = mesh or Path("tag.stl")
    names = batches.file_names(mesh.stem, texts, f".{mesh_format(mesh)}")
    return [out / name for name in names], out / "manifest.csv", out / "preview.png"


def _write_parts(
    job: Job, paths: list[Path], manifest: Path | None, preview: Path, writer: _Writer, is_arranged: bool
) -> list[Embossing]:
    fit, kind = job.marker.fit, mesh_format(paths[0])
    if is_arranged:
        moves, bed = batches.arrange(job.parts, len(paths), overhang=fit.pitch / 2)
        job.notes.append("the parts need a bed of {:.0f} × {:.0f} mm".format(*np.ceil(bed)))
        models: Iterable[tuple[Path, bytes]] = [(paths[0], job.arranged(moves))]
        others = {}
    else:
        moves = np.zeros((len(paths), 3))
        models, others = zip(paths, job.contents(kind), strict=True), job.side_files(kind, paths[0].parent)
    beside = [*others, *filter(None, [manifest]), preview]
    done = [
        _embossing([path, *beside], Site(fit.site.centre + move, fit.site.axes), bits, fit.pitch, text, job.notes)
        for path, move, bits, text in zip(paths, moves, job.codes, job.texts, strict=True)
    ]
    if label := job.marker.label:
        centres = (label.site.centre + moves).round(4).tolist()
        done = [replace(each, label_centre=centre) for each, centre in zip(done, centres, strict=True)]
    others[preview] = _preview(job.marker.appearance(job.bumps(0)), fit.site, fit.shape, fit.pitch)
    if manifest:
        others[manifest] = _manifest(done)
    writer.write(chain(models, others.items()))
    return done


def _plate(
    bits: PathLike | np.ndarray | list[str] | None, seed: int, pitch: float, out: Path, writer: _Writer
) -> Embossing:
    kind, matrix = mesh_format(out), _plate_bits(bits, seed)
    parts, site = embossing.paper_plate(matrix, pitch)
    groups = {out: parts}
    if kind != "3mf":  # Only 3MF keeps two parts apart in one file.
        groups = {out: parts[:1], out.with_stem(f"{out.stem}-landmarks"): parts[1:]}
    files = {path: export(group, kind) for path, group in groups.items()}
    key = out.with_suffix(".bits.txt")
    is_given = isinstance(bits, str | os.PathLike) and Path(bits).resolve() == key.resolve()
    if bits is None or (writer.overwrite and key.exists() and not is_given):  # The old plate's key would be wrong.
        files[key] = "".join(f"{row}\n" for row in paper_layout.as_rows(matrix)).encode()
    files[out.with_name(f"{out.name}.png")] = _preview(joined(placed(parts)), site, matrix.shape, pitch)
    writer.write(files.items())
    return _embossing(list(files), site, matrix, pitch, None, [])


def _embossing(
    files: list[Path], site: Site, bits: np.ndarray, pitch: float, text: str | None, notes: list[str]
) -> Embossing:
    centre, normal, up = ((vector.round(4) + 0.0).tolist() for vector in (site.centre, site.normal, -site.axes[1]))
    capacity = bits.size // 8 if text is None else sizes.capacity(bits.shape, text)
    size, rows = round(bits.shape[1] * pitch, 6), paper_layout.as_rows(bits)
    return Embossing(files[0], centre, normal, size, pitch, capacity, rows, files, text, notes, up)


def _manifest(done: list[Embossing]) -> bytes:
    rows = [[each.text, each.path.name, *each.centre, each.pitch_mm] for each in done]
    # Without the byte order mark, Excel misreads all but ASCII.
    return as_csv([["text", "file", "x", "y", "z", "pitch_mm"], *rows]).encode("utf-8-sig")


def _preview(mesh: Trimesh, site: Site, shape: tuple[int, ...], pitch: float) -> bytes:
    picture = io.BytesIO()
    draw_preview(mesh, site, (np.array(shape[::-1]) + 1) * pitch).save(picture, "PNG")
    return picture.getvalue()


def _check_layout(layout: str, mesh: object, text: object, csv: object, bits: object, label: bool) -> None:
    if layout not in ("text", "paper"):
        raise InputError(f"the layout is text or paper, not {layout!r}")
    if layout == "paper" and (label or any(each is not None for each in (mesh, text, csv))):
        raise InputError(
            "--layout paper makes its own plate of raw bits: it takes no mesh, no --text, --csv or --label"
        )
    if layout == "text" and ((text is None) == (csv is None) or bits is not None):
        raise InputError("give --text or --csv, but not both; or for raw --bits, give --layout paper")


def _check_geometry(
    mesh: object, nozzle: float, pitch: float | None, at: Sequence[float] | None, units: object
) -> None:
    if mesh is None and (at is not None or units is not None):
        raise InputError("--at and --units need a mesh")
    if at is not None and not (np.shape(at) == (3,) and all(isinstance(x, Real) and np.isfinite(x) for x in at)):
        raise InputError("--at takes three numbers: X,Y,Z")
    _check_length("--nozzle", nozzle, *fitting.NOZZLE_RANGE)
    if pitch is not None:
        _check_length("--pitch", pitch, *fitting.PITCH_RANGE)


def _check_length(name: str, value: float, low: float, high: float) -> None:
    if not (isinstance(value, Real) and low <= value <= high):
        raise InputError(f"{name} must be from {low:g} to {high:g} mm")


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
