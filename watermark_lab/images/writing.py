"""Writing a picture back the way it came, or as PNG."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.files import atomic
from watermark_lab.images.formats import gif, jpeg, lossy, png, simple, tiff
from watermark_lab.images.picture import Picture

_REWRITERS: dict[str | None, Callable[[Picture, Path], None]] = {
    "AVIF": lossy.rewrite_avif,
    "BMP": simple.rewrite_bmp,
    "GIF": gif.rewrite,
    "JPEG": jpeg.rewrite,
    "MPO": jpeg.rewrite,
    "PNG": png.rewrite,
    "WEBP": lossy.rewrite_webp,
}
_REWRITERS_OF_PAGES: dict[str | None, Callable[[Sequence[Picture], Path], None]] = {
    "HEIF": lossy.rewrite_heif,
    "TIFF": tiff.rewrite,
}


def page_path(path: Path, number: int) -> Path:
    """Where a page goes if each needs a file of its own: a.png, a.page2.png, and so on."""
    return path if number == 1 else path.with_suffix(f".page{number}{path.suffix}")


def output_paths(pages: Sequence[Picture], path: Path, *, as_png: bool) -> list[Path]:
    """The files that `write_picture` writes. A PNG holds only one page."""
    return [page_path(path, number) for number in range(1, len(pages) + 1)] if as_png else [path]


def write_picture(pages: Sequence[Picture], path: Path, *, as_png: bool = False) -> list[str]:
    """Write all pages of a file atomically, in its format or as PNG. Returns a note on each thing that was not kept.

    A file that is unchanged and keeps its format is copied byte for byte. A picture without a file is always PNG.
    """
    first = pages[0]
    file_format = first.page.format if first.page else None
    is_converted = file_format is None or (as_png and file_format != "PNG")
    with ExitStack() as finishing:  # `path` appears last, so where it exists, all pages do
        partials = [finishing.enter_context(atomic(one)) for one in output_paths(pages, path, as_png=as_png)]
        if not is_converted and not any(picture.is_changed for picture in pages):
            partials[0].write_bytes(first.content)
            return []
        try:
            if is_converted:
                for picture, partial in zip(pages, partials, strict=True):
                    png.convert(picture, partial)
                    picture.release()
            elif file_format in _REWRITERS_OF_PAGES:
                _REWRITERS_OF_PAGES[file_format](pages, partials[0])
            else:
                _REWRITERS[file_format](first, partials[0])
        except InputError:
            raise
        except Exception as error:  # the encoders' errors, as for damaged metadata, share no base class
            raise InputError(f"{path}: cannot be written: {error}") from error
    return _losses(first, is_converted)


def write_pixels(pixels: np.ndarray, path: Path) -> None:
    """Write a plain uint8 array atomically, in the format that the suffix names."""
    with atomic(path) as partial:
        Image.fromarray(pixels).save(partial, quality=90, subsampling=0, compress_level=3)


def _losses(picture: Picture, is_converted: bool) -> list[str]:
    decoded = picture.decoded
    notes = []
    if decoded.format == "MPO":
        notes.append("only the main picture in the file was written")
    if decoded.format == "AVIF" and picture.path and lossy.is_deep_avif(picture.content):
        notes.append("written with 8 bits a sample")
    if decoded.format == "JPEG" and picture.path and ("mp" in decoded.info or jpeg.has_trailer(picture.content)):
        notes.append("what followed the picture in the file, such as a gain map or a motion clip, was not written")
    if decoded.format == "TIFF" and picture.path and tiff.channel_count(picture) > decoded.samples.shape[2]:
        notes.append("channels beside colour and transparency were not written")
    if picture.is_cmyk and is_converted:
        notes.append("CMYK was converted to RGB")
    if decoded.mode == "LAB":
        notes.append("Lab was converted to RGB")
    return notes
