"""How real marks are coloured and finished: outlines, shadows, relief and many-coloured logos."""

import colorsys
import math

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer, over, painted
from watermark_lab.marks.placing import bordered
from watermark_lab.sampling import choose, pick

WHITE, BLACK = np.ones(3), np.zeros(3)
_EFFECTS = {"outline": 0.32, "shadow": 0.4, "glow": 0.08, "hollow": 0.1, "plate": 0.1}


def vivid(rng: np.random.Generator) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.3, 1), rng.uniform(0.4, 1) ** 0.6))


def ink(rng: np.random.Generator) -> np.ndarray:
    """Mostly white, like real marks."""
    return (WHITE, BLACK, WHITE * rng.uniform(0.2, 1), vivid(rng))[choose(rng, {0: 0.48, 1: 0.12, 2: 0.12, 3: 0.28})]


def contrasting(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return vivid(rng) if rng.random() < 0.12 else BLACK if colour.mean() > 0.45 else WHITE


def graded(shape: np.ndarray, rng: np.random.Generator) -> Layer:
    corners = np.array([vivid(rng), vivid(rng)], np.float32).reshape((1, 2, 3) if rng.random() < 0.5 else (2, 1, 3))
    return painted(shape, cv2.resize(corners, shape.shape[::-1]))


def many_coloured(shape: np.ndarray, rng: np.random.Generator) -> Layer:
    """Each part in its own colour, and often each enclosed hole too, like a drawn logo."""
    shape = bordered(shape, 1)
    palette = np.array([vivid(rng), vivid(rng), vivid(rng), ink(rng)], np.float32)
    count, parts = cv2.connectedComponents((shape > 0).view(np.uint8))
    filled = rng.random() < 0.7
    lines = painted(shape, BLACK if filled and rng.random() < 0.5 else _by_label(palette, parts, count, rng))
    if not filled:
        return lines
    count, holes = cv2.connectedComponents((shape < 250).view(np.uint8), connectivity=4)
    inside = (holes != holes[0, 0]).view(np.uint8) * np.uint8(255)
    return over(lines, painted(inside, _by_label(palette, holes, count, rng)))


def _by_label(palette: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return palette[rng.integers(len(palette), size=count)][labels]


def two_toned(shape: np.ndarray, colour: np.ndarray, rng: np.random.Generator) -> Layer:
    """A name whose second part, from a gap between letters, has another colour."""
    width = shape.shape[1]
    gaps = np.abs(np.arange(width) - width * rng.uniform(0.3, 0.7)) + width * (shape.max(axis=0) > 60)
    cut = max(1, int(gaps.argmin()))
    return np.hstack([painted(shape[:, :cut], colour), painted(shape, vivid(rng))[:, cut:]])


def embossed(coverage: np.ndarray, bevel: float, rng: np.random.Generator) -> Layer:
    """A float coverage map, raised by a slope of about `bevel` pixels and lit from one side."""
    angle = pick(rng, [np.pi / 4, np.pi / 4, rng.uniform(0, 2 * np.pi)])
    if rng.random() < 0.5:
        height = cv2.GaussianBlur(coverage, (0, 0), bevel * 0.7)
        slope = cv2.Sobel(height, -1, 1, 0) * math.cos(angle) + cv2.Sobel(height, -1, 0, 1) * math.sin(angle)
        slope /= np.abs(slope).max() + 1e-6
    else:
        across, down = (round(bevel * part(angle) * 1.2) for part in (math.cos, math.sin))
        slope = np.roll(coverage, (-down, -across), (0, 1)) - np.roll(coverage, (down, across), (0, 1))
    light, shade = slope.clip(0, 1), (-slope).clip(0, 1) * rng.uniform(0.5, 1)
    face = coverage * rng.uniform(0, 0.45) * int(rng.integers(2))
    return over(cv2.merge([light, light, light, light + shade]), cv2.merge([face * rng.uniform(0.5, 1)] * 3 + [face]))


def with_effect(
    layer: Layer, colour: np.ndarray, stroke: int, rng: np.random.Generator, effect: str | None = None
) -> Layer:
    """That effect or a random one, whose reach is about `stroke` pixels."""
    layer = bordered(layer, 3 * stroke)
    shape, other = (layer[..., 3] * 255).astype(np.uint8), contrasting(colour, rng)
    grown = cv2.dilate(shape, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * stroke + 1,) * 2))
    match effect or choose(rng, _EFFECTS):
        case "outline":
            return over(layer, painted(grown, other) * min(1, rng.uniform(0.5, 1.3)))
        case "shadow":
            shifted = np.roll(shape, (stroke, stroke * pick(rng, [1, 1, 1, 0, -1])), axis=(0, 1))
            shadow = cv2.GaussianBlur(shifted, (0, 0), stroke * rng.uniform(0.1, 1.2))
            return over(layer, painted(shadow, other) * min(1, rng.uniform(0.5, 1.2)))
        case "glow":
            return over(layer, painted(cv2.GaussianBlur(grown, (0, 0), stroke), other))
        case "halo":
            return over(layer, painted(cv2.GaussianBlur(shape, (0, 0), 1.5 * stroke), colour))
        case "hollow":
            return painted(cv2.subtract(grown, shape), colour)
        case _:
            return over(layer, painted(np.full_like(shape, rng.integers(90, 256)), other))
