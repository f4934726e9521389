"""Rewriting a TIFF: each page's descriptive tags over new, losslessly compressed strips, or over its own if unchanged.

Neither Pillow nor tifffile can do this alone: one writes no 16-bit colour, and the other no EXIF directory.
"""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import TiffTags
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from watermark_lab.images import previews
from watermark_lab.images.containers.tiff import TiffPage, directories, header_of, is_preview
from watermark_lab.images.formats import exif
from watermark_lab.images.orientation import upright_xmp
from watermark_lab.images.picture import Picture

Block = bytes | memoryview

_PLAIN_HEADER = b"II*\0\0\0\0\0"
_UNCOMPRESSED, _LZW, _OLD_JPEG, _DEFLATE = 1, 5, 6, 8
_STRIP_BYTES = 1 << 18
_LAYOUT_TAGS = {
    *(256, 257, 258, 259, 262, 266, 273, 274, 277, 278, 279, 280, 281, 284, 292, 293, 317, 320),
    *(322, 323, 324, 325, 338, 339, 340, 341, 347, 529, 530, 531, 532),
}
_LAYERS, _CREDENTIALS = 37724, 52545
# Pointers into the old file, and what shows the old pixels.
_DROPPED_TAGS = {288, 289, 330, 400, *range(512, 522), _LAYERS, _CREDENTIALS}
_BLOB_TAGS = (Tag.XMLPacket, Tag.InterColorProfile, Tag.ImageResources)


def rewrite(pages: Sequence[Picture], path: Path) -> list[str]:
    header = header_of(io.BytesIO(pages[0].content))
    word = len(header) // 2
    with path.open("wb") as file:
        file.write(header)
        link = word  # where the offset of the next directory belongs
        for picture in pages:
            tags = descriptive_tags(picture, header)
            blocks = _copy_pixels(picture, tags) or _encode_pixels(picture, tags)
            picture.release()
            start = file.tell() + file.tell() % 2
            file.seek(link)
            file.write(start.to_bytes(word, "little" if tags.prefix == b"II" else "big"))
            file.seek(start)
            _point_at(blocks, tags, start, is_big=word == 8)
            file.write(tags.tobytes(start))
            file.writelines(blocks)
            link = start + (2 + 12 * len(tags) if word == 4 else 8 + 20 * len(tags))
    return _lost([picture for picture in pages if picture.is_changed]) + _lost_images(pages)


def lost_in_conversion(pages: Sequence[Picture]) -> list[str]:
    return _lost(pages) + _lost_images(pages)


def descriptive_tags(picture: Picture, header: bytes = _PLAIN_HEADER) -> ImageFileDirectory_v2:
    """All tags that describe the picture and not its storage, with the EXIF and GPS directories."""
    tags = ImageFileDirectory_v2(header)
    image = _opened(picture)
    for tag in image.tag_v2.keys() - _LAYOUT_TAGS - _DROPPED_TAGS:
        if tag in exif.DIRECTORIES:
            tags.tagtype[tag] = TiffTags.LONG
            tags[tag] = exif.directory(image.getexif(), tag)
        elif tag == Tag.IPTCNAA:
            tags.tagtype[tag] = TiffTags.UNDEFINED
            tags[tag] = previews.clean_iptc(image.tag_v2[tag])
        elif tag == Tag.XMLPacket:
            tags.tagtype[tag] = TiffTags.BYTE
            tags[tag] = previews.clean_xmp(image.info.get("xmp", b""))
        elif tag == Tag.ImageResources:
            tags.tagtype[tag] = TiffTags.BYTE
            tags[tag] = previews.clean_photoshop(image.tag_v2[tag])
        else:
            tags.tagtype[tag] = image.tag_v2.tagtype[tag]
            tags[tag] = exif.as_written(image.tag_v2[tag])
    if isinstance(description := image.tag_v2.get(Tag.ImageDescription), str) and description.startswith("ImageJ="):
        # Given this count, ImageJ ignores the directories and reads the pages as one unbroken run of bytes.
        tags[Tag.ImageDescription] = exif.as_written(re.sub(r"\nimages=\d+", "", description))
    return tags


def _lost(encoded_pages: Sequence[Picture]) -> list[str]:
    lost = []
    for image in map(_opened, encoded_pages):
        channels = image.tag_v2.get(Tag.SamplesPerPixel, 1)
        lost += ["channels beside colour and transparency"] * (channels > len(image.getbands()))
        lost += ["Photoshop's layers"] * (_LAYERS in image.tag_v2)
        lost += ["the Lab colour space, which became RGB"] * (image.mode == "LAB")
        lost += [previews.CREDENTIALS] * (_CREDENTIALS in image.tag_v2)
    return lost


def _lost_images(pages: Sequence[Picture]) -> list[str]:
    images = [tags for tags in directories(io.BytesIO(pages[0].content)) if not is_preview(tags)]
    has_sub_images = any(Tag.SubIFDs in tags for tags in images)
    return ["a transparency mask"] * (len(images) > len(pages)) + ["the sub-images of a page"] * has_sub_images


def _opened(picture: Picture) -> TiffPage:
    assert picture.page
    return TiffPage(picture.page.open(), picture.page.position)


def _copy_pixels(picture: Picture, tags: ImageFileDirectory_v2) -> list[Block]:
    """An unchanged page's own strips or tiles, if they can be moved. Adds their layout to `tags`."""
    source = _opened(picture).tag_v2
    offsets, lengths = (source.get(tag) for tag in _pointer_tags(source))
    if picture.is_changed or not (offsets and lengths) or source.get(Tag.Compression) == _OLD_JPEG:
        return []
    for tag in source.keys() & {*_LAYOUT_TAGS, _LAYERS}:
        tags.tagtype[tag], tags[tag] = source.tagtype[tag], source[tag]
    content = memoryview(picture.content)
    return [content[offset : offset + length] for offset, length in zip(offsets, lengths, strict=True)]


def _encode_pixels(picture: Picture, tags: ImageFileDirectory_v2) -> list[Block]:
    """Upright strips. A palette becomes RGB, and one bit a pixel eight. Adds their layout to `tags`."""
    samples = picture.decoded.samples
    height, width, channels = samples.shape
    compression = {"raw": _UNCOMPRESSED, "tiff_lzw": _LZW}.get(picture.decoded.info["compression"], _DEFLATE)
    rows = max(1, _STRIP_BYTES // samples[0].nbytes)
    tags[Tag.ImageWidth], tags[Tag.ImageLength] = width, height
    tags[Tag.BitsPerSample] = (8 * samples.itemsize,) * channels
    tags[Tag.SamplesPerPixel] = channels
    tags[Tag.PhotometricInterpretation] = 5 if picture.is_cmyk else 1 if channels < 3 else 2
    if channels in (2, 4) and not picture.is_cmyk:
        tags[Tag.ExtraSamples] = 2  # alpha, not premultiplied
    tags[Tag.Compression] = compression
    if compression != _UNCOMPRESSED:
        tags[Tag.Predictor] = 2
    tags[Tag.RowsPerStrip] = rows
    if Tag.XMLPacket in tags:
        tags[Tag.XMLPacket] = upright_xmp(tags[Tag.XMLPacket])
    if picture.decoded.mode == "LAB":  # which is written as sRGB
        del tags[Tag.InterColorProfile]
    return [_compressed(samples[top : top + rows], compression, tags.prefix) for top in range(0, height, rows)]


def _pointer_tags(tags: ImageFileDirectory_v2) -> tuple[int, int]:
    is_tiled = Tag.TileOffsets in tags
    return (Tag.TileOffsets, Tag.TileByteCounts) if is_tiled else (Tag.StripOffsets, Tag.StripByteCounts)


def _point_at(blocks: list[Block], tags: ImageFileDirectory_v2, start: int, is_big: bool) -> None:
    """Enter the places of blocks that follow the directory, which begins at `start`."""
    offsets, lengths = _pointer_tags(tags)
    tags.tagtype[offsets] = tags.tagtype[lengths] = TiffTags.LONG8 if is_big else TiffTags.LONG
    tags[lengths] = tuple(len(block) for block in blocks)
    tags[offsets] = places = tuple(itertools.accumulate(map(len, blocks[:-1]), initial=0))
    if offsets == Tag.TileOffsets:  # For strips, Pillow itself adds where the directory ends.
        end = start + len(tags.tobytes(start))
        tags[offsets] = tuple(end + place for place in places)


def as_exif(tags: ImageFileDirectory_v2) -> bytes | None:
    """The tags as an EXIF block, less the large ones that other formats hold in places of their own."""
    for tag in _BLOB_TAGS:
        tags.pop(tag, None)
    block = io.BytesIO()
    tags.save(block)
    return block.getvalue() if tags else None


def _compressed(rows: np.ndarray, compression: int, prefix: bytes) -> bytes:
    if compression != _UNCOMPRESSED:
        rows = imagecodecs.delta_encode(rows, axis=1)
    plain = rows.astype(rows.dtype.newbyteorder("<" if prefix == b"II" else ">"), copy=False).tobytes()
    if compression == _UNCOMPRESSED:
        return plain
    return bytes((imagecodecs.lzw_encode if compression == _LZW else imagecodecs.deflate_encode)(plain))
