"""Resizing, rotating and tiling layers and coverage maps."""

import math

import cv2
import numpy as np


def scaled(layer: np.ndarray, factor: float) -> np.ndarray:
    size = [max(1, round(side * factor)) for side in layer.shape[1::-1]]
    return cv2.resize(layer, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)


def bordered(layer: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(layer, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=0)


def trimmed(shape: np.ndarray) -> np.ndarray:
    """A uint8 coverage map without its empty margins."""
    x, y, width, height = cv2.boundingRect(shape)
    return shape[y : y + height, x : x + width]


def rotated(layer: np.ndarray, degrees: float) -> np.ndarray:
    """Turned anticlockwise, on a canvas that holds all of it."""
    if not degrees:
        return layer
    size = np.array(layer.shape[1::-1])
    turn = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), degrees, 1)
    canvas = np.ceil(np.abs(turn[:, :2]) @ size).astype(int)
    turn[:, 2] += (canvas - size) / 2
    return cv2.warpAffine(layer, turn, canvas.tolist())


def tiled(
    layer: np.ndarray,
    size: tuple[int, int],
    gap: tuple[int, int],
    degrees: float = 0,
    origin: tuple[int, int] = (0, 0),
    staggered: bool = True,
) -> np.ndarray:
    """Repeats of `layer`, `gap` = (across, down) apart and turned by `degrees`, filling `size` = (height, width)."""
    cell = cv2.copyMakeBorder(layer, 0, gap[1], 0, gap[0], cv2.BORDER_CONSTANT, value=0)
    if staggered:
        cell = np.vstack([cell, np.roll(cell, cell.shape[1] // 2, axis=1)])
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = np.array([[cos, sin, origin[0]], [-sin, cos, origin[1]]])
    return cv2.warpAffine(cell, turn, size[::-1], borderMode=cv2.BORDER_WRAP)
