"""Things that are not bumps: backdrops and lettering."""

from __future__ import annotations

import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.images import read_rgb
from watermark_lab.prints.simulator.draws import colour, mix, noise, tinted
from watermark_lab.sampling import log_uniform, pick

_CHARACTERS = list(string.ascii_letters + string.digits + "    .:-")


def lettering(rng: Generator, shape: tuple[int, ...], height: float) -> np.ndarray:
    """A map that is 1 on a few lines of random text, `height` pixels high."""
    canvas = np.zeros(shape, np.uint8)
    top = rng.uniform(0, shape[0] / 2)
    for line in range(rng.integers(1, 7)):
        text = "".join(rng.choice(_CHARACTERS, 24))
        origin = (int(rng.integers(-20, shape[1] // 3)), int(top + line * height * 1.5))
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(canvas, text, origin, font, height / 25, 255, 1 + int(height / 14), cv2.LINE_AA)
    return canvas.astype("f4") / 255


def backdrop(rng: Generator, size: int, photos: Sequence[Path]) -> np.ndarray:
    """Linear RGB without bumps: part of a photo, or made-up grain, shapes and text."""
    if photos and rng.random() < 0.8:
        photo = read_rgb(pick(rng, photos), longest_side=1024)
        side = min(*photo.shape[:2], round(size * log_uniform(rng, 0.5, 3)))
        top, left = (rng.integers(length - side + 1) for length in photo.shape[:2])
        crop = photo[top : top + side, left : left + side]
        shrinking = cv2.INTER_AREA if side > size else cv2.INTER_CUBIC
        return (cv2.resize(crop, (size, size), interpolation=shrinking).astype("f4") / 255) ** 2
    grain = noise(rng, (size, size), log_uniform(rng, 1.5, 30), log_uniform(rng, 1, 15))
    picture = tinted(np.exp(grain * log_uniform(rng, 0.02, 0.5)), colour(rng))
    for _ in range(rng.integers(6)):
        corners = rng.integers(-size // 2, size * 3 // 2, (3, 2), dtype=np.int32)
        cv2.fillPoly(picture, [corners], colour(rng).tolist())
    if rng.random() < 0.4:
        ink = lettering(rng, (size, size), log_uniform(rng, 7, 40))
        picture = mix(picture, tinted(np.ones_like(ink), colour(rng)), ink)
    return picture
