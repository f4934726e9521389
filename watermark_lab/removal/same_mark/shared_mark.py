"""A mark that was learnt from many pictures, and its removal from any picture that carries it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from watermark_lab.boxes import box_area, box_around, box_intersection
from watermark_lab.removal.filling import fill
from watermark_lab.removal.opacity import OPAQUE, is_guess
from watermark_lab.removal.same_mark.consensus import ANY_SIZE, FOUND, Pattern, Preview
from watermark_lab.removal.same_mark.rendition import Rendition

MOST_LEFTOVER = 0.5  # of the mark's edge contrast; beyond it the blind remover does better

_MOST_REPEATS = 12


@dataclass(frozen=True)
class Unblending:
    pixels: np.ndarray
    matte: np.ndarray  # uint8 opacity
    guessed: bool  # opaque parts were filled in

    @classmethod
    def filled(cls, pixels: np.ndarray, matte: np.ndarray) -> Unblending | None:
        """With the opaque parts filled in; None if nothing was removed."""
        if not matte.any():
            return None
        if guessed := is_guess(matte[matte > 0] / np.float32(255)):
            fill(pixels, cv2.dilate((matte > 255 * OPAQUE).view(np.uint8), np.ones((3, 3))).view(bool))
        return cls(pixels, matte, guessed)

    @property
    def box(self) -> np.ndarray:
        """1×4, xyxy."""
        return box_around(self.matte > 0)

    def covers(self, boxes: np.ndarray) -> np.ndarray:
        """Which of these boxes hold little else than what was removed."""
        start, end = self.box.reshape(2, 2)
        slack = (end - start).min() / 4  # a detector's box around a thin line of text is often too tall
        return box_intersection(boxes, np.r_[start - slack, end + slack]) > 0.65 * box_area(boxes)


@dataclass(frozen=True)
class SharedMark:
    pattern: Pattern
    any_size: bool  # its size follows no rule, so each picture is searched at many
    renditions: list[Rendition]

    @property
    def pictures(self) -> int:
        return sum(rendition.pictures for rendition in self.renditions)

    @property
    def leftover(self) -> float:
        """The usual share of its edges that unblending leaves."""
        return sum(rendition.leftover * rendition.pictures for rendition in self.renditions) / self.pictures

    def unblend(self, pixels: np.ndarray, most_leftover: float = MOST_LEFTOVER) -> Unblending | None:
        """Remove the mark, and any repeats of it, from uint8 RGB. Returns None where it does not fit."""
        found = self.pattern.search(Preview.of(pixels), ANY_SIZE if self.any_size else [1], _MOST_REPEATS)
        rendition = min(self.renditions, key=lambda one: abs(math.log(one.canvas.fineness / found[0].placement.scale)))
        result, matte = pixels.copy(), np.zeros(pixels.shape[:2], np.uint8)
        is_done = np.zeros(pixels.shape[:2], bool)
        removed = False
        for match in found:
            rough = rendition.canvas.placed(match.placement)
            window = rough.window(rendition.layer.shape, pixels.shape)
            if match.score < FOUND or not _adds_cover(is_done[window], pixels):
                continue
            placement, leftover = rendition.fitted(pixels, rough)
            if leftover <= most_leftover:
                rendition.divide_out(pixels, placement, result, matte, is_done)
                is_done[placement.window(rendition.layer.shape, pixels.shape)] = removed = True
            elif not removed:
                break
        return Unblending.filled(result, matte)


def _adds_cover(done: np.ndarray, pixels: np.ndarray) -> bool:
    """Whether a match over `done` is a repeat of the mark, and not a letter of it that looks like another."""
    is_pattern = min(np.divide(done.shape, pixels.shape[:2])) > 0.4  # its repeats overlap, and reach new margins
    return bool(done.size and done.mean() < (0.97 if is_pattern else 0.2))
