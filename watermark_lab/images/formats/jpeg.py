"""Rewriting a JPEG file with its further views, its gain map and its depth maps."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.images.containers import jpeg
from watermark_lab.images.containers.jpeg import Attachment, Jpeg
from watermark_lab.images.formats import jpeg_blocks
from watermark_lab.images.formats.jpeg_metadata import clean_segments, xmp_of
from watermark_lab.images.gain_maps import UNREADABLE_GAIN_MAP, follow_edit
from watermark_lab.images.opening import open_still
from watermark_lab.images.picture import Picture
from watermark_lab.images.reading import samples_of

_LEFT_OVER = "what followed the picture in the file, such as a motion clip"


def rewrite(pages: Sequence[Picture], path: Path) -> list[str]:
    first, content = pages[0], pages[0].content
    views = {picture.page.position: picture for picture in pages if picture.page}
    main, end = jpeg.parse(content)
    attachments = jpeg.listed_attachments(content, end, xmp_of(main.metadata))
    lost = [_LEFT_OVER] * _has_left_over(content, end, attachments)

    kept: list[tuple[Attachment, bytes]] = []
    for attachment in attachments:
        if attachment.kind in ("preview", "other"):
            continue
        attached, stop = jpeg.parse(content, attachment.start)
        if attachment.kind == "gain map" and first.is_changed:
            try:
                attached = _edited_gain_map(content[attachment.start : stop], first)
            except (InputError, OSError):
                lost.append(UNREADABLE_GAIN_MAP)
                continue
        elif attachment.start in views:
            attached = _edited(attached, views[attachment.start])
        attached.metadata = clean_segments(attached.metadata, lost)
        kept.append((attachment, attached.tobytes()))

    main = _edited(main, first)
    lengths = {attachment.item: len(attached) for attachment, attached in kept}
    main.metadata = clean_segments(main.metadata, lost, lambda xmp: _relisted(xmp, lengths))
    with path.open("wb") as file:
        file.writelines(jpeg.joined(main, kept))
    if not jpeg_blocks.KEEPS_BLOCKS:
        lost.append("the exact pixels away from the mark, which need the package pyjpegio")
    return lost


def lost_in_conversion(pages: Sequence[Picture]) -> list[str]:
    content = pages[0].content
    main, end = jpeg.parse(content)
    attachments = jpeg.listed_attachments(content, end, xmp_of(main.metadata))
    lost = [f"the {one.kind}" for one in attachments if one.kind in ("gain map", "depth map")]
    clean_segments(main.metadata, lost)
    return lost + [_LEFT_OVER] * _has_left_over(content, end, attachments)


def _edited(source: Jpeg, picture: Picture) -> Jpeg:
    if not picture.is_changed:
        return source
    edited = jpeg_blocks.recoded(source, picture.stored, np.packbits(picture.stored_changes, axis=1))
    picture.release()
    return edited


def _edited_gain_map(content: bytes, picture: Picture) -> Jpeg:
    with open_still(Image.open(io.BytesIO(content))) as image:
        gain = samples_of(image)
    stale = follow_edit(gain, picture.stored, picture.stored_changes)
    return jpeg_blocks.recoded(jpeg.parse(content)[0], gain, np.packbits(stale, axis=1))


def _relisted(xmp: bytes, lengths: dict[bytes, int]) -> bytes:
    """The XMP with a directory of only the items in `lengths`, after the main picture's own."""
    for number, item in enumerate(jpeg.DIRECTORY_ITEM.findall(xmp)):
        entry = jpeg.with_item_number(item, b"Padding", 0)
        if number:
            entry = jpeg.with_item_number(entry, b"Length", lengths[item]) if item in lengths else b""
        xmp = xmp.replace(item, entry, 1)
    return xmp


def _has_left_over(content: bytes, end: int, attachments: Sequence[Attachment]) -> bool:
    """Whether anything but padding and known attachments follows the main picture, which stops at `end`."""
    gaps = []
    for attachment in attachments:
        if attachment.kind != "other":
            gaps.append(content[end : attachment.start])
            end = jpeg.parse(content, attachment.start)[1]
    return any(gap.strip(b"\0\xff\r\n ") for gap in [*gaps, content[end:]])
