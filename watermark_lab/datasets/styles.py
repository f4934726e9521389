"""How real marks are coloured and dressed: outlines, shadows, relief, bands and many-coloured logos."""

import colorsys

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer, over, painted
from watermark_lab.marks.placing import bordered

WHITE, BLACK = np.ones(3), np.zeros(3)


def vivid(rng: np.random.Generator) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.3, 1), rng.uniform(0.4, 1) ** 0.6))


def ink(rng: np.random.Generator) -> np.ndarray:
    """Mostly white, like real marks."""
    return (WHITE, BLACK, WHITE * rng.uniform(0.2, 1), vivid(rng))[rng.choice(4, p=(0.48, 0.12, 0.12, 0.28))]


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


def dressed(layer: Layer, colour: np.ndarray, stroke: int, rng: np.random.Generator, share: float) -> Layer:
    """With probability `share`, one effect whose reach is about `stroke` pixels."""
    if rng.random() >= share:
        return layer
    layer = bordered(layer, 3 * stroke)
    shape, other = (layer[..., 3] * 255).astype(np.uint8), contrasting(colour, rng)
    grown = cv2.dilate(shape, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * stroke + 1,) * 2))
    shifted = np.roll(shape, (stroke, stroke * rng.choice([1, 1, 1, 0, -1])), axis=(0, 1))
    match rng.choice(["outline", "shadow", "glow", "hollow", "relief", "band"], p=(0.26, 0.34, 0.07, 0.08, 0.1, 0.15)):
        case "outline":
            return over(layer, painted(grown, other) * np.float32(rng.uniform(0.5, 1.3)).clip(max=1))
        case "shadow":
            shadow = cv2.GaussianBlur(shifted, (0, 0), stroke * rng.uniform(0.1, 1.2))
            return over(layer, painted(shadow, other) * np.float32(rng.uniform(0.5, 1.2)).clip(max=1))
        case "glow":
            return over(layer, painted(cv2.GaussianBlur(grown, (0, 0), stroke), other))
        case "hollow":
            return painted(cv2.subtract(grown, shape), colour)
        case "relief":
            edges = painted(cv2.subtract(shape, shifted), WHITE) + painted(cv2.subtract(shifted, shape), BLACK)
            return over(edges, layer * np.float32(rng.uniform(0, 0.5)))
        case _:
            return over(layer, painted(np.full_like(shape, rng.integers(90, 256)), other))
