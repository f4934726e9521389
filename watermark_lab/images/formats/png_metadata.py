"""A PNG's ancillary chunks, without the previews in them."""

from __future__ import annotations

import zlib

from watermark_lab.images import previews

# The standard ones that stay true after an edit, though their names do not say that they are safe to copy.
_STILL_TRUE = {
    b"cHRM",
    b"gAMA",
    b"iCCP",
    b"sRGB",
    b"cICP",
    b"mDCV",
    b"cLLI",
    b"tIME",
    b"sCAL",
    b"pCAL",
    b"sPLT",
    b"sTER",
}
_RAW_PROFILE = b"Raw profile type "
_TEXT_LIMIT = 1 << 26


def clean_chunk(kind: bytes, content: bytes) -> tuple[bytes, bytes] | None:
    """None for one that holds a picture, or depends on the old pixels in an unknown way."""
    if kind in _STILL_TRUE:
        return kind, content
    if kind in (b"eXIf", b"exIf"):
        return kind, previews.clean_exif(content)
    if kind not in (b"tEXt", b"zTXt", b"iTXt"):
        return (kind, content) if kind[3:].islower() and not previews.holds_picture(content) else None

    keyword, _, text = content.partition(b"\0")
    is_compressed = kind == b"zTXt" or (kind == b"iTXt" and text[:1] == b"\1")
    text = text[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else text[is_compressed:]
    head = content[: len(content) - len(text)]
    try:
        old = zlib.decompressobj().decompress(text, _TEXT_LIMIT) if is_compressed else text
        new = _clean_profile(old) if keyword.startswith(_RAW_PROFILE) else previews.clean_xmp(old)
    except (zlib.error, ValueError):  # What cannot be read cannot be checked.
        return None
    if previews.holds_picture(new):
        return None
    return kind, content if new == old else head + (zlib.compress(new) if is_compressed else new)


def raw_profile(name: bytes, data: bytes) -> bytes:
    """Metadata as text, in the form that ExifTool and ImageMagick read."""
    return b"\n%s\n%8d\n%s\n" % (name, len(data), data.hex().encode())


def _clean_profile(text: bytes) -> bytes:
    _, name, _, digits = text.split(b"\n", 3)
    old = bytes.fromhex(digits.decode())
    if old.startswith((previews.EXIF_LABEL, b"II*\0", b"MM\0*")):
        new = previews.clean_exif(old)
    elif old.startswith(b"\x1c"):
        new = previews.clean_iptc(old)
    else:
        new = previews.clean_photoshop(old) if old.startswith(b"8BIM") else previews.blanked(previews.clean_xmp(old))
    return text if new == old else raw_profile(name, new)
