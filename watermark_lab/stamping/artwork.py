"""An owner's logo or text, drawn sharply at whatever size a picture needs."""

from __future__ import annotations

import io
import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from watermark_lab.errors import InputError
from watermark_lab.images import Picture, PictureSource
from watermark_lab.images.reading import as_8_bit, as_image
from watermark_lab.marks.blending import Layer, from_rgba
from watermark_lab.marks.placing import scaled

_SMALLEST_DRAWING = 1024  # smaller marks are shrunk from this, so that hinting does not change their shape
_LARGEST_DRAWING = 4096


class Artwork:
    """`draw(side)` gives an RGBA image in sRGB whose longer side is near `side`, if the source can."""

    def __init__(self, draw: Callable[[int], Image.Image], name: str) -> None:
        self._draw = lru_cache(maxsize=2)(lambda side: _without_margins(draw(side), name))
        self.layer = lru_cache(maxsize=4)(self._layer)
        self.width, self.height = self._draw(_SMALLEST_DRAWING).size

    @classmethod
    def from_logo(cls, logo: PictureSource) -> Artwork:
        if isinstance(logo, bytes | Image.Image | np.ndarray):
            return cls(_raster(logo), "the logo")
        if Path(logo).suffix.lower() not in (".svg", ".svgz"):
            return cls(_raster(logo), str(logo))
        from watermark_lab.stamping.svg import SvgLogo  # each kind of mark imports only its own libraries

        return cls(SvgLogo(Path(logo)).draw, str(logo))

    @classmethod
    def from_text(cls, text: str, ink: tuple[int, int, int], font: Path | None, outlined: bool = True) -> Artwork:
        from watermark_lab.stamping.lettering import Lettering

        return cls(Lettering(text, ink, font, outlined).draw, "the text")

    def _layer(self, longest_side: int, icc_profile: bytes | None = None) -> Layer:
        """Shared between calls, so never to be changed in place."""
        drawing = self._draw(min(_SMALLEST_DRAWING * math.ceil(longest_side / _SMALLEST_DRAWING), _LARGEST_DRAWING))
        if icc_profile:
            drawing = _converted(drawing, None, icc_profile)
        return scaled(from_rgba(np.asarray(drawing)), longest_side / max(drawing.size))


def _raster(logo: PictureSource) -> Callable[[int], Image.Image]:
    picture = Picture(logo)
    image = as_image(as_8_bit(np.atleast_3d(picture.pixels))).convert("RGBA")
    if icc_profile := picture.decoded.info.get("icc_profile"):
        image = _converted(image, icc_profile, None)
    return lambda side: image.reduce(max(1, max(image.size) // (2 * side)))


def _without_margins(drawing: Image.Image, name: str) -> Image.Image:
    if not (box := drawing.getchannel("A").getbbox()):
        raise InputError(f"{name} is blank")
    return drawing.crop(box)


def _converted(drawing: Image.Image, source: bytes | None, target: bytes | None) -> Image.Image:
    """The same colours in another ICC profile, or a brand's red turns garish on a wide-gamut photo. None is sRGB."""
    old, new = (io.BytesIO(profile) if profile else ImageCms.createProfile("sRGB") for profile in (source, target))
    try:
        converted = ImageCms.profileToProfile(drawing, old, new)
    except ImageCms.PyCMSError:  # a grey, CMYK or damaged profile: the picture is edited as if it were sRGB
        return drawing
    assert converted is not None
    return converted
