"""An owner's text as a picture. Matplotlib's libraqm orders and shapes each line, and falls back between fonts."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from matplotlib.font_manager import get_font
from matplotlib.ft2font import FT2Font, LoadFlags
from PIL import Image

from watermark_lab.errors import InputError
from watermark_lab.stamping.fonts import font_stack

TEXT_LIMIT = 300

_OUTLINE_WIDTH, _OUTLINE_ALPHA = 0.035, 150
_LINE_HEIGHT = 1.25
_MEASURING_SIZE, _SMALLEST_SIZE = 100, 48
_SUBPIXELS = 64  # FreeType's unit
_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3041-\u30fa]")
_HANGUL = re.compile("[\u1100-\u11ff\uac00-\ud7a3]")


@dataclass(frozen=True)
class _Line:
    coverage: np.ndarray
    ascent: int  # rows above the baseline


class Lettering:
    """Centred lines with a thin contrasting outline, so that they show on any background."""

    def __init__(self, text: str, ink: tuple[int, int, int], font: Path | None, outlined: bool = True) -> None:
        if len(text) > TEXT_LIMIT:
            raise InputError(f"the text has {len(text)} characters; the limit is {TEXT_LIMIT}")
        if not text.strip():
            raise InputError("the text is blank")
        self._lines = text.expandtabs(4).splitlines()
        for character in "".join(self._lines):
            if unicodedata.category(character) in ("Cc", "Cs"):
                raise InputError(f"the text holds U+{ord(character):04X}, a control code or a byte that is not UTF-8")
        self._ink, self._fonts, self._language = ink, font_stack(text, font), _han_language(text)
        self._outline_alpha = _OUTLINE_ALPHA * outlined
        self._side_per_size = max(self._coverage(_MEASURING_SIZE).shape) / _MEASURING_SIZE

    def draw(self, side: int) -> Image.Image:
        size = max(_SMALLEST_SIZE, round(side / max(self._side_per_size, 1)))
        radius = _OUTLINE_WIDTH * size
        letters = np.pad(self._coverage(size), int(radius) + 2)
        distance = cv2.distanceTransform((letters < 128).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        outline = (np.clip(radius + 1 - distance, 0, 1) * self._outline_alpha).astype(np.uint8)
        contrast = (0, 0, 0) if sum(self._ink) > 300 else (255, 255, 255)
        return Image.alpha_composite(_coloured(contrast, outline), _coloured(self._ink, letters))

    def _coverage(self, size: int) -> np.ndarray:
        face = get_font(self._fonts)
        face.set_size(size, 72)
        lines = [self._set(face, line) for line in self._lines]
        tops = np.array([round(row * _LINE_HEIGHT * size) - line.ascent for row, line in enumerate(lines)])
        tops -= tops.min()
        heights, widths = np.transpose([line.coverage.shape for line in lines])
        canvas = np.zeros((max(tops + heights), max(widths)), np.uint8)
        for line, top, height, width in zip(lines, tops, heights, widths, strict=True):
            area = canvas[top : top + height, (max(widths) - width) // 2 :][:, :width]
            np.maximum(area, line.coverage, out=area)
        return canvas

    def _set(self, face: FT2Font, line: str) -> _Line:
        try:
            face.set_text(line, flags=LoadFlags.NO_HINTING | LoadFlags.NO_BITMAP, language=self._language)
            face.draw_glyphs_to_bitmap()
        except RuntimeError as error:
            raise InputError(f"{self._fonts[0]}: not a usable font: {error}") from error
        return _Line(np.array(face.get_image()), (face.get_width_height()[1] - face.get_descent()) // _SUBPIXELS)


def _han_language(text: str) -> str | None:
    """Many Chinese characters are drawn differently in China, Taiwan, Japan and Korea, and the font has every form."""
    if not (han := "".join(_HAN.findall(text))):
        return None
    if _KANA.search(text):
        return "ja"
    if _HANGUL.search(text):
        return "ko"
    charsets = {"zh-Hans": "gb2312", "zh-Hant": "big5", "ja": "shift_jis"}
    return max(charsets, key=lambda language: len(han.encode(charsets[language], "ignore")))


def _coloured(colour: tuple[int, int, int], alpha: np.ndarray) -> Image.Image:
    image = Image.new("RGB", alpha.shape[::-1], colour)
    image.putalpha(Image.fromarray(alpha))
    return image
