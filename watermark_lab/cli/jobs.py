"""Turning PATH... into jobs: which pictures are due, and where each result goes."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from watermark_lab.cli.guard import InputGuard, Ledger
from watermark_lab.errors import InputError
from watermark_lab.images import find_pictures


@dataclass(frozen=True)
class Outputs:
    """Files that mirror the inputs below `folder`, with `suffix` or else the input's own.

    An existing file is kept unless `overwrite` is set. Its input is then skipped, which resumes
    an interrupted run; but where the files are `extras` beside a printed answer, it is still done.
    `spared` are further inputs, such as a mask.
    """

    folder: Path
    suffix: str | None = None
    overwrite: bool = False
    extras: bool = False
    spared: Sequence[Path | None] = ()


@dataclass(frozen=True)
class Job:
    path: Path
    output: Path | None = None  # None where nothing is to be written
    kept: Path | None = None  # an existing output that stays as it is
    error: InputError | None = None  # why the job cannot start
    placer: _Placer | None = field(default=None, repr=False, compare=False)

    def claim(self, output: Path) -> bool:
        """Reserve a further output. False if it exists and is to be kept; InputError if it may never be written."""
        assert self.placer
        return self.placer.claim(output, self.path)


@dataclass(frozen=True)
class Batch:
    """The inputs of one call.

    `resume` is the JSON output of an earlier one. Its inputs are skipped, unless their line has an error or a null
    `answer_key`: those are tried again, so that the exit status still tells of them.
    """

    paths: Iterable[str | Path]  # read more than once
    outputs: Outputs | None = None
    shard: tuple[int, int] = (1, 1)
    resume: Path | None = None
    answer_key: str = "path"

    def jobs(self) -> Iterator[Job]:
        answered = Ledger()
        for path in _answered_paths(self.resume, self.answer_key) if self.resume else ():
            answered.claim(_spelt(path), path)
        placer = _Placer(self.outputs, self._guard) if self.outputs else None
        for job, relative in self._inputs(self.outputs.folder if self.outputs else None):
            # Every shard places every input, so that all agree on who has an output's name.
            placed = placer.place(job.path, relative) if placer and not job.error else job
            if placed and is_in_share(relative.as_posix(), self.shard) and not answered.owner(_spelt(job.path)):
                yield placed

    @cached_property
    def _guard(self) -> InputGuard:
        assert self.outputs
        return InputGuard([*map(Path, self.paths), *filter(None, self.outputs.spared)], self.outputs.folder)

    def _inputs(self, skip: Path | None) -> Iterator[tuple[Job, Path]]:
        for root in map(Path, self.paths):
            unreadable: list[tuple[Path, InputError]] = []
            is_empty = True
            for path in find_pictures(root, skip=skip, failures=unreadable):
                is_empty = False
                yield Job(path), Path(path.name) if path == root else path.relative_to(root)
            if is_empty and not unreadable:
                unreadable.append((root, InputError(f"{root}: no pictures in this folder")))
            for path, error in unreadable:
                yield Job(path, error=error), Path(path.name)


def is_in_share(name: str, share: tuple[int, int]) -> bool:
    """For `--shard I/N`. By name and not by position, so that shares stay the same when the folder grows."""
    index, count = share
    return zlib.crc32(os.fsencode(name)) % count == index - 1


class _Placer:
    """Gives each input an output that is neither an input nor another input's output."""

    def __init__(self, outputs: Outputs, guard: InputGuard) -> None:
        self._outputs, self._guard = outputs, guard
        self._claims = Ledger()

    def place(self, path: Path, relative: Path) -> Job | None:
        """Return None for a file that was already listed."""
        suffix = self._outputs.suffix
        output = self._outputs.folder / (relative.with_suffix(suffix) if suffix else relative)
        rival = self._claims.owner(output)
        if rival and self._outputs.extras and _real(rival) != _real(path):  # A preview's name must not cost an answer.
            output = self._outputs.folder / f"{relative}{suffix}"
            rival = self._claims.owner(output)
        if rival and _real(rival) == _real(path):
            return None
        try:
            return Job(path, output, placer=self) if self.claim(output, path) else Job(path, kept=output)
        except InputError as error:
            return Job(path, error=error)

    def claim(self, output: Path, path: Path) -> bool:
        if rival := self._claims.owner(output):
            raise InputError(f"{path}: {output} is already the output of {rival}")
        self._claims.claim(output, path)
        if self._guard.is_input(output):
            raise InputError(f"{path}: its output {output} is among the inputs")
        return self._outputs.overwrite or not output.exists()


def _spelt(path: Path) -> Path:
    """In full and without `..`, but with its links not followed."""
    return Path(os.path.normpath(path.absolute()))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises for a link that leads in a circle.


def _answered_paths(json_lines: Path, answer_key: str) -> Iterator[Path]:
    with json_lines.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line)
                if "error" not in record and record[answer_key] is not None:
                    yield Path(record["path"])
            except (ValueError, KeyError, TypeError) as error:
                if line.isspace() or (line.startswith(b'{"path"'[: len(line)]) and isinstance(error, ValueError)):
                    continue  # An earlier run was stopped as it wrote this line.
                raise InputError(f"{json_lines}: line {number} is not this command's --json output") from error
