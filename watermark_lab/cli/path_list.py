"""`-` among a command's inputs: a list of them on standard input."""

from __future__ import annotations

import codecs
import io
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from watermark_lab.errors import InputError


class PathList:
    """Can be read several times, and holds a long list on disk and not in memory."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words, self._copy = words, None
        if "-" in words:
            if sys.stdin.isatty():
                raise InputError("- stands for a list of paths on standard input, but that is a terminal")
            self._copy = Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()), "list")
            with self._copy.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)

    def __iter__(self) -> Iterator[str]:
        for word in self._words:
            yield from _lines(self._copy) if self._copy and word == "-" else [word]


def _lines(path: Path) -> Iterator[str]:
    """One path on each line, or each ended by a zero byte as `find -print0` does."""
    with path.open("rb") as file:
        start = file.peek(4096)
        is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes
        if not is_utf16 and (b"\0\0" in start or start.startswith((b"\xff\xd8", b"\x89PNG"))):
            raise InputError("standard input is a list of paths, not a picture or a shard")
        ends = "\0" if b"\0" in start and not is_utf16 else "\n"
        text = io.TextIOWrapper(
            file, "utf-16" if is_utf16 else "utf-8-sig", "surrogateescape", newline="" if ends == "\0" else None
        )
        rest = ""
        while chunk := text.read(1 << 16):
            *lines, rest = (rest + chunk).split(ends)
            yield from filter(str.strip, lines)
        yield from filter(str.strip, [rest])
