"""Where the marks of the wild recipe go, how large and how strong they are, and which pictures carry which."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from watermark_lab.datasets import styles
from watermark_lab.datasets.designs import SHOP_LOGO, SIGNATURE, WATERMARK, Designer
from watermark_lab.datasets.sample import Kind
from watermark_lab.marks.blending import Layer, over, overlap, painted
from watermark_lab.marks.placing import rotated, scaled, tiled
from watermark_lab.sampling import log_uniform, pick

# A page's or chart's own text looks just like a signature or a shop's logo, so graphics carry only translucent marks.
SHARES: dict[Kind, dict[str, float]] = {
    "photos": {
        "free": 0.43, "signature": 0.14, "notice": 0.04, "shop_logo": 0.06, "badge": 0.05, "band": 0.05,
        "relief": 0.06, "date": 0.04, "symbol": 0.14, "tiled": 0.07, "lines": 0.04,
    },
    "products": {
        "shop_logo": 0.42, "see_through": 0.26, "signature": 0.08, "notice": 0.06, "badge": 0.08, "band": 0.02,
        "tiled": 0.07, "lines": 0.02,
    },
    "graphics": {"see_through": 0.8, "tiled": 0.16, "lines": 0.04},
}  # fmt: skip
TILED = ("tiled", "lines")
_LEAST_LETTERS = 4  # pixels


@dataclass
class Overlay:
    layer: Layer
    x: int
    y: int
    opacity: float
    full_coverage: float = 1  # the layer's alpha from which a pixel counts as wholly covered
    tiled: bool = False  # it runs all over the picture

    def moved(self, across: int, down: int) -> "Overlay":
        return replace(self, x=self.x + across, y=self.y + down)


@dataclass
class Layouts:
    """Each public method is one key of `SHARES`."""

    designer: Designer
    size: tuple[int, ...]  # the (height, width) to be marked
    unit: float  # the side of a square as large as the whole picture, of which that may be a part
    rng: np.random.Generator

    def free(self) -> Overlay:
        opacity = 1 if self.rng.random() < 0.1 else self.rng.triangular(0.15, 0.42, 0.95)
        return self._anywhere(self._watermark(0.045, 0.2), opacity)

    def see_through(self) -> Overlay:
        return self._anywhere(self._watermark(0.06, 0.25), self.rng.triangular(0.05, 0.3, 0.65), centred=0.7)

    def relief(self) -> Overlay:
        return self._anywhere(self.designer.relief(self._letters(0.06, 0.17), self.rng), self.rng.uniform(0.3, 0.85))

    def signature(self) -> Overlay:
        layer = self.designer.mark(self._letters(0.022, 0.07), self.rng, SIGNATURE, 0.4, styles.ink(self.rng))
        return self._at_edge(rotated(layer, 90 * (self.rng.random() < 0.06)), self.rng.uniform(0.3, 1.3))

    def notice(self) -> Overlay:
        layer = self.designer.mark(self._letters(0.011, 0.024), self.rng, {"text": 1}, 0.1, styles.ink(self.rng))
        return self._at_edge(rotated(layer, 90 * (self.rng.random() < 0.1)), self.rng.uniform(0.6, 1.5))

    def shop_logo(self) -> Overlay:
        colour = pick(self.rng, [styles.BLACK, styles.WHITE * self.rng.uniform(0.1, 0.7), styles.vivid(self.rng)])
        layer = self.designer.mark(self._letters(0.03, 0.13), self.rng, SHOP_LOGO, 0.08, colour)
        layer = _fitted(rotated(layer, 90 * (self.rng.random() < 0.05)), self.size, 0.5)
        return self._at_edge(layer, self.rng.uniform(0.3, 3), top=0.6, reach=0.2)

    def badge(self) -> Overlay:
        layer = _fitted(self.designer.badge(self._letters(0.025, 0.11), self.rng), self.size, 0.6)
        return self._at_edge(layer, self.rng.uniform(0.5, 1.4), top=0.45)

    def date(self) -> Overlay:
        return self._at_edge(self.designer.date(self._letters(0.022, 0.055), self.rng), self.rng.uniform(0.7, 1.3), 0.2)

    def symbol(self) -> Overlay:
        return self._at_edge(self.designer.symbol(self._letters(0.045, 0.11), self.rng), self.rng.uniform(0.35, 0.9))

    def band(self) -> Overlay:
        rng, (height, width) = self.rng, self.size
        tint, length = min(1, rng.uniform(0.2, 0.85) ** rng.choice(2, p=(0.1, 0.9))), rng.uniform(0.35, 1.7)
        layer = self.designer.band(self._letters(0.03, 0.1), int(width * min(1, length + 0.15)), tint, rng)[:height]
        y = (height - len(layer)) * pick(rng, [1, 0.5, rng.random(), rng.uniform(0.5, 1), rng.uniform(0.5, 1)])
        x = (width - layer.shape[1]) * pick(rng, [0, 1, 1])
        return Overlay(layer, x, int(y), min(1, rng.uniform(0.6, 1.5)), full_coverage=tint)

    def tiled(self) -> Overlay:
        rng = self.rng
        layer = self.designer.mark(self._letters(0.03, 0.09), rng, WATERMARK, 0.2, styles.ink(rng))
        layer = _fitted(layer, (self.unit, self.unit), 0.5)
        across, down = (rng.uniform(0.03, 0.22, 2) * self.unit).astype(int).tolist()
        angle, origin = pick(rng, [0, 30, 45, rng.uniform(-50, 50)]), rng.integers(300, size=2).tolist()
        repeats = tiled(layer, (self.size[0], self.size[1]), (across, down), angle, origin, rng.random() < 0.6)
        return Overlay(repeats, 0, 0, rng.triangular(0.12, 0.3, 0.7), tiled=True)

    def lines(self) -> Overlay:
        """One cross or a lattice, mostly with a design in the middle."""
        rng, (height, width), colour = self.rng, self.size, styles.ink(self.rng)
        run = pick(rng, [width, height, height * rng.uniform(0.7, 1.8)])
        step = pick(rng, [8, rng.uniform(0.15, 0.7), rng.uniform(0.15, 0.4)]) * self.unit
        middles = width / 2 + step * (np.arange(-12, 13) + rng.random() * (step < self.unit))
        ends = [np.array([(x - lean * run / 2, 0), (x + lean * run / 2, height)]) for x in middles for lean in (1, -1)]
        lines = np.zeros((2 * height, 2 * width), np.uint8)
        cv2.polylines(lines, [(2 * pair).astype(np.int32) for pair in ends], False, 255, int(rng.integers(1, 6)))
        layer = painted(cv2.GaussianBlur(scaled(lines, 0.5), (3, 3), 0.4), colour)
        if rng.random() < 0.8:
            centre = self.designer.mark(self._letters(0.05, 0.12), rng, WATERMARK, 0.2, colour)
            under, part = overlap(self.size, centre.shape, (width - centre.shape[1]) // 2, (height - len(centre)) // 2)
            layer[under] = over(centre[part], layer[under] * int(rng.integers(2)))
        return Overlay(layer, 0, 0, rng.triangular(0.2, 0.4, 0.75), tiled=True)

    def _letters(self, least: float, most: float) -> float:
        return max(_LEAST_LETTERS, log_uniform(self.rng, least, most) * self.unit)

    def _watermark(self, least: float, most: float) -> Layer:
        rng = self.rng
        layer = self.designer.mark(self._letters(least, most), rng, WATERMARK, 0.17, styles.ink(rng))
        return rotated(layer, pick(rng, [0] * 6 + [rng.uniform(-45, 45), rng.uniform(-90, 90)]))

    def _anywhere(self, layer: Layer, opacity: float, centred: float = 0.2) -> Overlay:
        layer = _fitted(layer, self.size)
        shares = self.rng.beta(5, 5, 2) if self.rng.random() < centred else self.rng.random(2)
        y, x = (np.subtract(self.size, layer.shape[:2]) * shares).astype(int).tolist()
        return Overlay(layer, x, y, opacity)

    def _at_edge(self, layer: Layer, opacity: float, top: float = 0.3, reach: float = 0.12) -> Overlay:
        rng, layer = self.rng, _fitted(layer, self.size)
        room = np.subtract(self.size, layer.shape[:2])
        margin = np.minimum(rng.random(2) * pick(rng, [0.012, 0.035, 0.06, reach]) * self.unit, room)
        y = margin[0] if rng.random() < top else room[0] - margin[0]
        x = pick(rng, [margin[1], room[1] - margin[1]] * 3 + [room[1] / 2])
        if rng.random() < 0.05:
            y = room[0] * rng.random()
        return Overlay(layer, int(x), int(y), min(1, opacity))


def _fitted(layer: Layer, size: tuple[float, ...], share: float = 0.88) -> Layer:
    factor = share * np.divide(size, layer.shape[:2]).min()
    return scaled(layer, factor) if factor < 1 else layer
