"""How the training set stores a picture."""

from pathlib import Path

from PIL import Image

from watermark_lab.images import PictureSource, read_rgb

LONGEST_SIDE = 640


def save(picture: PictureSource, path: Path) -> None:
    """As a JPEG of high quality, which decodes several times faster than a PNG."""
    Image.fromarray(read_rgb(picture, LONGEST_SIDE)).save(path, quality=95, subsampling=0)
