"""Writing a picture back the way it came, or as PNG."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.files import atomic
from watermark_lab.images.formats import gif, jpeg, lossy, png, simple, tiff
from watermark_lab.images.picture import Picture
from watermark_lab.images.reading import open_still

# Each takes the picture, the file that it came from, and the file to write.
_REWRITERS: dict[str | None, Callable[[Picture, Path, Path], None]] = {
    "AVIF": lossy.rewrite_avif,
    "BMP": simple.rewrite_bmp,
    "GIF": gif.rewrite,
    "HEIF": lossy.rewrite_heif,
    "JPEG": jpeg.rewrite,
    "MPO": jpeg.rewrite,
    "PNG": png.rewrite,
    "TIFF": tiff.rewrite,
    "WEBP": lossy.rewrite_webp,
}


def write_picture(picture: Picture, path: Path, *, as_png: bool = False) -> list[str]:
    """Write atomically, in the source's format or as PNG. Returns a note on each thing that was not kept.

    A picture that is unchanged and keeps its format is copied byte for byte. One without a file is always PNG.
    """
    with atomic(path) as partial:
        source = picture.path
        is_converted = source is None or (as_png and _format_of(source) != "PNG")
        if source and not is_converted and not picture.is_changed:
            shutil.copyfile(source, partial)
            return []
        decoded = picture.decoded  # outside the `try`, whose errors are the encoders'
        try:
            if source and not is_converted:
                _REWRITERS[decoded.format](picture, source, partial)
            else:
                png.convert(picture, partial)
        except Exception as error:  # the encoders' errors, as for damaged metadata, share no base class
            raise InputError(f"{path}: cannot be written: {error}") from error
    return _losses(picture, is_converted)


def write_pixels(pixels: np.ndarray, path: Path) -> None:
    """Write a plain uint8 array atomically, in the format that the suffix names."""
    with atomic(path) as partial:
        Image.fromarray(pixels).save(partial, quality=90, subsampling=0, compress_level=3)


def _format_of(path: Path) -> str | None:
    with open_still(path) as image:
        return image.format


def _losses(picture: Picture, is_converted: bool) -> list[str]:
    decoded = picture.decoded
    notes = []
    if decoded.frames > 1:
        notes.append(f"only the main picture of the {decoded.frames} in the file was written")
    if decoded.format == "AVIF" and picture.path and lossy.is_deep_avif(picture.path):
        notes.append("written with 8 bits a sample")
    if decoded.format == "JPEG" and picture.path and ("mp" in decoded.info or jpeg.has_trailer(picture.path)):
        notes.append("what followed the picture in the file, such as a gain map or a motion clip, was not written")
    if decoded.format == "TIFF" and picture.path and tiff.channel_count(picture.path) > decoded.samples.shape[2]:
        notes.append("channels beside colour and transparency were not written")
    if picture.is_cmyk and is_converted:
        notes.append("CMYK was converted to RGB")
    if decoded.mode == "LAB":
        notes.append("Lab was converted to RGB")
    return notes
