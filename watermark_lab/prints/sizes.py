"""Which size and version of the code a text gets."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from watermark_lab.prints import code, small_code
from watermark_lab.prints.small_code import Shape

# From the smallest up. The shapes of one size hold equally much, and the square comes first.
SIZES: list[list[Shape]] = [
    *(list(shapes) for _, shapes in groupby(small_code.SHAPES, lambda shape: small_code.SHAPES[shape].value_bits)),
    *([(side, side)] for side, held in code.CAPACITIES.items() if held > 10),  # Version 2 holds the others in less.
]


def shapes_for(texts: Sequence[str]) -> list[Shape]:
    """Those of the smallest size that holds each of the texts."""
    for text in texts:
        code.size_for(text)  # refuses what no size holds
    return next(shapes for shapes in SIZES if all(len(text.encode()) <= capacity(shapes[0], text) for text in texts))


def capacity(shape: Shape, like: str) -> int:
    """How many bytes the shape holds of a text with characters like these."""
    return small_code.capacity(shape, like) if shape in small_code.SHAPES else code.CAPACITIES[shape[0]]


def encode(text: str, shape: Shape) -> np.ndarray:
    return small_code.encode(text, shape) if shape in small_code.SHAPES else code.encode(text, shape[0])
