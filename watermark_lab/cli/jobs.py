"""Turning PATH... into jobs: which pictures are due, and where each result goes."""

from __future__ import annotations

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from watermark_lab.errors import InputError
from watermark_lab.images import find_pictures

_SIGN = ".watermark-lab-output"  # tells results from originals, in an output folder that lies inside an input


@dataclass(frozen=True)
class Outputs:
    """Files that mirror the inputs below `folder`, with `suffix` or else the input's own.

    An existing file is kept unless `overwrite` is set. Its input is then skipped, which resumes
    an interrupted run; but where the files are `extras` beside a printed answer, it is still done.
    `spared` is a further input, such as a mask.
    """

    folder: Path
    suffix: str | None = None
    overwrite: bool = False
    extras: bool = False
    spared: Path | None = None


@dataclass(frozen=True)
class Job:
    path: Path
    output: Path | None = None  # None where nothing is to be written
    kept: Path | None = None  # an existing output that stays as it is
    error: InputError | None = None  # why the job cannot start


@dataclass(frozen=True)
class Batch:
    """The inputs of one call. `resume` is the JSON output of an earlier one."""

    paths: Sequence[Path]
    outputs: Outputs | None = None
    shard: tuple[int, int] = (1, 1)
    resume: Path | None = None

    def jobs(self) -> Iterator[Job]:
        with closing(_Ledger()) as claims, closing(_Ledger()) as answered, closing(_Ledger()) as originals:
            for path in _answered_paths(self.resume) if self.resume else ():
                answered.claim(_spelt(path), path)
            skip = self.outputs.folder if self.outputs else None
            placer = _Placer(self.outputs, self.paths, claims, originals) if self.outputs else None
            if self.outputs and self.outputs.overwrite:  # An input may be a link to where an earlier output goes.
                for job, _ in self._inputs(skip if (self.outputs.folder / _SIGN).exists() else None):
                    originals.claim(_real(job.path), job.path)
            for job, relative in self._inputs(skip):
                # Every shard places every input, so that all agree on who has an output's name.
                placed = placer.place(job.path, relative) if placer and not job.error else job
                if placed and self._is_in_shard(relative) and not answered.owner(_spelt(job.path)):
                    yield placed

    def _inputs(self, skip: Path | None) -> Iterator[tuple[Job, Path]]:
        for root in self.paths:
            unreadable: list[tuple[Path, InputError]] = []
            is_empty = True
            for path in find_pictures(root, skip=skip, failures=unreadable):
                is_empty = False
                yield Job(path), Path(path.name) if path == root else path.relative_to(root)
            if is_empty and not unreadable:
                unreadable.append((root, InputError(f"{root}: no pictures in this folder")))
            for path, error in unreadable:
                yield Job(path, error=error), Path(path.name)

    def _is_in_shard(self, relative: Path) -> bool:
        # By name and not by position, so that shares stay the same when the folder grows.
        index, count = self.shard
        return zlib.crc32(os.fsencode(relative.as_posix())) % count == index - 1


class _Ledger:
    """A map of paths in a temporary database, so that memory stays flat over millions of files."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE claims (name BLOB PRIMARY KEY, owner BLOB)")

    def owner(self, name: Path) -> Path | None:
        query = "SELECT owner FROM claims WHERE name = ?"
        row = self._database.execute(query, [bytes(name)]).fetchone()
        return Path(os.fsdecode(row[0])) if row else None

    def claim(self, name: Path, owner: Path) -> None:
        query = "INSERT OR IGNORE INTO claims VALUES (?, ?)"
        self._database.execute(query, [bytes(name), bytes(owner)])

    def close(self) -> None:
        self._database.close()


class _Placer:
    """Gives each input an output that is neither an input nor another input's output."""

    def __init__(self, outputs: Outputs, roots: Sequence[Path], claims: _Ledger, originals: _Ledger) -> None:
        self._outputs = outputs
        self._claims, self._originals = claims, originals
        real_folder = _real(outputs.folder)
        real_roots = {_real(root) for root in roots}
        if real_folder in real_roots:
            raise InputError(f"{outputs.folder}: the output folder is an input; choose another")
        # The search skips an output folder inside an input folder, so nothing there is an input.
        self._protected = real_roots - set(real_folder.parents)
        spelt = _spelt(outputs.folder)
        is_inside = self._protected != real_roots or any(_spelt(root) in spelt.parents for root in roots)
        if is_inside and not spelt.name.startswith("."):  # A hidden folder holds no inputs.
            _adopt(outputs.folder)
        if outputs.spared:
            self._protected.add(_real(outputs.spared))

    def place(self, path: Path, relative: Path) -> Job | None:
        """Return None for a file that was already listed."""
        suffix = self._outputs.suffix
        output = self._outputs.folder / (relative.with_suffix(suffix) if suffix else relative)
        rival = self._claims.owner(output)
        if rival and self._outputs.extras and _real(rival) != _real(path):  # A preview's name must not cost an answer.
            output = self._outputs.folder / f"{relative}{suffix}"
            rival = self._claims.owner(output)
        if rival:
            if _real(rival) == _real(path):
                return None
            return Job(path, error=InputError(f"{path}: {output} is already the output of {rival}"))
        self._claims.claim(output, path)
        real = _real(output)
        if real == _real(path) or self._originals.owner(real) or not self._protected.isdisjoint([real, *real.parents]):
            return Job(path, error=InputError(f"{path}: its output {output} is among the inputs"))
        if output.exists() and not self._outputs.overwrite:
            return Job(path, kept=output)
        return Job(path, output)


def _adopt(folder: Path) -> None:
    """Pictures in a folder inside an input count as results only if the folder began as a place for them."""
    if not (folder.exists() and any(find_pictures(folder))):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _SIGN).touch()
    elif not (folder / _SIGN).exists():
        raise InputError(
            f"{folder}: it lies inside an input, and its pictures may be originals; "
            f"choose another folder, or create {folder / _SIGN} if they are not"
        )


def _spelt(path: Path) -> Path:
    """In full and without `..`, but with its links not followed."""
    return Path(os.path.normpath(path.absolute()))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises for a link that leads in a circle.


def _answered_paths(json_lines: Path) -> Iterator[Path]:
    with json_lines.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line)
                if "error" not in record:
                    yield Path(record["path"])
            except (ValueError, KeyError, TypeError) as error:
                if line.isspace() or (line.startswith(b'{"path"'[: len(line)]) and isinstance(error, ValueError)):
                    continue  # An earlier run was stopped as it wrote this line.
                raise InputError(f"{json_lines}: line {number} is not --json output") from error
