"""What the marks of the wild recipe look like. Each method draws one whose letters are about `size` pixels high."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from watermark_lab.datasets import shapes, styles, wording
from watermark_lab.datasets.patterns import Lettering, framed, joined, read_logo
from watermark_lab.marks.blending import Layer, from_rgba, over, painted
from watermark_lab.marks.placing import bordered, scaled
from watermark_lab.sampling import choose, log_uniform, pick

WATERMARK = {"text": 0.31, "two lines": 0.06, "stamp": 0.04, "emblem": 0.23, "logo": 0.36}
SIGNATURE = {"text": 0.6, "two lines": 0.11, "stamp": 0.02, "emblem": 0.04, "logo": 0.23}
SHOP_LOGO = {"text": 0.35, "two lines": 0.1, "stamp": 0.05, "emblem": 0.08, "logo": 0.42}
_LEAST_HINTED = 9  # pixels; smaller letters are drawn larger and shrunk
_DATE_INKS = ((1, 0.55, 0.1), (1, 0.4, 0.1), (1, 0.75, 0.2), (1, 1, 0.15), (0.95, 0.2, 0.1), (1, 1, 1))


class Designer:
    def __init__(self, lettering: Lettering, logos: Sequence[Path]) -> None:
        self.lettering, self.logos = lettering, logos

    def mark(
        self, size: float, rng: np.random.Generator, forms: dict[str, float], effects: float, colour: np.ndarray
    ) -> Layer:
        """Text, an emblem or both. `effects` is the chance of an outline, a shadow or the like."""
        # Drawn larger and shrunk, or hinted to the pixel grid: programs do both.
        zoom = rng.uniform(1.3, 2) if size < 28 and rng.random() < 0.65 else 1
        drawn = max(_LEAST_HINTED, round(size * zoom))
        form = choose(rng, forms)
        if form == "emblem":
            layer = self._emblem(int(drawn * rng.uniform(1.5, 3.6)), colour, rng)
        else:
            layer = self._name(drawn, form, colour, rng)
        if form == "logo":
            axis = int(rng.random() < 0.65)
            emblem = self._emblem(int(drawn * rng.uniform(1, 3.2 - 1.2 * axis)), colour, rng)
            first, second = (emblem, layer) if rng.random() < 0.88 else (layer, emblem)
            layer = joined(first, second, int(drawn * rng.uniform(0.1, 0.6)), axis)
        if rng.random() < effects:
            layer = styles.with_effect(layer, colour, max(1, round(drawn * rng.uniform(0.025, 0.07))), rng)
        return _as_resized(scaled(layer, size / drawn), rng)

    def badge(self, size: float, rng: np.random.Generator) -> Layer:
        """Text on a solid block."""
        drawn, ground = max(_LEAST_HINTED, round(size * 1.4)), pick(rng, [styles.vivid, styles.ink])(rng)
        text = self._text(drawn, rng)
        if rng.random() < 0.2:
            text = joined(self.lettering.symbol(rng, drawn), text, drawn // 3, axis=1)
        down, across = (drawn * rng.uniform((0.1, 0.2), (0.55, 0.8))).astype(int).tolist()
        text = cv2.copyMakeBorder(text, down, down, across, across, cv2.BORDER_CONSTANT, value=0)
        block = shapes.rounded_box(text.shape, pick(rng, [0, rng.uniform(0.05, 0.5)]) * len(text))
        return scaled(over(painted(text, styles.contrasting(ground, rng)), painted(block, ground)), size / drawn)

    def band(self, size: float, width: int, tint: float, rng: np.random.Generator) -> Layer:
        """Text on a strip of that width, whose own opacity is `tint`."""
        ground = pick(rng, [styles.BLACK, styles.BLACK, styles.WHITE, styles.WHITE, styles.ink(rng), styles.vivid(rng)])
        text = self.mark(size, rng, SIGNATURE, 0, styles.contrasting(ground, rng))
        text = scaled(text, min(1, 0.9 * width / text.shape[1]))
        rows, columns = text.shape[:2]
        layer = np.empty((rows + int(size * rng.uniform(0.3, 1.5)), width, 4), np.float32)
        layer[:] = np.tile(np.append(ground, 1) * tint, (width, 1))
        top, left = (len(layer) - rows) // 2, int((width - columns) * pick(rng, [0.5, 0.5, rng.random(), 0.05, 0.95]))
        place = layer[top : top + rows, left : left + columns]
        place[:] = over(text, place)
        return layer

    def relief(self, size: float, rng: np.random.Generator) -> Layer:
        """Embossed: light on one side of each stroke and shade on the other, with little or nothing between."""
        outline = self.mark(size, rng, SHOP_LOGO, 0, styles.WHITE)
        return styles.embossed(bordered(outline[..., 3], 4), rng.uniform(0.7, 1 + size / 30), rng)

    def date(self, size: float, rng: np.random.Generator) -> Layer:
        """As a camera prints it."""
        drawn, words = max(_LEAST_HINTED, round(size * 1.5)), wording.date(rng)
        shape = (
            shapes.seven_segments(words, drawn, rng) if rng.random() < 0.5 else self.lettering.draw(words, drawn, rng)
        )
        colour = np.array(pick(rng, _DATE_INKS)) * rng.uniform(0.85, 1, 3) ** rng.integers(2)
        layer = painted(shape, colour)
        if rng.random() < 0.3:
            layer = styles.with_effect(layer, colour, 1, rng, pick(rng, ["outline", "shadow", "halo"]))
        return _as_resized(scaled(layer, size / drawn), rng)

    def symbol(self, size: float, rng: np.random.Generator) -> Layer:
        """Without text, and `size` across."""
        drawn, colour = round(2 * size), styles.WHITE if rng.random() < 0.5 else styles.ink(rng)
        layer = painted(shapes.star(drawn, rng), colour) if rng.random() < 0.5 else self._emblem(drawn, colour, rng)
        return scaled(layer, 0.5)

    def _text(self, size: int, rng: np.random.Generator) -> np.ndarray:
        script = "latin" if rng.random() < 0.8 else pick(rng, [*wording.ALPHABETS, "cjk", "cjk", "arabic"])
        return self.lettering.text(rng, size, script)

    def _name(self, size: int, form: str, colour: np.ndarray, rng: np.random.Generator) -> Layer:
        shape = self._text(size, rng)
        if form == "two lines" or (form == "logo" and rng.random() < 0.25):
            second = self._text(max(_LEAST_HINTED, int(size * min(1, rng.uniform(0.35, 1.3)))), rng)
            shape = joined(shape, second, int(size * rng.uniform(0.1, 0.7)), axis=0)
        elif form == "stamp":
            shape = framed(shape, rng)
        if (finish := rng.random()) < 0.04:
            return styles.graded(shape, rng)
        return styles.two_toned(shape, colour, rng) if finish < 0.14 else painted(shape, colour)

    def _emblem(self, size: int, colour: np.ndarray, rng: np.random.Generator) -> Layer:
        if self.logos and rng.random() < 0.35:
            logo = read_logo(pick(rng, self.logos), size)
            return from_rgba(logo[..., [*rng.permutation(3), 3]] if rng.random() < 0.5 else logo)
        if (finish := rng.random()) < 0.15:  # on a tile, like an app's icon
            shape, ground = self.lettering.symbol(rng, int(size * 0.65)), styles.vivid(rng)
            shape = bordered(shape, max(1, size // 6))
            tile = shapes.rounded_box(shape.shape, min(shape.shape) * min(0.5, log_uniform(rng, 0.08, 0.9)))
            return over(painted(shape, styles.contrasting(ground / 2, rng)), painted(tile, ground))
        shape = self.lettering.symbol(rng, size)
        shape = framed(shape, rng) if rng.random() < 0.15 else shape
        if finish < 0.3:
            return styles.many_coloured(shape, rng)
        return painted(shape, styles.vivid(rng) if finish < 0.37 else colour)


def _as_resized(layer: Layer, rng: np.random.Generator) -> Layer:
    """A mark that was resized with its picture is no sharper than the scene."""
    return cv2.GaussianBlur(bordered(layer, 1), (3, 3), rng.uniform(0.35, 0.7)) if rng.random() < 0.2 else layer
