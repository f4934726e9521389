"""What parts lie on: wood, cloth, stone, build plates and mats. Their grain is full of spots that are no bumps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.images import read_rgb
from watermark_lab.prints.simulator.draws import blur, colour, noise, shifted, tinted
from watermark_lab.sampling import log_uniform, pick

_CROPS = 12  # of a photo, of which the grainiest is taken


def table(rng: Generator, size: int, photos: Sequence[Path]) -> np.ndarray:
    """Linear RGB: the grainiest part of a photo, or a made-up material."""
    if photos and rng.random() < 0.45:
        return _grainy_crop(rng, size, read_rgb(pick(rng, photos), longest_side=1024))
    side = math.ceil(size * 1.42)
    material = (_wood, _wood, _weave, _granules, _ruled)[rng.integers(5)]
    turn = np.array(cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1), float)
    turn[:, 2] -= (side - size) / 2
    shade, relief = (cv2.warpAffine(field, turn, (size, size)) for field in material(rng, (side, side)))
    slope = relief - shifted(relief, rng.normal(0, 1, 2))
    slope /= slope.std() + 1e-6
    shade = shade + slope * log_uniform(rng, 0.01, 0.25) + noise(rng, shade.shape, size / 2) * rng.uniform(0, 0.25)
    base = colour(rng)
    if material is _wood and rng.random() < 0.8:
        base = np.array([1, 0.55, 0.27]) ** rng.uniform(0.2, 1.6) * rng.uniform(0.08, 0.7)
    picture = tinted(np.exp(np.clip(shade, -3, 2)), base)
    if rng.random() < 0.4:  # varnish glints
        glints = np.clip(slope - rng.uniform(0, 2.5), 0, 3) * np.maximum(noise(rng, shade.shape, size / 2) + 0.7, 0)
        picture += tinted(glints, np.full(3, base.mean() * log_uniform(rng, 0.2, 2)))
    return picture


def _grainy_crop(rng: Generator, size: int, photo: np.ndarray) -> np.ndarray:
    side = min(*photo.shape[:2], round(size * log_uniform(rng, 0.3, 1.5)))
    corners = rng.integers(np.array(photo.shape[:2]) - side + 1, size=(_CROPS, 2))

    def grain(crop: np.ndarray) -> float:
        """Fine detail all over, and little else."""
        green = np.ascontiguousarray(crop[..., 1], "f4")
        return float(np.sqrt(np.abs(green - blur(green, 2))).mean() ** 2 / (green.std() + 10))

    crop = max((photo[top : top + side, left : left + side] for top, left in corners), key=grain)
    method = cv2.INTER_AREA if side > size else cv2.INTER_CUBIC
    return (cv2.resize(crop, (size, size), interpolation=method).astype("f4") / 255) ** 2


# A material is the logarithm of its brightness, and its relief.


def _wood(rng: Generator, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    grain = log_uniform(rng, 1.2, 8)
    rings = noise(rng, shape, grain * rng.uniform(2, 8), rng.uniform(8, 40))
    fibres = noise(rng, shape, grain, log_uniform(rng, 2, 20))
    pores = np.maximum(noise(rng, shape, grain, log_uniform(rng, 1.5, 10)) + rings / 2 - rng.uniform(0.6, 2), 0)
    flecks = noise(rng, shape, grain * rng.uniform(1, 2)) * rng.uniform(0, 0.7)
    shade = (rings * rng.random() + fibres * rng.random() + flecks / 2) * log_uniform(rng, 0.04, 0.3)
    return shade - pores * rng.uniform(0, 0.9), fibres + flecks - pores * 2


def _weave(rng: Generator, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    thread = log_uniform(rng, 2.5, 11)
    y, x = np.indices(shape, "f4") * (2 * math.pi / thread)
    x, y = (axis + noise(rng, shape, thread * 3) * rng.uniform(0.1, 0.9) for axis in (x, y))
    relief = np.sin(x + y * int(rng.integers(2))) * np.sin(y * rng.uniform(0.4, 1))
    relief += noise(rng, shape, thread / 2, log_uniform(rng, 1, 10)) * rng.uniform(0.2, 0.8)
    return relief * log_uniform(rng, 0.03, 0.4), relief


def _granules(rng: Generator, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Stone, carpet, leather, or a powder-coated build plate."""
    grain = log_uniform(rng, 1.3, 10)
    relief = noise(rng, shape, grain) + noise(rng, shape, grain * 2.3) * rng.random()
    specks = np.clip(noise(rng, shape, grain * rng.uniform(0.8, 2)) - rng.uniform(0.5, 2.5), 0, 0.5)
    return relief * log_uniform(rng, 0.01, 0.3) + specks * rng.uniform(-3, 3), relief


def _ruled(rng: Generator, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A cutting mat or a printed bed, with scratches and dust."""
    marks = np.zeros(shape, "f4")
    step, width = round(log_uniform(rng, 8, 90)), rng.integers(1, 4)
    for offset in range(width):
        marks[offset::step] = marks[:, offset::step] = rng.random()
    for start, end in rng.integers(shape[0], size=(rng.integers(12), 2, 2)).tolist():
        cv2.line(marks, start, end if rng.random() < 0.4 else start, rng.uniform(-0.5, 1), int(rng.integers(1, 4)))
    relief = noise(rng, shape, log_uniform(rng, 1.2, 3))
    return blur(marks, 0.6) * rng.uniform(-1.5, 2), relief
