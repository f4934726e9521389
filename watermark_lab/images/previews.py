"""Taking embedded previews out of metadata, since they show the picture as it was before the edit.

Makers hide pictures in many places, so beside the standard ones, anything that has the form of a picture goes.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from PIL.ExifTags import Base as Tag

from watermark_lab.images.containers import jpeg
from watermark_lab.images.containers.exif import Directory

EXIF_LABEL = b"Exif\0\0"
CREDENTIALS = "the Content Credentials, which hold a thumbnail and vouch for the old pixels"

_JPEG_START = re.compile(rb"\xd8\xff[\xc0-\xfe]")  # from the second byte, since some cameras spoil the first
_PNG = re.compile(rb"\x89PNG\r\n\x1a\n.*?(?:IEND....|\Z)", re.DOTALL)
_THUMBNAIL_TAGS = ((Tag.JpegIFOffset, Tag.JpegIFByteCount), (Tag.StripOffsets, Tag.StripByteCounts))

# How JPEG, PNG, GIF, WebP, TIFF and the HEIF family begin in base64.
_BASE64 = rb"(?:\s|&#\w+;)*(?:data:[\w/+]+;base64,)?(?:/9j/|iVBORw0KGg|R0lGOD|UklGR|SUkqA|TU0AK|AAAA.GZ0eXB)"
_NAME = rb"(?![\w.-]*Depth[\w.-]*:)[\w.-]+:[\w.-]+"  # A depth map is no preview.
_XMP_PREVIEWS = re.compile(
    b"|".join(
        [
            rb"<(?P<list>[\w.-]+:(?:Thumbnails|PageInfo))\b[^<>]*(?<!/)>.*?</(?P=list)>",
            rb"<(?P<element>%s)\b[^<>]*>(?:<!\[CDATA\[)?%s[^<]*</(?P=element)>" % (_NAME, _BASE64),
            rb"\s%s\s*=\s*(?P<quote>[\"'])%s.*?(?P=quote)" % (_NAME, _BASE64),
            rb"\sGImage:Mime\s*=\s*[\"'][^\"']*[\"']|<GImage:Mime>[^<]*</GImage:Mime>",
        ]
    ),
    re.DOTALL,
)
_MOTION_FLAG = re.compile(rb"(Camera:(?:MotionPhoto|MicroVideo)(?:\s*=\s*[\"']|>))1")

_RESOURCE = re.compile(rb"(?:8BIM|PHUT|AgHg|DCSR|MeSa)(..)(.)", re.DOTALL)
_THUMBNAIL_RESOURCES, _IPTC_RESOURCE, _EXIF_RESOURCES, _XMP_RESOURCE = (0x409, 0x40C), 0x404, (0x422, 0x423), 0x424
_IPTC_PREVIEW = {(2, 125), (2, 200), (2, 201), (2, 202)}


def holds_picture(data: bytes) -> bool:
    return any(_embedded_pictures(data)) or bool(re.match(_BASE64, data))


def blanked(data: bytes) -> bytes:
    """With zeros in the place of each embedded picture, so that nothing else moves."""
    block = bytearray(data)
    for start, end in _embedded_pictures(data):
        block[start:end] = bytes(end - start)
    return bytes(block)


def clean_exif(exif: bytes) -> bytes:
    """Without the thumbnail and the maker's previews. It may begin with `EXIF_LABEL` or not."""
    label = EXIF_LABEL * exif.startswith(EXIF_LABEL)
    block = bytearray(blanked(exif[len(label) :]))
    with suppress(struct.error):  # Of a damaged block, what looks like a picture is gone all the same.
        first = Directory(block)
        if link := first.long_at(first.link_at):
            first.set_long(first.link_at, 0)
            thumbnail = Directory(block, link)
            for offsets, lengths in _THUMBNAIL_TAGS:
                places = zip(thumbnail.numbers(offsets), thumbnail.numbers(lengths), strict=False)
                for start, length in sorted(places, reverse=True):
                    if start > thumbnail.link_at:
                        block[start : start + length] = bytes(length) if start + length < len(block) else b""
                    elif start > first.link_at and start + length <= thumbnail.start:
                        block[start : start + length] = bytes(length)
    return label + block


def clean_xmp(xmp: bytes) -> bytes:
    """Without thumbnails, a portrait's original and the like, and without the claim that a clip follows."""
    return _MOTION_FLAG.sub(rb"\g<1>0", _XMP_PREVIEWS.sub(b"", xmp))


def clean_photoshop(resources: bytes) -> bytes:
    """Photoshop's image resources, without the thumbnail, also in their copies of other metadata."""
    kept, position = [], 0
    while found := _RESOURCE.match(resources, position):
        number, size_at = int.from_bytes(found[1]), position + 6 + (found[2][0] + 2) // 2 * 2
        size = int.from_bytes(resources[size_at : size_at + 4])
        data = resources[size_at + 4 : size_at + 4 + size]
        if number not in _THUMBNAIL_RESOURCES:
            clean = {_IPTC_RESOURCE: clean_iptc, _XMP_RESOURCE: clean_xmp} | dict.fromkeys(_EXIF_RESOURCES, clean_exif)
            data = clean.get(number, blanked)(data)
            kept += [resources[position:size_at], len(data).to_bytes(4), data, b"\0" * (len(data) % 2)]
        position = size_at + 4 + size + size % 2
    return b"".join(kept) + blanked(resources[position:])


def clean_iptc(records: bytes) -> bytes:
    kept, position = [], 0
    while records.startswith(b"\x1c", position):
        start, size = position + 5, int.from_bytes(records[position + 3 : position + 5])
        if size & 0x8000:  # the length of the length
            start += size & 0x7FFF
            size = int.from_bytes(records[position + 5 : start])
        if tuple(records[position + 1 : position + 3]) not in _IPTC_PREVIEW:
            kept.append(records[position : start + size])
        position = start + size
    return blanked(b"".join(kept) + records[position:])


def _embedded_pictures(data: bytes) -> Iterator[tuple[int, int]]:
    end: int | None = 0
    for found in _JPEG_START.finditer(data, 1):
        if (start := found.start() - 1) >= (end or 0) and (end := jpeg.end_of_picture(data, start)):
            yield start, end
    yield from (found.span() for found in _PNG.finditer(data))
