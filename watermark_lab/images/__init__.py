"""Finding, reading and rewriting picture files."""

from watermark_lab.images.finding import find_pictures
from watermark_lab.images.opening import PIXEL_LIMIT, PictureSource, pages_of
from watermark_lab.images.picture import Picture
from watermark_lab.images.reading import read_rgb, upright_size
from watermark_lab.images.sources import AnyPicture, as_source, is_picture
from watermark_lab.images.writing import output_paths, page_path, write_picture, write_pixels

__all__ = [
    "PIXEL_LIMIT",
    "AnyPicture",
    "Picture",
    "PictureSource",
    "as_source",
    "find_pictures",
    "is_picture",
    "output_paths",
    "page_path",
    "pages_of",
    "read_rgb",
    "upright_size",
    "write_picture",
    "write_pixels",
]
