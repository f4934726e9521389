"""Boxes on a picture."""

import itertools
from collections.abc import Iterable

import cv2
import numpy as np

PINK, BLUE = (255, 40, 140), (0, 90, 255)


def draw_boxes(
    pixels: np.ndarray, boxes: np.ndarray, scores: Iterable[float | str] = (), colour: tuple[int, int, int] = PINK
) -> None:
    """In place, each box with its score or label if it has one."""
    line = max(2, round(max(pixels.shape) / 400))
    for (left, top, right, bottom), score in itertools.zip_longest(boxes.round().astype(int).tolist(), scores):
        cv2.rectangle(pixels, (left, top), (right, bottom), colour, line)
        if score is not None:
            label_at = left + line, max(top - 2 * line, 9 * line)
            label = score if isinstance(score, str) else f"{score:.2f}"
            cv2.putText(pixels, label, label_at, cv2.FONT_HERSHEY_SIMPLEX, line / 4, colour, line // 2)
