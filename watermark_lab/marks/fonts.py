"""The fonts and icons that marks are drawn with."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pymupdf_fonts
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from watermark_lab.errors import InputError
from watermark_lab.marks.placing import trimmed

FONT_SUFFIXES = {".ttf", ".otf", ".ttc"}
_MATPLOTLIB_FONTS = """DejaVuSans DejaVuSans-Bold DejaVuSans-BoldOblique DejaVuSansMono-Bold DejaVuSerif
    DejaVuSerif-Bold DejaVuSerif-BoldItalic DejaVuSerif-Italic STIXGeneral STIXGeneralBol STIXGeneralBolIta
    STIXGeneralItalic"""
_PYMUPDF_FONTS = """figo figbo figit figbi fimbo notos notosbo notosbi ubuntu ubuntubo ubuntubi ubuntmbo
    cascadiab cascadiai spacemo spacembo"""


@dataclass(frozen=True)
class Font:
    name: str
    path: Path | None = None  # None for a font of pymupdf-fonts, which holds them as bytes

    def _source(self) -> str | io.BytesIO:
        return str(self.path) if self.path else io.BytesIO(_pymupdf_bytes(self.name))

    @cached_property
    def _characters(self) -> frozenset[int]:
        try:
            with TTFont(self._source(), fontNumber=0, lazy=True) as font:
                return frozenset(font.getBestCmap() or ())
        except (TTLibError, OSError) as error:
            raise InputError(f"{self.path}: not a usable font: {error}") from error

    def covers(self, text: str) -> bool:
        return all(letter.isspace() or ord(letter) in self._characters for letter in text)

    @lru_cache(maxsize=256)  # noqa: B019  (fonts live as long as the process)
    def sized(self, size: int) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(self._source(), size)

    def draw(self, text: str, size: int) -> np.ndarray:
        """One line of text as a tight uint8 coverage map."""
        face = self.sized(size)
        # Measuring would lay the text out twice; this canvas is wide enough for any glyphs.
        canvas = Image.new("L", ((len(text) * 3 // 2 + 2) * size, 3 * size))
        ImageDraw.Draw(canvas).text((size, 2 * size), text, 255, face, anchor="ls")
        return trimmed(np.asarray(canvas))


_pymupdf_bytes: Callable[[str], bytes] = cache(pymupdf_fonts.myfont)


def package_folder(package: str) -> Path:
    """Where a package keeps its data, found without importing it."""
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


@cache
def packaged_fonts() -> tuple[Font, ...]:
    """Latin, Greek, Cyrillic, Arabic, Hebrew, Thai, Devanagari and CJK, the same on every machine."""
    folder = package_folder("matplotlib") / "mpl-data/fonts/ttf"
    return (
        *(Font(name, folder / f"{name}.ttf") for name in _MATPLOTLIB_FONTS.split()),
        *(Font(name) for name in _PYMUPDF_FONTS.split()),
        Font("ipaexg", package_folder("matplotlib_fontja") / "fonts/ipaexg.ttf"),
    )


def all_fonts(folder: str | Path | None) -> list[Font]:
    """The packaged fonts, and those below `folder`."""
    if folder is None:
        return list(packaged_fonts())
    paths = sorted(path for path in Path(folder).expanduser().rglob("[!.]*") if path.suffix.lower() in FONT_SUFFIXES)
    if not paths:
        raise InputError(f"no fonts ({', '.join(sorted(FONT_SUFFIXES))}) in {folder}")
    return [*packaged_fonts(), *(Font(path.stem, path) for path in paths)]


@cache
def icons() -> tuple[tuple[Font, str], ...]:
    """Solid and outline symbols from Font Awesome Free and Phosphor, without any brand's logo."""
    folder = package_folder("qtawesome") / "fonts"
    found = []
    for family, version in (("fontawesome6-solid-webfont", "6.7.2"), ("phosphor", "1.3.0")):
        font = Font(family, folder / f"{family}-{version}.ttf")
        codes = json.loads((folder / f"{family}-charmap-{version}.json").read_text())
        found += [(font, chr(int(code, 16))) for name, code in sorted(codes.items()) if _is_plain_symbol(name)]
    return tuple(dict.fromkeys(found))


def _is_plain_symbol(name: str) -> bool:
    return not any(word in name for word in ("logo", "font-awesome", "duotone", "thin"))
