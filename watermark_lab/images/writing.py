"""Writing a picture back the way it came, or as PNG."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.files import atomic
from watermark_lab.images.formats import gif, heif, jpeg, png, simple, tiff, webp
from watermark_lab.images.picture import Picture


class _Format(NamedTuple):
    """Both functions take all pages of a file, and name each thing that is not kept."""

    rewrite: Callable[[Sequence[Picture], Path], list[str]]
    lost_in_conversion: Callable[[Sequence[Picture]], list[str]] = lambda pages: []


_FORMATS = {
    "AVIF": _Format(heif.rewrite, heif.lost_in_conversion),
    "BMP": _Format(simple.rewrite_bmp, simple.bmp_losses),
    "GIF": _Format(gif.rewrite, gif.lost_in_conversion),
    "HEIF": _Format(heif.rewrite, heif.lost_in_conversion),
    "JPEG": _Format(jpeg.rewrite, jpeg.lost_in_conversion),
    "MPO": _Format(jpeg.rewrite, jpeg.lost_in_conversion),
    "PNG": _Format(png.rewrite),
    "TIFF": _Format(tiff.rewrite, tiff.lost_in_conversion),
    "WEBP": _Format(webp.rewrite, webp.lost_in_conversion),
}


def page_path(path: Path, number: int) -> Path:
    """Where a page goes if each needs a file of its own: a.png, a.page2.png, and so on."""
    return path if number == 1 else path.with_suffix(f".page{number}{path.suffix}")


def output_paths(pages: Sequence[Picture], path: Path, *, as_png: bool) -> list[Path]:
    """The files that `write_picture` writes. A PNG holds only one page."""
    return [page_path(path, number) for number in range(1, len(pages) + 1)] if as_png else [path]


def write_picture(
    pages: Sequence[Picture], path: Path, *, as_png: bool = False, check: Callable[[Path], None] | None = None
) -> list[str]:
    """Write all pages of a file atomically, in its format or as PNG. Returns a note on each thing that was not kept.

    A file that is unchanged and keeps its format is copied byte for byte. A picture without a file is always PNG.
    `check` sees a rewritten file before it appears, and may refuse it by raising.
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
            if file_format and not is_converted:
                lost = _FORMATS[file_format].rewrite(pages, partials[0])
            else:
                lost = _convert(pages, partials) + (
                    _FORMATS[file_format].lost_in_conversion(pages) if file_format else []
                )
        except InputError:
            raise
        except Exception as error:  # the encoders' errors, as for damaged metadata, share no base class
            raise InputError(f"{path}: cannot be written: {error}") from error
        if check and not is_converted:
            check(partials[0])
    return [f"not kept: {thing}" for thing in dict.fromkeys(lost)]


def write_pixels(pixels: np.ndarray, path: Path) -> None:
    """Write a plain uint8 array atomically, in the format that the suffix names."""
    with atomic(path) as partial:
        Image.fromarray(pixels).save(partial, quality=90, subsampling=0, compress_level=3)


def _convert(pages: Sequence[Picture], paths: Sequence[Path]) -> list[str]:
    lost = []
    for picture, path in zip(pages, paths, strict=True):
        png.convert(picture, path)
        lost += ["the CMYK colour space, which became RGB"] * picture.is_cmyk
        picture.release()
    return lost
