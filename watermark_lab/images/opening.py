"""Opening a picture within the limits, and listing the pages of a file."""

from __future__ import annotations

import io
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

import numpy as np
import pillow_heif
from PIL import Image, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError

from watermark_lab.errors import InputError
from watermark_lab.images.containers import jpeg, tiff
from watermark_lab.images.containers.tiff import TiffPage

PIXEL_LIMIT = 110_000_000
PAGE_LIMIT = 5_000
TOO_LARGE = f"larger than the limit of {PIXEL_LIMIT // 10**6} megapixels"
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "HEIF", "WEBP", "AVIF")  # and TIFF, which `TiffPage` opens
_ANIMATED_FORMATS = {"AVIF", "GIF", "PNG", "WEBP"}

pillow_heif.register_heif_opener(thumbnails=False)
Image.MAX_IMAGE_PIXELS = 2 * PIXEL_LIMIT  # Pillow decodes an AVIF only up to half of this. `_checked` holds the limit.


@dataclass(frozen=True)
class Page:
    """One of the pictures in a file. Page 1 is the one that a viewer shows first."""

    path: Path | None  # None for a file that was given as bytes
    format: str | None = None  # Pillow's name
    number: int | None = None  # from 1; None in a file of one page
    position: int | None = None  # the offset of a TIFF's directory or a further JPEG, or the index in a HEIF
    content: bytes | None = field(default=None, repr=False)  # the whole file, if it is no longer read from `path`

    def __str__(self) -> str:
        name = str(self.path or "the picture")
        return f"{name}: page {self.number}" if self.number else name

    @classmethod
    def first_of(cls, file: object) -> Page:
        return cls(None, content=file) if isinstance(file, bytes) else cls(checked_path(file))

    def __fspath__(self) -> str:
        return os.fspath(checked_path(self.path))

    def open(self) -> IO[bytes]:
        return checked_path(self.path).open("rb") if self.content is None else io.BytesIO(self.content)


PictureSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | Page


def pages_of(source: PictureSource, *, in_memory: bool = False) -> list[PictureSource]:
    """Every picture in a file, without its previews. Pages `in_memory` do not notice what becomes of the file."""
    if isinstance(source, Image.Image | np.ndarray | Page):
        return [source]
    first = Page.first_of(source)
    with naming_failures(first), first.open() as file:
        image = _opened(file, None)
        positions = _positions(image, file)
        file.seek(0)
        content = file.read() if in_memory else first.content
    return [
        Page(first.path, image.format, number if len(positions) > 1 else None, position, content)
        for number, position in enumerate(positions, start=1)
    ]


@contextmanager
def open_still(source: str | os.PathLike[str] | bytes | Image.Image | Page) -> Iterator[Image.Image]:
    """Open a picture, or a file's first page. Failures to decode it in the block become InputError."""
    if isinstance(source, Image.Image):
        with naming_failures("the picture"):
            # Pillow scrambles a turned TIFF that it opened by name, so one that is not loaded yet is opened anew.
            if isinstance(source, TiffImagePlugin.TiffImageFile) and source.tile and source.fp:
                source = TiffPage(source.fp, source.tag_v2.offset)
            yield _checked(source)
    else:
        page = source if isinstance(source, Page) else Page.first_of(source)
        with naming_failures(page), page.open() as file:
            yield _opened(file, page.position)


def checked_path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected the path of a picture, not {type(source).__name__}")
    return Path(source)


@contextmanager
def naming_failures(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not a picture, or not in a supported format") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: {TOO_LARGE}") from error
    except Exception as error:  # the decoders report a damaged file with errors that share no base class
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"{name}: {cause}") from error


def _opened(file: IO[bytes], position: int | None) -> Image.Image:
    signature = file.read(4)
    if signature.startswith(jpeg.START) and position:
        file.seek(position)
        return _checked(JpegImagePlugin.JpegImageFile(io.BytesIO(file.read())))
    if signature in TiffImagePlugin.PREFIXES:
        return _checked(TiffPage(file, position or next(_tiff_pages(file), None)))
    image = Image.open(file, formats=_FORMATS)
    if position is not None:
        image.seek(position)
    return _checked(image)


def _positions(image: Image.Image, file: IO[bytes]) -> list[int | None]:
    positions: list[int | None] = []
    if image.format == "TIFF":
        positions += itertools.islice(_tiff_pages(file), PAGE_LIMIT + 1)
    elif image.format == "HEIF":
        positions += sorted(range(cast(pillow_heif.HeifImageFile, image).n_frames), key=lambda i: i != image.tell())
    elif image.format == "MPO":
        file.seek(0)
        positions += [None, *(one.start for one in jpeg.indexed_attachments(file.read()) if one.kind == "view")]
    if len(positions) > PAGE_LIMIT:
        raise ValueError(f"more pages than the limit of {PAGE_LIMIT}")
    return positions or [None]


def _tiff_pages(file: IO[bytes]) -> Iterator[int]:
    return (tags.offset for tags in tiff.directories(file) if tiff.is_page(tags))


def _checked(image: Image.Image) -> Image.Image:
    if image.width * image.height > PIXEL_LIMIT:
        raise ValueError(f"{image.width} x {image.height} is {TOO_LARGE}")
    if image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False):
        raise ValueError("an animation; only still pictures are supported")
    return image
