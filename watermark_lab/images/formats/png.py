"""Writing PNG: new pixel chunks among the source's own chunks, or among metadata from another format."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image, ImageCms

from watermark_lab.images.formats.metadata import Metadata, portable_metadata
from watermark_lab.images.formats.png_metadata import clean_chunk, raw_profile
from watermark_lab.images.formats.simple import in_source_mode
from watermark_lab.images.picture import Picture

Chunk = tuple[bytes, bytes]

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COMPRESSION_LEVEL = 4  # on photos, a few percent larger than level 6 at a fraction of the time
# Chunks that hold the pixels, or mean something only for one way of storing them.
_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"bKGD", b"sBIT", b"hIST", b"iDOT"}


def rewrite(pages: Sequence[Picture], path: Path) -> list[str]:
    (picture,) = pages
    if picture.decoded.mode in ("P", "1"):
        encoded = io.BytesIO()
        in_source_mode(picture).save(encoded, "PNG")
    else:
        encoded = _encoded(picture.stored)
    source = io.BytesIO(picture.content)
    old = [chunk for chunk in _chunks(source) if chunk[0] not in _PIXEL_CHUNKS]
    new = [clean_chunk(*chunk) for chunk in old]
    _write(path, encoded, filter(None, new))
    lost = [f"the chunk {kind.decode('latin-1')}" for (kind, _), kept in zip(old, new, strict=True) if not kept]
    return lost + ["what followed the picture in the file"] * bool(source.read().strip(b"\0\r\n "))


def convert(picture: Picture, path: Path) -> None:
    """Write upright, since few viewers turn a PNG by its EXIF."""
    metadata = portable_metadata(picture)
    pixels = picture.pixels
    if picture.is_cmyk and metadata.icc_profile:
        pixels = _cmyk_as_srgb(picture, metadata.icc_profile)
        metadata.icc_profile = None
    _write(path, _encoded(pixels), _metadata_chunks(metadata))


def _cmyk_as_srgb(picture: Picture, icc_profile: bytes) -> np.ndarray:
    samples = picture.decoded.samples
    inks = Image.frombytes("CMYK", samples.shape[1::-1], (samples >> 8 * (samples.itemsize - 1)).astype(np.uint8))
    try:
        shown = ImageCms.profileToProfile(
            inks, io.BytesIO(icc_profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except ImageCms.PyCMSError as error:
        raise ValueError(f"its CMYK colour profile is damaged ({error})") from error
    return np.asarray(shown)


def _encoded(samples: np.ndarray) -> io.BytesIO:
    # One filter for all rows: trying five on each takes longer than the compression.
    samples = np.ascontiguousarray(samples[..., 0] if samples.shape[2:] == (1,) else samples)
    return io.BytesIO(imagecodecs.png_encode(samples, _COMPRESSION_LEVEL, filter=imagecodecs.PNG.FILTER.PAETH))


def _metadata_chunks(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.icc_profile:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)
    if metadata.colour_codes:
        yield b"cICP", bytes([*metadata.colour_codes, 0, 1])
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if metadata.xmp:
        yield b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + metadata.xmp
    if metadata.iptc:
        yield b"tEXt", b"Raw profile type iptc\0" + raw_profile(b"iptc", metadata.iptc)
    if metadata.comment:
        yield b"iTXt", b"Comment\0\0\0\0\0" + metadata.comment.encode()
    if metadata.dpi:
        yield b"pHYs", struct.pack(">IIB", *(round(dots / 0.0254) for dots in metadata.dpi), 1)


def _write(path: Path, encoded: BinaryIO, metadata: Iterable[Chunk]) -> None:
    encoded.seek(0)
    pixel_chunks = (chunk for chunk in _chunks(encoded) if chunk[0] in _PIXEL_CHUNKS)
    with path.open("wb") as file:
        file.write(_SIGNATURE)
        for chunks in ([next(pixel_chunks)], metadata, pixel_chunks):
            for kind, content in chunks:
                file.write(struct.pack(">I4s", len(content), kind) + content)
                file.write(struct.pack(">I", zlib.crc32(content, zlib.crc32(kind))))


def _chunks(file: BinaryIO) -> Iterator[Chunk]:
    file.seek(len(_SIGNATURE))
    kind = None
    while kind != b"IEND" and len(header := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        yield kind, file.read(length)
        file.seek(4, io.SEEK_CUR)  # the checksum
