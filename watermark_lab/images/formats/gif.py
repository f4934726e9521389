"""Rewriting a GIF with its XMP and its colour profile, which Pillow neither reads nor writes."""

import io
from collections.abc import Sequence
from pathlib import Path

from watermark_lab.images import previews
from watermark_lab.images.formats.simple import save
from watermark_lab.images.picture import Picture

_XMP, _ICC = b"!\xff\x0bXMP DataXMP", b"!\xff\x0bICCRGBG1012"
_XMP_TRAILER = 258  # bytes, which lead a reader that takes the text for blocks to the end
_HEADER = 13


def rewrite(pages: Sequence[Picture], path: Path) -> list[str]:
    (picture,) = pages
    encoded = io.BytesIO()
    save(picture, encoded)
    old, new = picture.content, encoded.getvalue()
    after_palette = _HEADER + (3 * 2 ** ((new[10] & 7) + 1) if new[10] & 0x80 else 0)
    extensions = _extension(old, _ICC) + previews.clean_xmp(_extension(old, _XMP))
    path.write_bytes(b"GIF89a" + new[6:after_palette] + extensions + new[after_palette:])
    return []


def lost_in_conversion(pages: Sequence[Picture]) -> list[str]:
    return ["the colour profile"] * (_ICC in pages[0].content)


def xmp_of(content: bytes) -> bytes:
    return _extension(content, _XMP)[len(_XMP) : -_XMP_TRAILER]


def _extension(content: bytes, label: bytes) -> bytes:
    if (start := content.find(label)) < 0:
        return b""
    end = start + len(label)
    while content[end]:
        end += content[end] + 1
    return content[start : end + 1]
