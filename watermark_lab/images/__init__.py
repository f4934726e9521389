"""Finding, reading and rewriting picture files."""

from watermark_lab.images.finding import find_pictures
from watermark_lab.images.picture import Picture
from watermark_lab.images.reading import PIXEL_LIMIT, PictureSource, read_rgb, upright_size
from watermark_lab.images.writing import write_picture, write_pixels

__all__ = [
    "PIXEL_LIMIT",
    "Picture",
    "PictureSource",
    "find_pictures",
    "read_rgb",
    "upright_size",
    "write_picture",
    "write_pixels",
]
