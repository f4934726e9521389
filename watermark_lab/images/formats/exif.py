"""Passing EXIF through Pillow unharmed.

Pillow reads text as Latin-1 but writes ASCII, which turns the © of a copyright notice into a question mark. It writes
bytes as they are.
"""

from __future__ import annotations

from typing import Any

from PIL import ExifTags, Image

from watermark_lab.images import previews

DIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)


def as_written(value: Any) -> Any:
    """Also without any preview that a maker's note or the like holds."""
    if isinstance(value, bytes):
        return previews.blanked(value)
    return value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value


def directory(exif: Image.Exif, pointer: int) -> dict[int, Any]:
    """One of the `DIRECTORIES`, without its own pointer into the old file."""
    return {tag: as_written(value) for tag, value in exif.get_ifd(pointer).items() if tag != ExifTags.IFD.Interop}
