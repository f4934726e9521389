"""Compositing, for training data and for `stamp` alike.

A *layer* is a float32 H×W×4 array in [0, 1]: colour premultiplied by alpha, then alpha.
Premultiplied layers can be resized and rotated without fringes.
"""

from collections.abc import Sequence

import cv2
import numpy as np

Layer = np.ndarray
Window = tuple[slice, slice]


def painted(shape: np.ndarray, colour: Sequence[float] | np.ndarray) -> Layer:
    """A uint8 coverage map in one RGB colour in [0, 1], or in an H×W×3 map of colours."""
    coverage = shape.astype(np.float32) / 255
    return cv2.merge([*(coverage * part for part in np.moveaxis(np.asarray(colour, np.float32), -1, 0)), coverage])


def from_rgba(pixels: np.ndarray) -> Layer:
    return painted(pixels[..., 3], pixels[..., :3] / 255)


def over(top: Layer, bottom: Layer) -> Layer:
    return top + bottom * cv2.merge([1 - top[..., 3]] * 4)


def overlap(size: Sequence[int], layer_size: Sequence[int], x: int, y: int) -> tuple[Window, Window]:
    """The part that a picture shares with a layer whose top left is at (x, y): in the picture, and in the layer."""
    (height, width), (rows, columns) = size[:2], layer_size[:2]
    top, left = max(y, 0), max(x, 0)
    bottom, right = max(min(y + rows, height), top), max(min(x + columns, width), left)
    return np.s_[top:bottom, left:right], np.s_[top - y : bottom - y, left - x : right - x]


def blend(pixels: np.ndarray, layer: Layer, x: int = 0, y: int = 0, opacity: float = 1.0) -> None:
    """Lay `layer` on uint8 or uint16 RGB `pixels`, in place, with its top left at (x, y)."""
    in_picture, in_layer = overlap(pixels.shape, layer.shape, x, y)
    under, part = pixels[in_picture], layer[in_layer]
    if under.size:
        kept = under * cv2.merge([1 - opacity * part[..., 3]] * 3)
        colour = cv2.cvtColor(part, cv2.COLOR_RGBA2RGB)
        under[:] = cv2.addWeighted(kept, 1, colour, opacity * np.iinfo(pixels.dtype).max, 0.5)
