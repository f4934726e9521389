"""Finding, reading and rewriting picture files."""

from watermark_lab.images.finding import PICTURE_SUFFIXES, find_pictures
from watermark_lab.images.reading import PIXEL_LIMIT, PictureSource, read_rgb, upright_size

__all__ = [
    "PICTURE_SUFFIXES",
    "PIXEL_LIMIT",
    "PictureSource",
    "find_pictures",
    "read_rgb",
    "upright_size",
]
