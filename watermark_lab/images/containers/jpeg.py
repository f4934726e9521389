"""The parts of a JPEG file: metadata segments, coded data, and the pictures and clips attached after it.

Attachments are listed by a Multi-Picture index (CIPA DC-007), by Google's container directory in the XMP, or by both.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from watermark_lab.images.containers.exif import Directory

APP0, APP1, APP2, APP11, APP13, APP14, COMMENT = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xEE, 0xFE
START, INDEX = b"\xff\xd8", b"MPF\0"
SEGMENT_BYTES = 65533
DIRECTORY_ITEM = re.compile(
    rb"<rdf:li\b[^<>]*Item:Mime[^<>]*/>|<rdf:li\b(?:(?!</?rdf:li\b).){0,999}?Item:Mime.{0,999}?</rdf:li>", re.DOTALL
)

_SCAN, _END = 0xDA, 0xD9
_LONGEST_HEADER = 64  # segments, of a preview
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_IMAGE_COUNT, _IMAGE_LIST = 0xB001, 0xB002
_PREVIEW, _VIEW = 1, 2  # classes of image in the index
_DEPENDENCE_FLAGS = 0b11 << 30
_GAIN_MAP = re.compile(rb"hdr-?gain-?map|urn:iso:std:iso:ts:21496|Semantic\W+GainMap", re.IGNORECASE)
_DEPTH_MAP = re.compile(rb"depth|confidence|disparity|matte", re.IGNORECASE)


class Segment(NamedTuple):
    marker: int
    payload: bytes

    def tobytes(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, len(self.payload) + 2) + self.payload


@dataclass
class Jpeg:
    metadata: list[Segment]
    coding: list[bytes]  # tables and scans

    def tobytes(self) -> bytes:
        return b"".join([START, *(segment.tobytes() for segment in self.metadata), *self.coding, b"\xff\xd9"])


@dataclass
class Attachment:
    start: int
    kind: Literal["view", "gain map", "depth map", "preview", "other"]
    attributes: int | None = None  # of its entry in the Multi-Picture index
    item: bytes = b""  # its entry in the XMP's directory


def parse(content: bytes, start: int = 0) -> tuple[Jpeg, int]:
    """The JPEG that begins at `start`, and where it ends."""
    jpeg, end = Jpeg([], []), start
    for marker, begin, end in _markers(content, start):
        if _is_metadata(marker):
            jpeg.metadata.append(Segment(marker, content[begin + 4 : end]))
        elif marker != _END:
            jpeg.coding.append(content[begin:end])
    return jpeg, end


def coding_of(content: bytes) -> bytes:
    """The tables and scans of a file straight from libjpeg, which puts all metadata first. Faster than `parse`."""
    return content[next(begin for marker, begin, _ in _header(content, 0) if not _is_metadata(marker)) : -2]


def end_of_picture(content: bytes, start: int) -> int | None:
    """Where the JPEG at `start` ends or is cut off. None if the bytes there only happen to begin like one."""
    seen, end = set(), start + 2
    for number, (marker, begin, stop) in enumerate(_markers(content, start)):
        if _SCAN not in seen and (begin != end or number > _LONGEST_HEADER):
            return None
        seen.add(marker)
        end = stop
    return end if _SCAN in seen and seen & _FRAME_HEADERS else None


def indexed_attachments(content: bytes) -> list[Attachment]:
    """Those in the Multi-Picture index. Only headers are read."""
    attachments = []
    for marker, begin, end in _header(content, 0):
        if marker == APP2 and content.startswith(INDEX, begin + 4):
            with suppress(struct.error, KeyError):  # What a damaged index lists is named as left over.
                index = Directory(bytearray(content[begin + 8 : end]))
                table = index.entries[_IMAGE_LIST]
                entries = index.block[index.long_at(table.value_at) :][: table.count]
                for attributes, _, offset, _ in struct.iter_unpack(f"{index.order}4I", entries):
                    if offset and content.startswith(START, start := begin + 8 + offset):
                        attachments.append(Attachment(start, _kind(content, start, attributes), attributes))
            break
    return attachments


def listed_attachments(content: bytes, end: int, xmp: bytes) -> list[Attachment]:
    """Those in the index and those in the directory in `xmp`, in file order. `end` is that of the main picture."""
    found = {attachment.start: attachment for attachment in indexed_attachments(content)}
    for number, item in enumerate(DIRECTORY_ITEM.findall(xmp)):
        if number:
            attachment = found.setdefault(end, Attachment(end, "other"))
            attachment.item += item
            if attachment.kind == "other" and content.startswith(START, end):
                attachment.kind = "gain map" if _GAIN_MAP.search(item) else _depth_or_other(item)
            end += item_number(item, b"Length")
        end += item_number(item, b"Padding")
    return sorted(found.values(), key=lambda attachment: attachment.start)


def item_number(item: bytes, name: bytes) -> int:
    found = re.search(rb"Item:%s\W+(\d+)" % name, item)
    return int(found[1]) if found else 0


def with_item_number(item: bytes, name: bytes, value: int) -> bytes:
    return re.sub(rb"(Item:%s\W+?)\d+" % name, rb"\g<1>%d" % value, item)


def joined(main: Jpeg, attachments: Sequence[tuple[Attachment, bytes]]) -> list[bytes]:
    """The parts of the whole file, with the index pointing at the attachments that are left."""
    number = next((n for n, segment in enumerate(main.metadata) if segment.payload.startswith(INDEX)), None)
    if number is not None and all(attachment.attributes is None for attachment, _ in attachments):
        del main.metadata[number]
    elif number is not None:
        index = Directory(bytearray(main.metadata[number].payload[4:]))
        table = index.entries[_IMAGE_LIST]
        table_at, position = index.long_at(table.value_at), len(main.tobytes())
        origin = 2 + sum(len(segment.payload) + 4 for segment in main.metadata[:number]) + 8
        rows = [(index.long_at(table_at), position, 0)]
        for attachment, content in attachments:
            if attachment.attributes is not None:
                rows.append((attachment.attributes, len(content), position - origin))
            position += len(content)
        for row, (attributes, size, offset) in enumerate(rows):
            entry = attributes & ~_DEPENDENCE_FLAGS, size, offset, 0
            struct.pack_into(f"{index.order}4I", index.block, table_at + 16 * row, *entry)
        index.set_long(table.count_at, 16 * len(rows))
        index.set_long(index.entries[_IMAGE_COUNT].value_at, len(rows))
        main.metadata[number] = Segment(APP2, INDEX + index.block)
    return [main.tobytes(), *(content for _, content in attachments)]


def _kind(content: bytes, start: int, attributes: int) -> Literal["view", "gain map", "depth map", "preview", "other"]:
    image_class = attributes >> 16 & 0xFF
    if image_class in (_PREVIEW, _VIEW):
        return "preview" if image_class == _PREVIEW else "view"
    segments = (content[begin:end] for marker, begin, end in _header(content, start) if marker in (APP1, APP2))
    labels = b"".join(segment for segment in segments if segment.startswith((b"http:", b"urn:"), 4))
    if _GAIN_MAP.search(labels):
        return "gain map"
    if _depth_or_other(labels) == "depth map":
        return "depth map"
    return "view" if _layout(content, start) == _layout(content, 0) else "other"


def _depth_or_other(label: bytes) -> Literal["depth map", "other"]:
    return "depth map" if _DEPTH_MAP.search(label) else "other"


def _layout(content: bytes, start: int) -> list[bytes]:
    """Depth, size and number of channels."""
    return [content[begin + 4 : begin + 10] for marker, begin, _ in _header(content, start) if marker in _FRAME_HEADERS]


def _is_metadata(marker: int) -> bool:
    return marker >= APP0 and (marker < APP0 + 16 or marker == COMMENT)


def _header(content: bytes, start: int) -> Iterator[tuple[int, int, int]]:
    return _markers(content, start, with_scans=False)


def _markers(content: bytes, start: int, *, with_scans: bool = True) -> Iterator[tuple[int, int, int]]:
    """Each marker, with the beginning and end of all that belongs to it."""
    position = start + 2
    while found := _MARKER.search(content, position):
        marker, begin = found[0][1], found.start()
        if marker == _END:
            yield marker, begin, begin + 2
        if marker == _END or (marker == _SCAN and not with_scans):
            return
        position = begin + 2 + int.from_bytes(content[begin + 2 : begin + 4])
        if marker == _SCAN:
            position = following.start() if (following := _MARKER.search(content, position)) else len(content)
        yield marker, begin, min(position, len(content))
