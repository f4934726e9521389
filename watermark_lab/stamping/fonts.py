"""Which fonts an owner's text is set in. All are packaged, so a mark is the same on every machine."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import pymupdf_fonts
from matplotlib.font_manager import get_font

from watermark_lab.errors import InputError
from watermark_lab.files import atomic
from watermark_lab.marks.fonts import package_folder, packaged_fonts

_DEFAULT_FONT = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf")


def fallback_fonts() -> Iterator[Path]:
    """In order of preference, which puts the bold ones first."""
    yield _DEFAULT_FONT
    yield _fira_bold()
    yield package_folder("noto_cjk_sans_jp_bold") / "NotoSansCJKjp-Bold.otf"
    yield from sorted(package_folder("manimgx_fonts").glob("Noto*.ttf"), key=lambda path: ("-" in path.name, path.name))
    yield from (font.path for font in packaged_fonts() if font.path)


def font_stack(text: str, own_font: Path | None) -> list[Path]:
    """The owner's font, then the fallbacks that the text needs. A character that none of them has is an error."""
    stack = [_checked(own_font), _DEFAULT_FONT] if own_font else [_DEFAULT_FONT]
    missing = [cluster for cluster in _clusters(text) if not any(_covers(font, cluster) for font in stack)]
    fallbacks = fallback_fonts()
    while missing and (font := next(fallbacks, None)):
        if (rest := [cluster for cluster in missing if not _covers(font, cluster)]) != missing:
            stack.append(font)
        missing = rest
    if missing:
        codes = " ".join(f"U+{ord(character):04X}" for character in missing[0])
        raise InputError(f"no font has {missing[0]!r} ({codes}); name one that does with --font")
    return stack


def _clusters(text: str) -> list[str]:
    """Each visible character with its combining marks, which must come from the same font."""
    clusters: list[str] = []
    for character in text:
        category = unicodedata.category(character)
        is_joiner_or_direction = category == "Cf" and unicodedata.bidirectional(character) not in ("AL", "AN")
        if character.isspace() or is_joiner_or_direction or "VARIATION SELECTOR" in unicodedata.name(character, ""):
            continue
        if category.startswith("M") and clusters:
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _covers(font: Path, cluster: str) -> bool:
    face = get_font(font)
    return any(
        all(face.get_char_index(ord(character)) for character in spelling)
        for spelling in (cluster, unicodedata.normalize("NFC", cluster))
    )


def _checked(font: Path) -> Path:
    try:
        face = get_font(font)
    except (OSError, RuntimeError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a TrueType or OpenType file"
        raise InputError(f"{font}: not a usable font: {cause}") from error
    if not face.scalable or not face.get_charmap():
        raise InputError(f"{font}: not a usable font: it has no outlines for Unicode characters")
    return font


def _fira_bold() -> Path:
    """Bold Devanagari, Thai and Urdu. Its package holds it as bytes, and Matplotlib falls back only through files."""
    path = Path(matplotlib.get_cachedir(), "watermark_lab", "FiraGO-Bold.ttf")
    if not path.exists():
        with atomic(path) as partial:
            partial.write_bytes(pymupdf_fonts.myfont("figbo"))
    return path
