"""Passing EXIF through Pillow unharmed.

Pillow reads text as Latin-1 but writes ASCII, which turns the © of a copyright notice into a question mark. It writes
bytes as they are.
"""

from __future__ import annotations

from typing import Any

from PIL import ExifTags, Image

DIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)


def as_written(value: Any) -> Any:
    return value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value


def directory(exif: Image.Exif, pointer: int) -> dict[int, Any]:
    """One of the `DIRECTORIES`, without its own pointer into the old file."""
    return {tag: as_written(value) for tag, value in exif.get_ifd(pointer).items() if tag != ExifTags.IFD.Interop}


def without_orientation(block: bytes) -> bytes:
    old, new = Image.Exif(), Image.Exif()
    old.load(block)
    for tag in old.keys() - {ExifTags.Base.Orientation}:
        new[tag] = directory(old, tag) if tag in DIRECTORIES else as_written(old[tag])
    return new.tobytes()
