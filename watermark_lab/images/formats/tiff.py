"""Rewriting a TIFF: the source's descriptive tags over new, losslessly compressed strips.

Neither Pillow nor tifffile can do this alone: one writes no 16-bit colour, and the other no EXIF directory.
"""

from __future__ import annotations

import io
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import TiffTags
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from watermark_lab.images.formats import exif
from watermark_lab.images.orientation import upright_xmp
from watermark_lab.images.picture import Picture

_UNCOMPRESSED, _LZW, _DEFLATE = 1, 5, 8
_STRIP_BYTES = 1 << 18
# Tags on how the pixels are stored, pointers into the old file, and Photoshop's layers, which show the old pixels.
_STORAGE_TAGS = {
    *(254, 255, 256, 257, 258, 259, 262, 266, 273, 274, 277, 278, 279, 280, 281, 284, 292, 293, 317, 320),
    *(322, 323, 324, 325, 330, 338, 339, 340, 341, 347, *range(512, 533), 37724),
}
_BLOB_TAGS = (Tag.XMLPacket, Tag.InterColorProfile, Tag.ImageResources)


def rewrite(picture: Picture, source: Path, path: Path) -> None:
    """Writes upright, as Pillow reads. A palette becomes RGB, and one bit a pixel becomes eight."""
    samples = picture.decoded.samples
    height, width, channels = samples.shape
    compression = {"raw": _UNCOMPRESSED, "tiff_lzw": _LZW}.get(picture.decoded.info["compression"], _DEFLATE)
    rows = max(1, _STRIP_BYTES // samples[0].nbytes)
    strips = [_compressed(samples[top : top + rows], compression) for top in range(0, height, rows)]
    lengths = [len(strip) for strip in strips]

    tags = descriptive_tags(source)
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
    tags[Tag.StripByteCounts] = tuple(lengths)
    tags[Tag.StripOffsets] = tuple(np.cumsum([0, *lengths[:-1]]).tolist())  # Pillow adds where its directory ends
    with path.open("wb") as file:
        tags.save(file)
        file.writelines(strips)


def descriptive_tags(path: Path) -> ImageFileDirectory_v2:
    """All tags that describe the picture and not its storage, with the EXIF and GPS directories."""
    tags = ImageFileDirectory_v2()
    with TiffImageFile(path) as image:
        for tag in image.tag_v2.keys() - _STORAGE_TAGS:
            if tag in exif.DIRECTORIES:
                tags.tagtype[tag] = TiffTags.LONG
                tags[tag] = exif.directory(image.getexif(), tag)
            elif tag == Tag.IPTCNAA:  # bytes, though Photoshop declares them as 32-bit numbers
                tags.tagtype[tag] = TiffTags.UNDEFINED
                tags[tag] = image.tag_v2._tagdata[tag]
            elif tag == Tag.XMLPacket and isinstance(image.info["xmp"], bytes):
                tags.tagtype[tag] = TiffTags.BYTE
                tags[tag] = upright_xmp(image.info["xmp"])
            elif tag != Tag.InterColorProfile or image.mode != "LAB":  # Lab is written as sRGB
                tags.tagtype[tag] = image.tag_v2.tagtype[tag]
                tags[tag] = exif.as_written(image.tag_v2[tag])
    return tags


def channel_count(path: Path) -> int:
    with TiffImageFile(path) as image:
        return int(image.tag_v2.get(Tag.SamplesPerPixel, 1))


def as_exif(tags: ImageFileDirectory_v2) -> bytes | None:
    """The tags as an EXIF block, less the large ones that other formats hold in places of their own."""
    for tag in _BLOB_TAGS:
        tags.pop(tag, None)
    block = io.BytesIO()
    tags.save(block)
    return block.getvalue() if tags else None


def _compressed(rows: np.ndarray, compression: int) -> bytes:
    rows = rows.astype(rows.dtype.newbyteorder("<"))
    if compression == _UNCOMPRESSED:
        return rows.tobytes()
    differences = imagecodecs.delta_encode(rows, axis=1).tobytes()
    return bytes((imagecodecs.lzw_encode if compression == _LZW else imagecodecs.deflate_encode)(differences))
