"""Marks as they come on the web: a new one for every sample, in any font, colour, style and layout."""

import cv2
import numpy as np

from watermark_lab.datasets import styles, wording
from watermark_lab.datasets.patterns import Typecase, framed, joined, logos_in, read_logo
from watermark_lab.datasets.restaging import restaged
from watermark_lab.datasets.sample import Sample
from watermark_lab.datasets.scenery import as_document, with_sign
from watermark_lab.datasets.splitting import split_by_name
from watermark_lab.marks.blending import Layer, from_rgba, overlap, painted
from watermark_lab.marks.fonts import all_fonts, icons
from watermark_lab.marks.placing import bordered, rotated, scaled, tiled
from watermark_lab.sampling import SPLITS, Split, log_uniform, pick

_LAYOUTS = {"free": 0.57, "corner": 0.3, "tiled": 0.11, "lines": 0.02}
_KINDS = ("text", "two lines", "stamp", "emblem", "logo")
_LOGO_SHARES, _SIGNATURE_SHARES = (0.35, 0.06, 0.05, 0.26, 0.28), (0.62, 0.11, 0.03, 0.05, 0.19)
_GAP = 24  # pixels between marks; nearer ones could not be told from the parts of one
_LEAST_CHANGE = 0.04  # mean, under a mark, as a share of the range from black to white


class WildRecipe:
    def __init__(self, fonts: str | None = None, logos: str | None = None, restage: float | None = None) -> None:
        self.restage = restage
        own_fonts = split_by_name(all_fonts(fonts), lambda font: font.name, held_out=0.05)
        symbols = split_by_name(icons(), lambda symbol: symbol[1], held_out=0.05)
        forms = wording.BRANDS + wording.CAPTIONS
        self.typecases = {split: Typecase(own_fonts[split], symbols[split], forms) for split in SPLITS}
        self.logos = split_by_name(logos_in(logos) if logos else (), lambda path: path.name)

    def mark(self, photo: np.ndarray, marks: int, split: Split, rng: np.random.Generator) -> Sample:
        if split == "train" and self.restage and rng.random() < self.restage:
            photo = restaged(photo, rng)
        if split == "train" and rng.random() < 0.15:  # More scenes from the same photos.
            photo = np.ascontiguousarray(np.rot90(photo, int(rng.integers(1, 4))))
        if split == "train" and rng.random() < 0.4:
            photo = _stretched(photo, rng)
        if (scenery := rng.random()) < 0.16:
            photo = (with_sign if scenery < 0.1 else as_document)(photo, self.typecases[split], rng)
        sample = Sample.unmarked(photo)
        for number in range(marks):
            layout = rng.choice(list(_LAYOUTS), p=list(_LAYOUTS.values()))
            all_over = layout in ("tiled", "lines")
            # An all-over mark stands alone.
            getattr(self, f"_add_{'free' if all_over and number else layout}")(sample, split, rng)
            if all_over and not number:
                break
        return _as_published(sample, rng)

    def _add_free(self, sample: Sample, split: Split, rng: np.random.Generator) -> None:
        layer = self._design(sample, log_uniform(rng, 0.045, 0.19), split, rng, dress=0.2)
        layer = _fitted(rotated(layer, pick(rng, [0, 0, 0, 0, rng.uniform(-45, 45), rng.uniform(-90, 90)])), sample)
        if spot := sample.free_spot(layer.shape, rng, _GAP):
            _add_visibly(sample, layer, *spot, 1 if rng.random() < 0.1 else rng.triangular(0.15, 0.42, 0.95))

    def _add_corner(self, sample: Sample, split: Split, rng: np.random.Generator) -> None:
        layer = self._design(sample, log_uniform(rng, 0.02, 0.07), split, rng, dress=0.45, shares=_SIGNATURE_SHARES)
        layer = _fitted(rotated(layer, 90 if rng.random() < 0.05 else 0), sample)
        room = np.subtract(sample.mask.shape, layer.shape[:2])
        margin = np.minimum(rng.integers(pick(rng, [6, 16, 25, 60]), size=2), room)
        y = pick(rng, [margin[0], room[0] - margin[0], room[0] - margin[0]])
        x = pick(rng, [margin[1], margin[1], room[1] // 2, room[1] - margin[1], room[1] - margin[1]])
        if sample.is_free(int(x), int(y), layer.shape, _GAP):
            _add_visibly(sample, layer, int(x), int(y), min(1, rng.uniform(0.3, 1.3)))

    def _add_tiled(self, sample: Sample, split: Split, rng: np.random.Generator) -> None:
        layer = _fitted(self._design(sample, log_uniform(rng, 0.03, 0.09), split, rng, dress=0.2), sample, 0.5)
        gap = (rng.uniform(0.03, 0.25, 2) * min(sample.mask.shape)).astype(int).tolist()
        angle, origin = pick(rng, [0, 30, 45, rng.uniform(-50, 50)]), rng.integers(300, size=2).tolist()
        _add_all_over(sample, tiled(layer, sample.mask.shape, gap, angle, origin, rng.random() < 0.6), rng)

    def _add_lines(self, sample: Sample, split: Split, rng: np.random.Generator) -> None:
        """Crossing lines with a design where they meet."""
        height, width = sample.mask.shape
        lines = np.zeros_like(sample.mask)
        step, thickness = pick(rng, [3 * width, int(width * rng.uniform(0.2, 0.6))]), int(rng.integers(1, 3))
        for x in range(-3 * step, width + 1, step):
            cv2.line(lines, (x, 0), (x + width, height), 255, thickness, cv2.LINE_AA)
            cv2.line(lines, (x + width, 0), (x, height), 255, thickness, cv2.LINE_AA)
        layer = painted(lines, styles.ink(rng))
        centre = _fitted(self._design(sample, rng.uniform(0.05, 0.12), split, rng, dress=0.2), sample)
        top, left = (height - centre.shape[0]) // 2, (width - centre.shape[1]) // 2
        layer[top : top + centre.shape[0], left : left + centre.shape[1]] = centre
        _add_all_over(sample, layer, rng)

    def _design(
        self,
        sample: Sample,
        height: float,
        split: Split,
        rng: np.random.Generator,
        dress: float,
        shares: tuple[float, ...] = _LOGO_SHARES,
    ) -> Layer:
        """A mark whose letters are about `height` of the photo's side."""
        typecase, colour = self.typecases[split], styles.ink(rng)
        size = max(9, round(height * np.sqrt(sample.mask.size)))
        # Drawn larger and shrunk, or hinted to the pixel grid: programs do both.
        zoom = rng.uniform(1.3, 2) if size < 40 and rng.random() < 0.65 else 1
        size = round(size * zoom)

        def text(size: int) -> np.ndarray:
            return typecase.text(rng, size, "latin" if rng.random() < 0.85 else pick(rng, list(wording.ALPHABETS)))

        def emblem(size: int) -> Layer:
            if self.logos[split] and rng.random() < 0.42:
                logo = read_logo(pick(rng, self.logos[split]), size)
                return from_rgba(logo[..., [*rng.permutation(3), 3]] if rng.random() < 0.5 else logo)
            shape = typecase.symbol(rng, size)
            shape = framed(shape, rng) if rng.random() < 0.15 else shape
            return styles.many_coloured(shape, rng) if rng.random() < 0.25 else painted(shape, colour)

        kind = rng.choice(_KINDS, p=shares)
        if kind == "emblem":
            layer = emblem(int(size * rng.uniform(1.5, 3.6)))
        else:
            shape = text(size)
            if kind == "two lines" or (kind == "logo" and rng.random() < 0.2):
                second = text(max(9, int(size * min(1, rng.uniform(0.4, 1.4)))))
                shape = joined(shape, second, int(size * rng.uniform(0.1, 0.8)), axis=0)
            elif kind == "stamp":
                shape = framed(shape, rng)
            layer = styles.graded(shape, rng) if rng.random() < 0.05 else painted(shape, colour)
            if kind == "logo":
                axis = int(rng.random() < 0.6)
                layer = joined(
                    emblem(int(size * rng.uniform(1, 3.2 - 1.2 * axis))), layer, int(size * rng.uniform(0.1, 0.6)), axis
                )
        layer = styles.dressed(layer, colour, max(1, round(size * rng.uniform(0.025, 0.07))), rng, dress)
        layer = scaled(layer, 1 / zoom)
        if rng.random() < 0.2:  # A mark that was resized with its photo is no sharper than the scene.
            layer = cv2.GaussianBlur(bordered(layer, 1), (3, 3), rng.uniform(0.35, 0.7))
        return layer


def _stretched(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    across, down = rng.uniform(0.85, 1.25) * rng.uniform(0.87, 1.13, 2)
    return cv2.resize(photo, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)


def _fitted(layer: Layer, sample: Sample, share: float = 0.88) -> Layer:
    factor = share * np.divide(sample.mask.shape, layer.shape[:2]).min()
    return scaled(layer, factor) if factor < 1 else layer


def _add_visibly(sample: Sample, layer: Layer, x: int, y: int, opacity: float) -> None:
    """Nobody marks a white sky in white, and a label on what cannot be seen teaches false alarms."""
    in_picture, in_layer = overlap(sample.mask.shape, layer.shape, x, y)
    under, part = sample.marked[in_picture][::2, ::2] / np.float32(255), layer[in_layer][::2, ::2]
    change = np.abs(part[..., :3] - part[..., 3:] * under).sum() / 3
    needed = float(_LEAST_CHANGE * part[..., 3].sum() / (change + 1e-6))
    if needed <= max(opacity, 0.5):
        opacity = max(opacity, needed)
    else:
        light_scene = (under.mean(axis=2) * part[..., 3]).sum() > 0.5 * part[..., 3].sum()
        layer = layer[..., 3:] * np.append(styles.BLACK if light_scene else styles.WHITE, 1).astype(np.float32)
    sample.add_mark(layer, x, y, opacity)


def _add_all_over(sample: Sample, layer: Layer, rng: np.random.Generator) -> None:
    """Such a mark has one box: the whole picture."""
    _add_visibly(sample, layer, 0, 0, rng.triangular(0.15, 0.3, 0.7))
    sample.boxes[:] = (0, 0, *sample.mask.shape[::-1])


def _as_published(sample: Sample, rng: np.random.Generator) -> Sample:
    """Resized and compressed after marking. The clean photo is too, so that the two differ only by the mark."""
    if rng.random() < 0.2:
        assert sample.alpha is not None
        factor, before = rng.uniform(0.7, 1.3), sample.mask.shape
        marked, clean, mask, alpha = (
            scaled(a, factor) for a in (sample.marked, sample.clean, sample.mask, sample.alpha)
        )
        stretch = np.tile(np.divide(mask.shape, before, dtype=np.float32)[::-1], 2)
        sample = Sample(marked, clean, mask, alpha, sample.boxes * stretch)
    if rng.random() < 0.55:
        quality = int(rng.triangular(50, 90, 97))
        sample.marked, sample.clean = _through_jpeg(sample.marked, quality), _through_jpeg(sample.clean, quality)
    return sample


def _through_jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
