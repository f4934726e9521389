"""An owner's logo or text, drawn sharply at whatever size a picture needs."""

from __future__ import annotations

import io
import itertools
import math
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import resvg_py
from PIL import Image, ImageCms, ImageColor, ImageDraw, features

from watermark_lab.errors import InputError
from watermark_lab.images import Picture, PictureSource
from watermark_lab.images.reading import as_8_bit, as_image
from watermark_lab.marks.blending import Layer, from_rgba
from watermark_lab.marks.fonts import Font, packaged_fonts
from watermark_lab.marks.placing import scaled

TEXT_LIMIT = 300

_SMALLEST_DRAWING = 1024  # smaller marks are shrunk from this, so that hinting does not change their shape
_LARGEST_DRAWING = 4096
_OUTLINE_WIDTH, _OUTLINE_ALPHA = 0.035, 150
_LINE_HEIGHT = 1.25


class Artwork:
    """`draw(side)` gives an RGBA image in sRGB whose longer side is near `side`, if the source can."""

    def __init__(self, draw: Callable[[int], Image.Image], name: str) -> None:
        self._draw = lru_cache(maxsize=2)(lambda side: _without_margins(draw(side), name))
        self.layer = lru_cache(maxsize=4)(self._layer)
        self.width, self.height = self._draw(_SMALLEST_DRAWING).size

    @classmethod
    def from_logo(cls, logo: PictureSource) -> Artwork:
        if isinstance(logo, Image.Image | np.ndarray):
            return cls(_raster(logo), "the logo")
        is_vector = Path(logo).suffix.lower() in (".svg", ".svgz")
        return cls(_vector(Path(logo)) if is_vector else _raster(logo), str(logo))

    @classmethod
    def from_text(cls, text: str, colour: str = "white", font: Path | None = None) -> Artwork:
        """With a thin contrasting outline, so that it shows on any background."""
        if not text.strip():
            raise InputError("the text is blank")
        if len(text) > TEXT_LIMIT:
            raise InputError(f"the text has {len(text)} characters; the limit is {TEXT_LIMIT}")
        try:
            ink = ImageColor.getrgb(colour)[:3]
        except ValueError as error:
            raise InputError(f"{colour!r} is not a colour; try a name or #rrggbb") from error
        fonts = [*([Font(font.stem, font)] if font else []), *sorted(packaged_fonts(), key=_plain_bold_first)]
        lines = [_runs(line, fonts) for line in unicodedata.normalize("NFC", text).expandtabs(4).splitlines()]
        return cls(lambda side: _lettering(lines, ink, side), "the text")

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


def _vector(path: Path) -> Callable[[int], Image.Image]:
    font_files = [str(font.path) for font in packaged_fonts() if font.path]

    def draw(side: int) -> Image.Image:
        try:
            png = resvg_py.svg_to_bytes(
                svg_path=str(path),
                resources_dir=str(path.parent),
                width=side,
                height=side,
                dpi=96,
                # Text in a font that is not installed would be left out without these.
                font_files=font_files,
                font_family="DejaVu Sans",
                sans_serif_family="DejaVu Sans",
                serif_family="DejaVu Serif",
            )
        except ValueError as error:
            raise InputError(f"{path}: not a usable SVG: {error}") from error
        return Image.open(io.BytesIO(png)).convert("RGBA")

    return draw


def _plain_bold_first(font: Font) -> bool:
    return font.name not in ("DejaVuSans-Bold", "figbo", "notosbo")


def _runs(line: str, fonts: Sequence[Font]) -> list[tuple[Font, str]]:
    """Split a line into as few stretches as it takes for each to have a font."""
    if not features.check("raqm") and any(unicodedata.bidirectional(c) in ("R", "AL", "NSM") for c in line):
        raise InputError("this script needs text shaping: install the FriBiDi library, which Pillow then uses")
    runs = []
    while line:
        lengths = []
        for font in fonts:
            lengths.append(sum(1 for _ in itertools.takewhile(font.covers, line)))
            if lengths[-1] == len(line):
                break
        if not (length := max(lengths)):
            raise InputError(f"no font has {line[0]!r} (U+{ord(line[0]):04X}); name one that does with --font")
        runs.append((fonts[lengths.index(length)], line[:length]))
        line = line[length:]
    return runs


def _lettering(lines: list[list[tuple[Font, str]]], ink: tuple[int, ...], side: int) -> Image.Image:
    def widths(size: int) -> list[float]:
        return [sum(font.sized(size).getlength(run) for font, run in line) for line in lines]

    size = max(48, round(side * 100 / max([*widths(100), 100 * len(lines)])))
    width = max(widths(size))
    canvas_size = round(width + size), round(size * (_LINE_HEIGHT * len(lines) + 1))

    def coverage(stroke: float) -> Image.Image:
        canvas = Image.new("L", canvas_size)
        for row, (line, line_width) in enumerate(zip(lines, widths(size), strict=True)):
            x, y = (size + width - line_width) / 2, size * (1.5 + _LINE_HEIGHT * row)
            for font, run in line:
                ImageDraw.Draw(canvas).text((x, y), run, 255, font.sized(size), anchor="ls", stroke_width=stroke)
                x += font.sized(size).getlength(run)
        return canvas

    def coloured(colour: tuple[int, ...], alpha: Image.Image) -> Image.Image:
        image = Image.new("RGB", canvas_size, colour)
        image.putalpha(alpha)
        return image

    outline = coverage(_OUTLINE_WIDTH * size).point(lambda value: value * _OUTLINE_ALPHA // 255)
    contrast = (0, 0, 0) if sum(ink) > 300 else (255, 255, 255)
    return Image.alpha_composite(coloured(contrast, outline), coloured(ink, coverage(0)))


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
