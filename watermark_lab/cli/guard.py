"""The one rule that protects a call's inputs: nothing is written where the search for inputs reaches."""

from __future__ import annotations

import os
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from watermark_lab.errors import InputError
from watermark_lab.images import find_pictures

_SIGN = ".watermark-lab-output"  # tells results from originals, in an output folder that lies inside an input


class InputGuard:
    """Knows the places of the inputs: the files and folders named, and whatever links in those folders lead to.

    An output `folder` inside such a place is exempt, provided that it holds only results.
    """

    def __init__(self, roots: Sequence[Path], folder: Path) -> None:
        self._places = Ledger()
        self._exempt = b""
        is_signed = (folder / _SIGN).exists()
        for root in roots:
            self._add(root)
        if self._places.owner(identity(folder)):
            raise InputError(f"{folder}: the output folder is an input; choose another")
        for root in roots:
            for _ in find_pictures(root, skip=folder if is_signed else None, failures=[], on_link=self._add):
                pass
        if self.is_input(folder):
            # The search passes over a hidden folder, unless a link leads to it.
            is_hidden = Path(os.path.realpath(folder)).name.startswith(".") and not self._places.owner(identity(folder))
            if not (is_signed or is_hidden):
                _sign(folder)
            folder.mkdir(parents=True, exist_ok=True)
            self._exempt = identity(folder)

    def is_input(self, path: Path) -> bool:
        """Whether `path` is an input, or would lie among them. The nearest known place decides."""
        for place in _identities_upwards(path):
            if place == self._exempt:
                return False
            if self._places.owner(place):
                return True
        return False

    def _add(self, path: Path) -> None:
        if place := identity(path):
            self._places.claim(place, path)


class Ledger:
    """A map to paths in a temporary database, so that memory stays flat over millions of files."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)  # any thread may be the one to collect it
        self._database.execute("CREATE TABLE claims (name BLOB PRIMARY KEY, owner BLOB)")
        weakref.finalize(self, self._database.close)

    def owner(self, name: bytes | Path) -> Path | None:
        row = self._database.execute("SELECT owner FROM claims WHERE name = ?", [bytes(name)]).fetchone()
        return Path(os.fsdecode(row[0])) if row else None

    def claim(self, name: bytes | Path, owner: Path) -> None:
        self._database.execute("INSERT OR IGNORE INTO claims VALUES (?, ?)", [bytes(name), bytes(owner)])


def identity(path: Path) -> bytes:
    """The same through any link or mount, and in any case where names ignore it. Empty if there is no such file."""
    with suppress(OSError):
        status = path.stat()
        return b"%d:%d" % (status.st_dev, status.st_ino)
    return b""


def _identities_upwards(path: Path) -> Iterator[bytes]:
    real = Path(os.path.realpath(path))  # Path.resolve raises for a link that leads in a circle.
    return filter(None, map(identity, [real, *real.parents]))


def _sign(folder: Path) -> None:
    """Pictures in a folder inside an input count as results only if the folder began as a place for them."""
    if folder.exists() and any(find_pictures(folder)):
        raise InputError(
            f"{folder}: it lies inside an input, and its pictures may be originals; "
            f"choose another folder, or create {folder / _SIGN} if they are not"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _SIGN).touch()
