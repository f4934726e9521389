"""Random numbers, colours and fields that every part of the simulator uses."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator


def rotation(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def direction(tilt_degrees: float, azimuth: float) -> np.ndarray:
    """The unit vector that leans `tilt_degrees` away from the z axis."""
    tilt = math.radians(tilt_degrees)
    lean = math.sin(tilt)
    return np.array([lean * math.cos(azimuth), lean * math.sin(azimuth), math.cos(tilt)], "f4")


def colour(rng: Generator) -> np.ndarray:
    """A linear RGB reflectance from black to white, grey or saturated."""
    saturation = rng.choice([0.1, 1.0, 3.5])
    tint = np.exp(-saturation * rng.random(3))
    return (tint / tint.max() * (0.015 + 0.9 * rng.random() ** 1.6)).astype("f4")


def noise(rng: Generator, shape: tuple[int, ...], grain: float, stretch: float = 1.0) -> np.ndarray:
    """Smooth noise of about unit strength, with features `grain` pixels high."""
    rows, columns = (int(shape[0] / grain) + 2, int(shape[1] / grain / stretch) + 2)
    coarse = rng.standard_normal((rows, columns, *shape[2:]), dtype=np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; wide ones are approximated, at a cost that does not grow with the width."""
    if sigma < 2:
        width = 2 * math.ceil(2.5 * sigma) + 1
        return cv2.GaussianBlur(image, (width, width), sigma)
    box = (2 * round(1.2 * sigma - 0.5) + 1,) * 2
    return cv2.blur(cv2.blur(image, box), box)


def shifted(image: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Moved by (x, y) pixels, with its border repeated."""
    matrix = np.column_stack([np.eye(2), offset])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def tinted(shade: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """A grey map times a colour; several times as fast as broadcasting."""
    return cv2.merge([shade * float(channel) for channel in rgb])


def mix(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """Lay one colour picture over another where `cover` is 1."""
    return cv2.blendLinear(under, over, 1 - cover, cover)
