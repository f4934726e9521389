"""The shapes of marks, as uint8 coverage maps: text, symbols, and logos with text."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from watermark_lab.datasets import wording
from watermark_lab.errors import InputError
from watermark_lab.marks.fonts import Font, packaged_fonts
from watermark_lab.marks.placing import bordered, scaled, trimmed
from watermark_lab.sampling import pick


class Lettering:
    """The fonts and symbols that one split may use."""

    def __init__(
        self, fonts: Sequence[Font], symbols: Sequence[tuple[Font, str]], forms: tuple[str, ...] = wording.BRANDS
    ) -> None:
        self.symbols, self.forms = symbols, forms
        self.fonts = {
            script: [font for font in fonts if font.covers(letters)] for script, letters in wording.ALPHABETS.items()
        }

    def text(self, rng: np.random.Generator, size: int, script: str = "latin") -> np.ndarray:
        script = script if self.fonts[script] else "latin"
        words = wording.phrase(rng, script, self.forms)
        if script == "latin" and rng.random() < 0.1:
            words = " ".join(words[:12])
        return self.draw(words, size, rng, script)

    def draw(self, words: str, size: int, rng: np.random.Generator, script: str = "latin") -> np.ndarray:
        font = pick(rng, self.fonts[script] or packaged_fonts())
        shape = font.draw("".join(letter for letter in words if font.covers(letter)), size)
        return shape if shape.size else pick(rng, packaged_fonts()).draw(wording.name(rng), size)

    def symbol(self, rng: np.random.Generator, size: int) -> np.ndarray:
        font, letter = pick(rng, self.symbols)
        return font.draw(letter, size)


def joined(first: np.ndarray, second: np.ndarray, gap: int, axis: int) -> np.ndarray:
    """Two shapes or layers, centred on each other, one below (axis 0) or beside (axis 1) the other."""
    across = max(first.shape[1 - axis], second.shape[1 - axis])
    parts = []
    for part, after in ((first, gap), (second, 0)):
        spare = across - part.shape[1 - axis]
        margins = [(0, after), (spare // 2, spare - spare // 2)][:: 1 - 2 * axis]
        parts.append(cv2.copyMakeBorder(part, *margins[0], *margins[1], cv2.BORDER_CONSTANT, value=0))
    return np.concatenate(parts, axis)


def framed(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Inside a rectangle or ring, like a rubber stamp; or cut out of a filled one."""
    line = max(1, round(min(shape.shape) * rng.uniform(0.04, 0.12)))
    round_frame = max(shape.shape) < 2 * min(shape.shape) and rng.random() < 0.6
    inner = bordered(shape, line * 2 + round(max(shape.shape) * 0.22 if round_frame else min(shape.shape) * 0.15))
    frame, (height, width) = np.zeros_like(inner), inner.shape
    thickness = cv2.FILLED if rng.random() < 0.3 else line
    if round_frame:
        axes = (width // 2 - line, height // 2 - line)
        cv2.ellipse(frame, (width // 2, height // 2), axes, 0, 0, 360, 255, thickness, cv2.LINE_AA)
    else:
        cv2.rectangle(frame, (line, line), (width - 1 - line, height - 1 - line), 255, thickness)
    return trimmed(cv2.absdiff(frame, inner))


def logos_in(folder: str | Path) -> list[Path]:
    paths = sorted(
        path for path in Path(folder).expanduser().rglob("[!.]*") if path.suffix.lower() in (".png", ".webp")
    )
    if not paths:
        raise InputError(f"no logos (.png or .webp) in {folder}")
    return paths


def read_logo(path: Path, longest_side: int) -> np.ndarray:
    """uint8 RGBA, without empty margins. A logo with no transparency is cut from the colour of its corner."""
    try:
        with Image.open(path) as picture:
            pixels = np.array(picture.convert("RGBA"))
    except OSError as error:
        raise InputError(f"{path}: not a usable logo: {error}") from error
    if pixels[..., 3].min() == 255:
        pixels[..., 3] = np.minimum(np.abs(pixels.astype(int) - pixels[0, 0]).max(axis=2) * 4, 255)
    x, y, width, height = cv2.boundingRect(pixels[..., 3])
    if not width:
        raise InputError(f"{path}: the logo is blank")
    return scaled(pixels[y : y + height, x : x + width], longest_side / max(width, height))
