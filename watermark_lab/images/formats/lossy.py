"""Rewriting WebP, AVIF and HEIF.

These predict each block from its neighbours, so a part cannot be replaced: the whole picture is encoded again. The
files do not say at what quality they were saved, so it is found from their size.
"""

from __future__ import annotations

import bisect
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif

from watermark_lab.images.formats import exif
from watermark_lab.images.orientation import to_stored, upright_xmp
from watermark_lab.images.picture import Picture
from watermark_lab.images.reading import as_image

Encoder = Callable[..., bytes]

_QUALITIES = range(56, 100, 4)
_HEADROOM = 1.4  # a second generation needs more bytes to look like the first
_PATCH, _PATCHES_A_SIDE = 128, 4
_HEIF_TILE = 1024  # x265 takes memory by the frame, and phones write tiles too
_HEADER_BYTES = 1 << 16


def rewrite_webp(picture: Picture, path: Path) -> None:
    def encode(samples: np.ndarray, **options: Any) -> bytes:
        return _saved(samples, "WEBP", exact=True, **options)

    if _is_lossless_webp(picture.content):
        path.write_bytes(encode(_stored(picture), lossless=True, **_metadata(picture)))
    else:
        path.write_bytes(_encoded_like(picture.content, _stored(picture), encode, _metadata(picture)))


def rewrite_avif(picture: Picture, path: Path) -> None:
    header = picture.content[:_HEADER_BYTES]
    chroma = {0b011: "4:2:0", 0b010: "4:2:2", 0b000: "4:4:4"}.get(_av1_flags(header) >> 2 & 0b111, "4:0:0")

    def encode(samples: np.ndarray, **options: Any) -> bytes:
        return _saved(samples, "AVIF", subsampling=chroma, speed=8, **options)

    metadata = _metadata(picture)
    if "exif" in metadata:  # AVIF turns by a box of its own, so the picture is written upright
        metadata["exif"] = exif.without_orientation(metadata["exif"])
    if "xmp" in metadata:
        metadata["xmp"] = upright_xmp(metadata["xmp"])
    encoded = bytearray(_encoded_like(picture.content, picture.decoded.samples, encode, metadata))
    # Pillow labels everything sRGB, though it converts nothing: put back the primaries and the transfer curve.
    old, new = header.find(b"colrnclx"), encoded.find(b"colrnclx", 0, _HEADER_BYTES)
    if old >= 0 and new >= 0:
        encoded[new + 8 : new + 12] = header[old + 8 : old + 12]
    path.write_bytes(encoded)


def rewrite_heif(pages: Sequence[Picture], path: Path) -> None:
    def add(file: pillow_heif.HeifFile, picture: Picture, samples: np.ndarray, *kept: str) -> pillow_heif.HeifFile:
        height, width, channels = samples.shape
        mode = ("L", "LA", "RGB", "RGBA")[channels - 1] + ";16" * (samples.dtype == np.uint16)
        info = picture.decoded.info
        added = file.add_frombytes(mode, (width, height), samples.tobytes())
        added.info |= {key: info[key] for key in ("bit_depth", "nclx_profile", *kept) if key in info}
        return file

    def saved(file: pillow_heif.HeifFile, quality: int) -> bytes:
        encoded = io.BytesIO()
        file.save(encoded, quality=quality, chroma=chroma, tile_size=_HEIF_TILE, enc_params={"preset": "fast"})
        return encoded.getvalue()

    def trial(samples: np.ndarray, quality: int) -> bytes:
        return saved(add(pillow_heif.HeifFile(), main, samples), quality)

    main, whole = pages[0], pillow_heif.HeifFile()
    chroma = main.decoded.info.get("chroma")
    for picture in sorted(pages, key=lambda picture: (picture.page and picture.page.position) or 0):
        add(whole, picture, _stored(picture), "primary", "icc_profile", "icc_profile_type", "exif", "xmp", "metadata")
    share = main.decoded.samples.size / sum(picture.decoded.samples.size for picture in pages)
    source_bytes = len(main.content) * share - sum(map(len, _metadata(main).values()))
    path.write_bytes(saved(whole, _quality_for(source_bytes, _stored(main), trial)))


def is_deep_avif(content: bytes) -> bool:
    return bool(_av1_flags(content) & 0b0100_0000)


def _encoded_like(source: bytes, samples: np.ndarray, encode: Encoder, metadata: dict[str, Any]) -> bytes:
    source_bytes = len(source) - sum(len(block) for block in metadata.values())
    return encode(samples, quality=_quality_for(source_bytes, samples, encode), **metadata)


def _quality_for(source_bytes: float, samples: np.ndarray, encode: Encoder) -> int:
    """The lowest quality that spends as many bytes a pixel as the source did."""
    sample = _mosaic(samples)
    budget = _HEADROOM * source_bytes * sample.size / samples.size
    step = bisect.bisect_left(_QUALITIES[:-1], budget, key=lambda quality: len(encode(sample, quality=quality)))
    return _QUALITIES[step]


def _mosaic(samples: np.ndarray) -> np.ndarray:
    """Patches from all over the picture, aligned to the codecs' blocks, that stand in for it in trial encodings."""

    def spread(length: int) -> np.ndarray:
        if length <= _PATCH * _PATCHES_A_SIDE:
            return np.arange(length)
        starts = ((np.arange(_PATCHES_A_SIDE) + 0.5) / _PATCHES_A_SIDE * (length // _PATCH)).astype(int) * _PATCH
        return np.add.outer(starts, np.arange(_PATCH)).ravel()

    return samples[np.ix_(spread(samples.shape[0]), spread(samples.shape[1]))]


def _stored(picture: Picture) -> np.ndarray:
    return to_stored(picture.decoded.samples, picture.decoded.orientation)


def _metadata(picture: Picture) -> dict[str, Any]:
    return {key: value for key in ("icc_profile", "exif", "xmp") if (value := picture.decoded.info.get(key))}


def _saved(samples: np.ndarray, file_format: str, **options: Any) -> bytes:
    encoded = io.BytesIO()
    as_image(samples).save(encoded, file_format, **options)
    return encoded.getvalue()


def _av1_flags(header: bytes) -> int:
    """The byte of the AV1 configuration that gives bit depth and chroma subsampling."""
    return header[header.find(b"av1C") + 6]


def _is_lossless_webp(content: bytes) -> bool:
    with io.BytesIO(content) as file:
        file.seek(12)
        while (header := file.read(8)) and not header.startswith((b"VP8 ", b"VP8L")):
            length = int.from_bytes(header[4:], "little")
            file.seek(length + length % 2, io.SEEK_CUR)
    return header.startswith(b"VP8L")
