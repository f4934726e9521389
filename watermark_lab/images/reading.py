"""Reading any still picture as the upright 8-bit RGB that a viewer shows."""

from __future__ import annotations

import math

import cv2
import numpy as np
from PIL import ExifTags, Image

from watermark_lab.errors import InputError
from watermark_lab.images.containers.tiff import TiffPage
from watermark_lab.images.opening import PIXEL_LIMIT, TOO_LARGE, PictureSource, open_still
from watermark_lab.images.orientation import orientation_of, swaps_axes, to_upright


def read_rgb(source: PictureSource, longest_side: int | None = None) -> np.ndarray:
    """Return a picture, or the first page of a file, upright as uint8 RGB of shape (height, width, 3).

    Transparent parts are shown over white. A picture larger than `longest_side` is shrunk to it,
    which for a JPEG is several times faster than reading it whole.
    """
    return read_with_size(source, longest_side)[0]


def read_with_size(source: PictureSource, longest_side: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    """`read_rgb` and `upright_size` at once. Each would decode a PNG, whose orientation may follow its pixels."""
    if isinstance(source, np.ndarray):
        return shrink(as_rgb(checked_array(source)), longest_side), upright_size(source)
    with open_still(source) as image:
        upright = _upright_size(image)
        if isinstance(image, TiffPage) and image.needs_tifffile:
            rgb = (cmyk_as_rgb if image.mode == "CMYK" else as_rgb)(image.samples_by_tifffile())
            return np.ascontiguousarray(to_upright(shrink(rgb, longest_side), orientation_of(image))), upright
        if image.format == "TIFF":
            image.load()  # which turns it, also by an orientation that only its XMP gives
        full_size = image.size
        if longest_side and image is not source:  # drafting would change the caller's image
            image.draft(None, fitted_size(full_size, longest_side))
        rgb = as_rgb(samples_of(image))
        # A draft's size is rounded up, so aim for the shape of the whole picture.
        size = fitted_size(full_size, longest_side)
        return np.ascontiguousarray(to_upright(_resized(rgb, size), orientation_of(image))), upright


def upright_size(source: PictureSource) -> tuple[int, int]:
    """Return (width, height) as a viewer shows the picture, without decoding it where possible."""
    if isinstance(source, np.ndarray):
        height, width = checked_array(source).shape[:2]
        return width, height
    with open_still(source) as image:
        return _upright_size(image)


def pixel_count(source: PictureSource) -> int:
    """Never decodes the picture."""
    if isinstance(source, np.ndarray):
        return math.prod(source.shape[:2])
    with open_still(source) as image:
        return math.prod(image.size)


def _upright_size(image: Image.Image) -> tuple[int, int]:
    width, height = image.size
    if isinstance(image, TiffPage):  # whose size Pillow may have turned already
        width, height = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
    return (height, width) if swaps_axes(orientation_of(image)) else (width, height)


def samples_of(image: Image.Image) -> np.ndarray:
    """The pixels as grey, grey with alpha, RGB or RGBA, of shape (height, width, channels)."""
    if image.mode in ("F", "I"):
        raise ValueError("32-bit and signed samples are not supported; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):
        return np.array(image, np.uint16)[..., None]
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return np.atleast_3d(np.array(image if image.mode == mode else image.convert(mode)))


def as_rgb(samples: np.ndarray) -> np.ndarray:
    """Show 8- or 16-bit samples of one to four channels as uint8 RGB, over white."""
    samples = as_8_bit(samples)
    if samples.shape[2] == 3:
        return samples
    if samples.shape[2] == 1:
        return cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB)
    translucent = as_image(samples)
    shown = Image.new("RGB", translucent.size, "white")
    shown.paste(translucent, mask=translucent)
    return np.array(shown)


def cmyk_as_rgb(samples: np.ndarray) -> np.ndarray:
    inks = np.ascontiguousarray(as_8_bit(samples))
    return np.array(Image.frombuffer("CMYK", (inks.shape[1], inks.shape[0]), inks, "raw", "CMYK", 0, 1).convert("RGB"))


def as_8_bit(samples: np.ndarray) -> np.ndarray:
    return np.atleast_3d(cv2.convertScaleAbs(samples, alpha=1 / 257)) if samples.dtype == np.uint16 else samples


def as_image(samples: np.ndarray) -> Image.Image:
    return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)


def checked_array(array: np.ndarray) -> np.ndarray:
    """Return an array that a caller gave as a picture, with shape (height, width, channels)."""
    if array.dtype not in (np.uint8, np.uint16):
        raise InputError(f"a picture array must be uint8 or uint16, not {array.dtype}")
    samples = array[..., None] if array.ndim == 2 else array
    if samples.ndim != 3 or samples.shape[2] > 4 or not samples.size:
        raise InputError(f"a picture array must be (height, width) or (height, width, 1 to 4), not {array.shape}")
    if samples.shape[0] * samples.shape[1] > PIXEL_LIMIT:
        raise InputError(f"the picture: {TOO_LARGE}")
    return np.ascontiguousarray(samples)


def fitted_size(size: tuple[int, int], longest_side: int | None) -> tuple[int, int]:
    """The (width, height) after shrinking to `longest_side`; a smaller picture keeps its size."""
    scale = min(1, longest_side / max(size)) if longest_side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrink(pixels: np.ndarray, longest_side: int | None) -> np.ndarray:
    return _resized(pixels, fitted_size((pixels.shape[1], pixels.shape[0]), longest_side))


def _resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if (pixels.shape[1], pixels.shape[0]) == size:
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
