"""Where the mark's canvas lies in a picture, and resampling between the two."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from watermark_lab.marks.blending import Layer, Window

_FILTERS = Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX


@dataclass(frozen=True)
class Placement:
    """The canvas has its top left corner at (x, y), and each of its pixels is `scale` pixels wide."""

    x: float
    y: float
    scale: float = 1.0
    # Ways in which the mark in one picture differs from the canvas. Only `lay` and `cut` heed them.
    strength: float = 1.0  # multiplies its opacity
    stretch: float = 1.0  # multiplies its height, which resizing rounds to whole pixels
    sharpening: float = 0.0  # resizing filters differ
    is_artwork: bool = False  # the canvas is the owner's own logo, and no estimate from pictures

    def moved(self, across: float, down: float) -> Placement:
        """Moved by so many pixels of the canvas."""
        return replace(self, x=self.x + across * self.scale, y=self.y + down * self.scale)

    def zoomed(self, factor: float, shape: Sequence[int]) -> Placement:
        """Enlarged about the centre of a canvas of this shape."""
        return replace(self.moved(*((1 - factor) * side / 2 for side in shape[1::-1])), scale=self.scale * factor)

    def centre(self, shape: Sequence[int]) -> tuple[float, float]:
        return self.x + self.scale * shape[1] / 2, self.y + self.scale * shape[0] / 2

    def on_whole_pixels(self) -> Placement:
        """At its own size, a mark on whole pixels needs no resampling, which would blur its edges."""
        return replace(self, x=round(self.x), y=round(self.y), scale=1.0, stretch=1.0, sharpening=0.0)

    def window(self, shape: Sequence[int], picture_shape: Sequence[int]) -> Window:
        """The pixels of the picture that a canvas of this shape touches."""
        rows, columns = (
            slice(*np.clip([math.floor(start), math.ceil(start + side * self.scale)], 0, limit).tolist())
            for start, side, limit in zip((self.y, self.x), shape[:2], picture_shape[:2], strict=True)
        )
        return rows, columns

    def within(self, window: Window) -> Placement:
        """The same place, in the coordinates of a crop."""
        return replace(self, x=self.x - window[1].start, y=self.y - window[0].start)

    def cut(self, picture: np.ndarray, shape: Sequence[int]) -> np.ndarray:
        """The picture as the canvas sees it, with its edges repeated where the canvas overhangs."""
        scales, corner = self._geometry(shape[0])
        return _resampled(picture, 1 / scales, -corner / scales, shape)

    def inside(self, shape: Sequence[int], picture_shape: Sequence[int]) -> np.ndarray:
        """Which pixels of the canvas lie in the picture, as float32."""
        rows, columns = (
            np.abs(start + (np.arange(side) + 0.5) * self.scale - limit / 2) < limit / 2
            for start, side, limit in zip((self.y, self.x), shape[:2], picture_shape[:2], strict=True)
        )
        return np.outer(rows, columns).astype(np.float32)

    def lay(self, layer: Layer, picture_shape: Sequence[int]) -> Layer:
        """A layer on the canvas, as the picture sees it."""
        laid = _resampled(layer, *self._geometry(len(layer)), picture_shape)
        if self.sharpening:
            laid += self.sharpening * fine_detail(laid)
        if self.is_artwork:
            laid = without_overshoot(laid, layer[..., 3].max())
        return laid * np.float32(self.strength)

    def _geometry(self, height: int) -> tuple[np.ndarray, np.ndarray]:
        """The (x, y) scales and corner. The stretch is about the centre."""
        top = self.y + (1 - self.stretch) * self.scale * height / 2
        return np.array([self.scale, self.scale * self.stretch]), np.array([self.x, top])


def resizings(values: np.ndarray, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """At this (width, height), by each filter that programs commonly use."""
    planes = [Image.fromarray(plane) for plane in cv2.split(values)]
    for kind in _FILTERS:
        yield cv2.merge([np.asarray(plane.resize(size, kind)) for plane in planes])
    for flag in (cv2.INTER_AREA, cv2.INTER_LINEAR):
        yield cv2.resize(values, size, interpolation=flag)


def without_overshoot(layer: Layer, opacity: float) -> Layer:
    """A sharp resizing filter rings, and programs clip that."""
    *colour, alpha = cv2.split(layer)
    alpha = alpha.clip(0, opacity)
    return cv2.merge([*(part.clip(0, alpha) for part in colour), alpha])


def fine_detail(values: np.ndarray) -> np.ndarray:
    return values - cv2.GaussianBlur(values, (3, 3), 0)


def _resampled(source: np.ndarray, scales: np.ndarray, corner: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    if scales[0] < 0.95:  # widen the source's pixels to the size of the result's, as averaging over their area would
        source = cv2.GaussianBlur(source, (0, 0), 0.2 + math.sqrt((scales[0] ** -2 - 1) / 12) * 0.75)
    move = np.column_stack([np.diag(scales), corner + (scales - 1) / 2])
    is_exact = (scales == 1).all() and (corner == corner.round()).all()
    flags = cv2.INTER_NEAREST if is_exact else cv2.INTER_CUBIC
    return cv2.warpAffine(source, move, (shape[1], shape[0]), flags=flags, borderMode=cv2.BORDER_REPLICATE)
