"""Listing the pictures that a path names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from watermark_lab.errors import InputError

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif"}
    | {".gif", ".bmp"}
)


def find_pictures(
    path: str | os.PathLike[str],
    *,
    skip: Path | None = None,
    failures: list[tuple[Path, InputError]] | None = None,
    on_link: Callable[[Path], None] | None = None,
    suffixes: frozenset[str] = PICTURE_SUFFIXES,
) -> Iterator[Path]:
    """Yield `path` if it is a file, or else the pictures below it, lazily and in sorted order.

    A folder is searched by suffix; hidden files and folders, and the folder `skip`, are left out.
    A path that cannot be listed raises InputError, or is added to `failures` if that is given.
    `on_link` is told of each symbolic link that the search follows.
    """

    def search(path: Path, closed: frozenset[Path]) -> Iterator[Path]:
        try:
            with os.scandir(path) as entries:
                listing = sorted((e.name, _is_folder(e), e.is_symlink()) for e in entries if e.name[0] != ".")
        except OSError as error:
            failure = InputError(f"{path}: {error.strerror}")
            if failures is None:
                raise failure from error
            failures.append((path, failure))
            return
        closed |= {path.resolve()}  # a link back up the tree would never end
        for name, is_folder, is_link in listing:
            child = path / name
            if child.resolve() in closed if is_folder else child.suffix.lower() not in suffixes:
                continue
            if is_link and on_link:
                on_link(child)
            yield from search(child, closed) if is_folder else [child]

    if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises where a parent cannot be read)
        return iter([Path(path)])
    return search(Path(path), frozenset([Path(os.path.realpath(skip))] if skip else []))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # The entry's own test raises for a link that leads in a circle, which would fail the whole folder.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
