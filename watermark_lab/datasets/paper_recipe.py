"""The LVW recipe: a fixed set of binary marks, laid on in white at random size, place and opacity."""

import cv2
import numpy as np

from watermark_lab.datasets.patterns import Lettering, framed, joined, logos_in, read_logo
from watermark_lab.datasets.sample import Sample
from watermark_lab.datasets.splitting import split_by_name
from watermark_lab.errors import InputError
from watermark_lab.marks.blending import painted
from watermark_lab.marks.fonts import all_fonts, icons
from watermark_lab.marks.placing import bordered, scaled, trimmed
from watermark_lab.sampling import Split, pick

# Cheng et al.'s 80 marks, and 8 more so that validation sees neither the training nor the test marks.
MARK_NUMBERS: dict[Split, range] = {"train": range(64), "test": range(64, 80), "val": range(80, 88)}
_TEXT_SIZE = 64


class PaperRecipe:
    def __init__(
        self,
        opacity: tuple[float, float] = (0.3, 0.7),
        size: tuple[float, float] = (0.12, 0.28),
        fonts: str | None = None,
        logos: str | None = None,
    ) -> None:
        """`size` bounds the square root of the share of the photo that a mark's box covers."""
        for name, (low, high) in (("opacity", opacity), ("size", size)):
            if not 0 < low <= high <= 1:
                raise InputError(f"the marks' {name} must be a range within (0, 1], not [{low}, {high}]")
        self.opacity, self.size = opacity, size
        lettering = Lettering(all_fonts(fonts), icons())
        own = split_by_name(logos_in(logos) if logos else (), lambda path: path.name)
        self.shapes = {
            split: [_shape(lettering, number) for number in numbers]
            + [read_logo(path, 384)[..., 3] for path in own[split]]
            for split, numbers in MARK_NUMBERS.items()
        }

    def mark(self, photo: np.ndarray, marks: int, split: Split, rng: np.random.Generator) -> Sample:
        shapes = [pick(rng, self.shapes[split]) for _ in range(marks)]
        return self.lay(photo, [_varied(shape, rng) for shape in shapes] if split == "train" else shapes, rng)

    def lay(self, photo: np.ndarray, shapes: list[np.ndarray], rng: np.random.Generator) -> Sample:
        sample = Sample.unmarked(photo)
        for shape in shapes:
            factor = rng.uniform(*self.size) * np.sqrt(sample.mask.size / shape.size)
            shape = scaled(shape, min(factor, *(0.9 * np.divide(sample.mask.shape, shape.shape))))
            if spot := sample.free_spot(shape.shape, rng):
                sample.add_mark(painted(shape, (1, 1, 1)), *spot, rng.uniform(*self.opacity))
        return sample


def _varied(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A relative of a training mark, since a network soon learns 64 outlines by heart."""
    height, width = shape.shape
    varied = shape[:, : int(rng.uniform(min(height, width), width))] if rng.random() < 0.4 else shape
    match rng.choice(["plain", "thin", "bold", "spaced", "negative"], p=(0.45, 0.15, 0.1, 0.15, 0.15)):
        case "thin":
            varied = cv2.erode(varied, np.ones((3, 3), np.uint8))
        case "bold":
            varied = cv2.dilate(bordered(varied, 8), np.ones((height // 16 + 2,) * 2, np.uint8))
        case "spaced":
            inked = varied[:, : 6 * height].any(axis=0)
            ends_gap = np.diff(inked.astype(int), append=0) == 1
            varied = varied[:, : 6 * height].repeat(1 + ends_gap * int(height * rng.uniform(0.2, 1.2)), axis=1)
        case "negative":
            varied = 255 - bordered(varied[:, : int(height * rng.uniform(0.6, 4))], int(height * rng.uniform(0, 0.4)))
    varied = trimmed(varied[:, :: pick(rng, [1, 1, -1])].copy())
    if not varied.size:
        return shape
    return cv2.resize(varied, (max(1, round(varied.shape[1] * 1.4 ** rng.uniform(-1, 1))), varied.shape[0]))


def _shape(lettering: Lettering, number: int) -> np.ndarray:
    """The kinds take turns, so that every split has them all."""
    rng = np.random.default_rng(number)
    text = lettering.text(rng, _TEXT_SIZE, "cjk" if number % 8 in (1, 5) else "latin")
    match number % 8:
        case 0 | 1 | 2:
            shape = text
        case 3:
            shape = lettering.symbol(rng, 3 * _TEXT_SIZE)
        case 4 | 5:
            shape = joined(lettering.symbol(rng, _TEXT_SIZE * 3 // 2), text, _TEXT_SIZE // 4, axis=1)
        case 6:
            shape = joined(lettering.symbol(rng, 3 * _TEXT_SIZE), text, _TEXT_SIZE // 4, axis=0)
        case _:
            shape = framed(text, rng)
    return np.where(shape > 127, 255, 0).astype(np.uint8)
