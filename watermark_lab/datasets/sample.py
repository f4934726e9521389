"""The one sample type of detection and removal, and what a source of them offers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, get_args, runtime_checkable

import cv2
import numpy as np

from watermark_lab.boxes import box_around
from watermark_lab.marks.blending import Layer, blend, overlap
from watermark_lab.sampling import SPLITS, Split

# A pixel belongs to a mark's box from a tenth of the mark's full opacity.
VISIBLE = 25
_GAP = 8

Kind = Literal["photos", "products", "graphics"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass
class Sample:
    marked: np.ndarray  # uint8 RGB
    clean: np.ndarray  # uint8 RGB
    mask: np.ndarray  # uint8: how much of each pixel a mark covers, whatever its opacity
    alpha: np.ndarray | None  # uint8: coverage times opacity, where the dataset has it
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))  # x0, y0, x1, y1
    kind: Kind = "photos"
    tiled: bool = False  # the mark runs all over the picture
    located: bool = True  # false if the picture is only known to be marked, so that its box means nothing
    name: str = ""  # of its file, if it is a stored one

    @classmethod
    def unmarked(cls, photo: np.ndarray, kind: Kind = "photos") -> "Sample":
        return cls(
            photo.copy(), photo, np.zeros(photo.shape[:2], np.uint8), np.zeros(photo.shape[:2], np.uint8), kind=kind
        )

    def resized(self, size: tuple[int, int]) -> "Sample":
        """To a (height, width)."""
        if size == self.mask.shape:
            return self
        stretch = np.tile(np.divide(size, self.mask.shape, dtype=np.float32)[::-1], 2)
        return self._mapped(lambda plane: resized_plane(plane, size), self.boxes * stretch)

    def padded(self, size: tuple[int, int], grey: int) -> "Sample":
        """In the middle of a (height, width)."""
        if size == self.mask.shape:
            return self
        down, across = np.subtract(size, self.mask.shape).tolist()
        top, left = down // 2, across // 2

        def pad(plane: np.ndarray) -> np.ndarray:
            colour = (grey * (plane.ndim == 3),) * 3
            return cv2.copyMakeBorder(plane, top, down - top, left, across - left, cv2.BORDER_CONSTANT, value=colour)

        return self._mapped(pad, self.boxes + np.array([left, top] * 2, np.float32))

    def _mapped(self, change: Callable[[np.ndarray], np.ndarray], boxes: np.ndarray) -> "Sample":
        alpha = None if self.alpha is None else change(self.alpha)
        return replace(
            self, marked=change(self.marked), clean=change(self.clean), mask=change(self.mask), alpha=alpha, boxes=boxes
        )

    def is_free(self, x: int, y: int, size: tuple[int, ...], gap: int = _GAP) -> bool:
        """Whether a mark of that (height, width) and top left would stay clear of the others."""
        near = (self.boxes[:, :2] - gap < (x + size[1], y + size[0])) & (self.boxes[:, 2:] + gap > (x, y))
        return not near.all(axis=1).any()

    def free_spot(self, size: tuple[int, ...], rng: np.random.Generator, gap: int = _GAP) -> tuple[int, int] | None:
        """A random free (x, y), if a few tries find one."""
        room = np.maximum(np.subtract(self.mask.shape[::-1], size[1::-1]), 0)
        return next(
            ((x, y) for x, y in rng.integers(room + 1, size=(10, 2)).tolist() if self.is_free(x, y, size, gap)), None
        )

    def add_mark(self, layer: Layer, x: int, y: int, opacity: float, full_coverage: float = 1) -> None:
        """From an alpha of `full_coverage`, the layer counts as covering a pixel wholly."""
        assert self.alpha is not None
        in_picture, in_layer = overlap(self.mask.shape, layer.shape, x, y)
        coverage = (layer[in_layer][..., 3] * 255 + 0.5).astype(np.uint8)
        if coverage.max(initial=0) <= VISIBLE:
            return
        blend(self.marked, layer, x, y, opacity)
        self.mask[in_picture] = np.maximum(
            self.mask[in_picture], cv2.convertScaleAbs(coverage, alpha=1 / full_coverage)
        )
        before = self.alpha[in_picture]
        self.alpha[in_picture] = cv2.add(before, cv2.multiply(coverage, 255 - before, scale=opacity / 255))
        corner = np.array([in_picture[1].start, in_picture[0].start] * 2, np.float32)
        self.boxes = np.vstack([self.boxes, box_around(coverage > VISIBLE) + corner])


class Source(Protocol):
    """What a file in `conf/data/` builds for detection and removal."""

    def size(self, split: Split) -> int:
        """How many samples an evaluation split has."""

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        """Any index is valid for training. A stored dataset gives its own marks for every `marks` above 0."""


@runtime_checkable
class FramingSource(Source, Protocol):
    """A source that can also make training samples of a wanted (height, width), with no work wasted."""

    def whole(self, index: int, seed: int, marks: int, size: tuple[int, int]) -> Sample:
        """A whole picture. Its `clean` is only roughly right, since a detector does not need it."""

    def crop(self, index: int, seed: int, size: tuple[int, int], thickness: int = 0) -> Sample:
        """A part of a picture, around one mark, which is often at least `thickness` pixels thick."""


def resized_plane(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """To a (height, width)."""
    return cv2.resize(plane, size[::-1], interpolation=cv2.INTER_AREA if size[0] < len(plane) else cv2.INTER_LINEAR)


def sample_rng(seed: int, split: Split, index: int, purpose: int = 0) -> np.random.Generator:
    """Evaluation ignores the seed, so that runs with different seeds sit the same test."""
    return np.random.default_rng([seed if split == "train" else 0, SPLITS.index(split), index, purpose])
