"""The texts of one call and the mesh that they go on. The place is found once, and the copies are made in turn."""

from __future__ import annotations

import filecmp
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from trimesh import Trimesh

from watermark_lab.prints import embossing, fitting, labels, sizes
from watermark_lab.prints.bumps import Bumps, attach
from watermark_lab.prints.meshes import MeshError, MeshFile, mesh_format, open_mesh
from watermark_lab.prints.meshes.export import MOST_TRIANGLES, export, export_3mf, printed


class Job:
    """Without a mesh, the texts go on tags. `notes` collects what the user should know."""

    def __init__(
        self,
        mesh: Path | None,
        texts: Sequence[str],
        *,
        nozzle: float,
        pitch: float | None,
        at: np.ndarray | None,
        units: str | None,
        label: bool,
    ) -> None:
        self.texts, self._mesh = texts, mesh
        self.notes: list[str] = []
        shapes, printable = sizes.shapes_for(texts), fitting.printable_pitches(nozzle)
        pitches = printable if pitch is None else [pitch]
        if pitches[0] < printable[-1]:
            self.notes.append(f"a {nozzle:g} mm nozzle needs a pitch of {printable[-1]:g} mm to keep the bumps apart")
        letterings = self._letterings(nozzle) if label else []
        self._source = None if mesh is None else open_mesh(mesh, units)
        if self._source is None:
            blank, at = embossing.tag(shapes[0], pitches[0], next(iter(letterings), None))
        self.parts = [blank] if self._source is None else self._source.parts
        self.marker = embossing.Marker.on(self.parts, shapes, pitches, at, letterings)
        self.codes = [sizes.encode(text, self.marker.fit.shape) for text in texts]
        if letterings and self.marker.label is None:
            self.notes.append("no label: it needs a smooth {:.0f} × {:.0f} mm".format(*letterings[-1].footprint.size))
        if self.marker.fit.is_inside:
            self.notes.append(
                "the code is inside the part, as no outer face off the bed has room; "
                "to mark the side that lies on the bed, turn the part over"
            )

    def bumps(self, row: int) -> Bumps:
        return self.marker.bumps(self.codes[row], self.texts[row])

    def contents(self, kind: str) -> Iterator[bytes]:
        """A file for each text. In the mesh's own format, it differs from the mesh's file only by the code."""
        source, number = self._source, self.parts.index(self.marker.part)
        if source is None or not self._keeps(kind):
            yield from (export(self.parts, kind, meshes) for meshes in self._marked(printed(self.parts)))
            return
        for row in range(len(self.texts)):
            source = source.reopened() if row else source
            part = source.parts[number]
            yield source.patched(part, attach(self.marker.part, self.bumps(row), partial(source.can_split, part)))

    def side_files(self, kind: str, folder: Path) -> dict[Path, bytes]:
        """What files of this format need beside them. Notes what they cannot keep."""
        if self._mesh is None or self._source is None:
            return {}
        if not self._keeps(kind):
            self._note_losses("another format", f"Write a {self._mesh.suffix.lower()} to keep them")
            return {}
        copies, notes = _linked_files(self._source, self._mesh.parent, folder)
        self.notes += notes
        return copies

    def arranged(self, moves: np.ndarray) -> bytes:
        """One 3MF with a moved copy for each text, which is its name."""
        triangles = sum(len(part.mesh.faces) for part in self.parts) + len(self.bumps(0).mesh().faces)
        if triangles * len(moves) > MOST_TRIANGLES:
            raise MeshError(f"the copies exceed the limit of {MOST_TRIANGLES:,} triangles; give --out a folder")
        self._note_losses("an arranged 3MF", "Give --out a folder to keep them")
        copies = (
            [Trimesh(mesh.vertices + move, mesh.faces, process=False) for mesh in meshes]
            for meshes, move in zip(self._marked(printed(self.parts, "give --out a folder")), moves, strict=True)
        )
        return export_3mf(zip(self.texts, copies, strict=True))

    def _marked(self, meshes: list[Trimesh]) -> Iterator[list[Trimesh]]:
        """For each text, the parts' meshes with the code on one of them."""
        carrier = self.marker.part
        for row in range(len(self.texts)):
            marked = carrier.placed_with(attach(carrier, self.bumps(row)))
            yield [marked if part is carrier else mesh for part, mesh in zip(self.parts, meshes, strict=True)]

    def _keeps(self, kind: str) -> bool:
        return self._mesh is not None and mesh_format(self._mesh) == kind

    def _note_losses(self, output: str, remedy: str) -> None:
        if self._source is not None and (lost := "; ".join(self._source.extras())):
            self.notes.append(f"not kept in {output}: {lost}. {remedy}")

    def _letterings(self, nozzle: float) -> list[labels.Lettering]:
        from watermark_lab.prints.glyphs import lacks_glyphs  # Matplotlib would slow every call without a label

        if odd := next(filter(lacks_glyphs, self.texts), None):
            self.notes.append(f"no label: the font cannot show {odd!r}")
            return []
        return labels.letterings(self.texts, nozzle)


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
