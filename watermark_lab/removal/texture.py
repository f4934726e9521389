"""A network fills an opaque mark with the scene's average, which is a blur. This adds the scene's fine texture.

As in image quilting (Efros and Freeman, 2001), each block takes it from the most similar place near by.
"""

import itertools

import cv2
import numpy as np

_THINNEST = 7  # pixels; the network bridges thinner strokes well
_BLOCK, _MARGIN, _SEARCH = 24, 6, 48
_DETAIL = 2.0  # σ of the blur whose loss is made good
_STRENGTH = 0.8
_MOST_DETAIL = 14  # levels, so that an edge is never copied at its full contrast


def add_texture(pixels: np.ndarray, opaque: np.ndarray) -> None:
    """In place, on uint8 RGB whose `opaque` pixels were filled."""
    hole = cv2.morphologyEx(opaque.view(np.uint8), cv2.MORPH_OPEN, np.ones((_THINNEST,) * 2))
    x, y, width, height = cv2.boundingRect(hole)
    for top, left in itertools.product(range(y, y + height, _BLOCK), range(x, x + width, _BLOCK)):
        if not (own := hole[_grown(top, left, 0)]).any():
            continue
        around = _grown(top, left, _SEARCH)
        start = (top - around[0].start, left - around[1].start)
        if (detail := _nearest_detail(pixels[around], opaque[around], *start)) is not None:
            block = pixels[_grown(top, left, 0)]
            block[:] = cv2.add(block, detail * own[..., None], dtype=cv2.CV_8U)


def _nearest_detail(pixels: np.ndarray, opaque: np.ndarray, top: int, left: int) -> np.ndarray | None:
    """For the block at that place; None if no place near by is free of the mark."""
    smooth = cv2.GaussianBlur(pixels, (0, 0), _DETAIL)
    framed = _grown(top, left, _MARGIN)
    errors = cv2.matchTemplate(smooth, smooth[framed], cv2.TM_SQDIFF)
    rows, columns = opaque[_grown(top, left, 0)].shape
    down, across = top - framed[0].start, left - framed[1].start
    filled = cv2.dilate(opaque.view(np.uint8), np.ones((rows, columns)), anchor=(0, 0))[down:, across:]
    errors[filled[: len(errors), : errors.shape[1]] > 0] = np.inf
    y, x = np.unravel_index(errors.argmin(), errors.shape)
    if np.isinf(errors[y, x]):
        return None
    source = np.s_[y + down : y + down + rows, x + across : x + across + columns]
    return _STRENGTH * _MOST_DETAIL * np.tanh((pixels[source].astype(np.float32) - smooth[source]) / _MOST_DETAIL)


def _grown(top: int, left: int, margin: int) -> tuple[slice, slice]:
    return np.s_[max(top - margin, 0) : top + _BLOCK + margin, max(left - margin, 0) : left + _BLOCK + margin]
