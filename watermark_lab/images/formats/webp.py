"""Rewriting a WebP, lossless if it was."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from watermark_lab.images import previews
from watermark_lab.images.formats.quality import quality_for
from watermark_lab.images.picture import Picture
from watermark_lab.images.reading import as_image

_KNOWN_CHUNKS = {b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ICCP", b"EXIF", b"XMP ", b"ANIM", b"ANMF"}


def rewrite(pages: Sequence[Picture], path: Path) -> list[str]:
    (picture,) = pages
    info, chunks, samples = picture.decoded.info, _chunk_sizes(picture.content), picture.stored
    options: dict[str, Any] = {
        "icc_profile": info.get("icc_profile"),
        "exif": previews.clean_exif(info.get("exif", b"")),
        "xmp": previews.clean_xmp(info.get("xmp", b"")),
    }
    if b"VP8L" in chunks:
        options["lossless"] = True
    else:
        coded = len(picture.content) - sum(chunks.get(kind, 0) for kind in (b"ICCP", b"EXIF", b"XMP "))
        options["quality"] = quality_for(coded, samples, lambda part, quality: len(_encoded(part, quality=quality)))
    path.write_bytes(_encoded(samples, **options))
    return lost_in_conversion(pages)


def lost_in_conversion(pages: Sequence[Picture]) -> list[str]:
    return [
        f"the chunk {kind.decode('latin-1')}" for kind in _chunk_sizes(pages[0].content) if kind not in _KNOWN_CHUNKS
    ]


def _encoded(samples: np.ndarray, **options: Any) -> bytes:
    encoded = io.BytesIO()
    as_image(samples).save(encoded, "WEBP", exact=True, **options)
    return encoded.getvalue()


def _chunk_sizes(content: bytes) -> dict[bytes, int]:
    sizes, position = {}, 12
    while position + 8 <= len(content):
        sizes[content[position : position + 4]] = size = int.from_bytes(content[position + 4 : position + 8], "little")
        position += 8 + size + size % 2
    return sizes
