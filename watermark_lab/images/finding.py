"""Listing the pictures that a path names."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from watermark_lab.errors import InputError

PICTURE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jpe", ".jpeg", ".jpg", ".mpo"}
    | {".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)


def find_pictures(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield `path` if it is a file, or else the pictures below it, lazily and in sorted order.

    A folder is searched by suffix, and hidden files and folders in it are skipped.
    """
    path = Path(path)
    if path.is_dir():
        yield from _pictures_below(path, ancestors=frozenset())
    elif path.exists():
        yield path
    else:
        raise InputError(f"{path}: no such file or folder")


def _pictures_below(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real_folder = folder.resolve()
    if real_folder in ancestors:  # a link back up the tree
        return
    try:
        with os.scandir(folder) as entries:
            visible = sorted((e.name, e.is_dir()) for e in entries if not e.name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    for name, is_folder in visible:
        path = folder / name
        if is_folder:
            yield from _pictures_below(path, ancestors | {real_folder})
        elif path.suffix.lower() in PICTURE_SUFFIXES:
            yield path
