"""A JPEG's metadata segments, without the previews in them."""

from __future__ import annotations

import hashlib
import itertools
import re
import struct
from collections.abc import Callable, Iterator, Sequence

from watermark_lab.images import previews
from watermark_lab.images.containers.jpeg import APP0, APP1, APP2, APP11, APP13, INDEX, SEGMENT_BYTES, Segment

_JFIF, _JFIF_THUMBNAIL, _PHOTOSHOP, _ICC = b"JFIF\0", b"JFXX\0", b"Photoshop 3.0\0", b"ICC_PROFILE\0"
_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_ODD_XMP = b"XMP\0" + _XMP[4:]  # as some editors write it
_LABELS = {
    APP0: (_JFIF, _JFIF_THUMBNAIL),
    APP1: (previews.EXIF_LABEL, _XMP, _EXTENDED_XMP),
    APP2: (_ICC, INDEX),
    APP13: (_PHOTOSHOP,),
}
_JFIF_BYTES = 12  # up to the size of its thumbnail
_PART_HEADER = struct.Struct(">32sII")  # of extended XMP: the digest and length of the whole, and this part's offset


def clean_segments(
    segments: Sequence[Segment], lost: list[str], edit_xmp: Callable[[bytes], bytes] = bytes
) -> list[Segment]:
    """Adds to `lost` what had to go along with a preview."""
    extended = edit_xmp(previews.clean_xmp(_extended_xmp(segments)))
    cleaned: list[Segment] = []
    # One block may be spread over several segments, which need not be neighbours.
    groups: dict[tuple[int, bytes], list[bytes]] = {}
    for segment in segments:
        groups.setdefault(_kind(segment), []).append(segment.payload)
    whole = {kind: b"".join(payload[len(kind[1]) :] for payload in payloads) for kind, payloads in groups.items()}
    has_picture = {kind for kind, data in whole.items() if not kind[1] and previews.holds_picture(data)}
    done = set()
    for segment in segments:
        marker, label = kind = _kind(segment)
        if label == _XMP:
            packet = edit_xmp(previews.clean_xmp(segment.payload))
            cleaned.append(Segment(marker, _with_digest(packet, extended)))
        elif label == _JFIF:
            cleaned.append(Segment(marker, segment.payload[:_JFIF_BYTES] + b"\0\0"))
        elif marker == APP11 and b"c2pa" in whole[kind]:
            lost.append(previews.CREDENTIALS)
        elif kind in has_picture:
            lost.append("a block of the maker's data that holds a picture")
        elif label in (b"", _ICC, INDEX):
            cleaned.append(segment)
        elif kind not in done:
            done.add(kind)
            if label == _EXTENDED_XMP:
                cleaned += _extended_segments(extended)
            elif label == _PHOTOSHOP:
                cleaned += _spread(marker, label, previews.clean_photoshop(whole[kind]))
            elif label == previews.EXIF_LABEL:
                cleaned += _exif_segments(groups[kind])
    return cleaned


def xmp_of(segments: Sequence[Segment]) -> bytes:
    """As one packet, with the extension that did not fit into its segment."""
    packet = next((one.payload[len(_XMP) :] for one in segments if _kind(one)[1] == _XMP), b"")
    extension = re.search(rb"<rdf:RDF\b[^>]*>(.*)</rdf:RDF>", _extended_xmp(segments), re.DOTALL)
    return packet.replace(b"</rdf:RDF>", extension[1] + b"</rdf:RDF>", 1) if extension else packet


def _kind(segment: Segment) -> tuple[int, bytes]:
    if segment.marker == APP1 and segment.payload.startswith(_ODD_XMP):
        return APP1, _XMP
    labels = (label for label in _LABELS.get(segment.marker, ()) if segment.payload.startswith(label))
    return segment.marker, next(labels, b"")


def _exif_segments(payloads: Sequence[bytes]) -> Iterator[Segment]:
    """A further segment either begins a block of its own or continues the last one."""
    blocks: list[bytes] = []
    for data in (payload.removeprefix(previews.EXIF_LABEL) for payload in payloads):
        blocks.append(data if data.startswith((b"II*\0", b"MM\0*")) or not blocks else blocks.pop() + data)
    return itertools.chain(*(_spread(APP1, previews.EXIF_LABEL, previews.clean_exif(block)) for block in blocks))


def _spread(marker: int, label: bytes, data: bytes) -> list[Segment]:
    room = SEGMENT_BYTES - len(label)
    return [Segment(marker, label + data[start : start + room]) for start in range(0, len(data), room)]


def _extended_xmp(segments: Sequence[Segment]) -> bytes:
    parts = [one.payload[len(_EXTENDED_XMP) :] for one in segments if _kind(one)[1] == _EXTENDED_XMP]
    # Sorting by their headers puts the parts of each extension in order.
    return b"".join(part[_PART_HEADER.size :] for part in sorted(parts, key=lambda part: part[: _PART_HEADER.size]))


def _extended_segments(xmp: bytes) -> Iterator[Segment]:
    room, digest = SEGMENT_BYTES - len(_EXTENDED_XMP) - _PART_HEADER.size, _digest(xmp)
    for start in range(0, len(xmp), room):
        yield Segment(APP1, _EXTENDED_XMP + _PART_HEADER.pack(digest, len(xmp), start) + xmp[start : start + room])


def _with_digest(packet: bytes, extended: bytes) -> bytes:
    return re.sub(rb"(HasExtendedXMP\W+)\w{32}", rb"\g<1>" + _digest(extended), packet)


def _digest(xmp: bytes) -> bytes:
    return hashlib.md5(xmp, usedforsecurity=False).hexdigest().upper().encode()
