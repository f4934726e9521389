"""A mark that is known, and its removal from any picture that carries it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer, Window
from watermark_lab.marks.sample import box_around
from watermark_lab.removal.same_mark.consensus import ANY_SIZE, FOUND, Pattern, Preview
from watermark_lab.removal.same_mark.fitting import refined, restored
from watermark_lab.removal.same_mark.matching import nudged
from watermark_lab.removal.same_mark.matte import LEAST_TRANSMISSION
from watermark_lab.removal.same_mark.placement import Placement

MOST_LEFTOVER = 0.5  # of the mark's edge contrast; beyond it the blind remover does better

_MOST_REPEATS = 12
_FITTING_SCALE = 1.5  # a mark that is larger than this times the canvas is fitted in a shrunk crop
_BAND_PIXELS = 2_000_000
_BAND_OVERLAP = 24
_OPAQUE = 1 - 1.3 * LEAST_TRANSMISSION


@dataclass(frozen=True)
class Unblending:
    pixels: np.ndarray
    matte: np.ndarray  # uint8 opacity
    guessed: bool  # opaque parts were filled in
    leftover: float

    @property
    def box(self) -> np.ndarray:
        """1×4, xyxy."""
        return box_around(self.matte > 0)

    def covers(self, boxes: np.ndarray) -> np.ndarray:
        """Which of these boxes hold little else than what was removed."""
        shared = np.minimum(boxes[:, 2:], self.box[:, 2:]) - np.maximum(boxes[:, :2], self.box[:, :2])
        return shared.clip(min=0).prod(axis=1) > 0.65 * (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


@dataclass(frozen=True)
class Canvas:
    """How the canvas relates to the coarse pattern that is searched for."""

    fineness: float  # pixels of the canvas to one of the pattern
    margin: int
    shape: tuple[int, int]

    @property
    def reach(self) -> int:
        """How far off a coarse match can be."""
        return math.ceil(1.5 * self.fineness) + 1

    def placed(self, coarse: Placement) -> Placement:
        return replace(coarse, scale=coarse.scale / self.fineness).moved(-self.margin, -self.margin)

    def crop(self, pixels: np.ndarray, placement: Placement) -> tuple[np.ndarray, Placement, Window, float]:
        """The part around a placement, the placement in it, where it lies, and by what factor it was shrunk."""
        slack = self.reach + round(0.02 * max(self.shape))
        window = placement.moved(-slack, -slack).window([side + 2 * slack for side in self.shape], pixels.shape)
        crop, placement = pixels[window], placement.within(window)
        if placement.scale <= _FITTING_SCALE:
            return crop.copy(), placement, window, 1.0
        factor = placement.scale / _FITTING_SCALE
        crop = cv2.resize(crop, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
        return crop, _rescaled(placement, 1 / factor), window, factor


@dataclass(frozen=True)
class SharedMark:
    layer: Layer  # on the canvas
    pictures: int  # how many it was estimated from
    leftover: float  # the median share of its edges that it leaves in them
    pattern: Pattern
    any_size: bool
    canvas: Canvas
    template: np.ndarray  # its edges on the canvas

    def unblend(self, pixels: np.ndarray, most_leftover: float = MOST_LEFTOVER) -> Unblending | None:
        """Remove the mark, and any repeats of it, from uint8 RGB. Returns None where it does not fit."""
        found = self.pattern.search(Preview.of(pixels), ANY_SIZE if self.any_size else [1], _MOST_REPEATS)
        result, matte = pixels.copy(), np.zeros(pixels.shape[:2], np.uint8)
        is_done = np.zeros(pixels.shape[:2], bool)
        leftovers: list[float] = []
        for match in found:
            rough = self.canvas.placed(match.placement)
            if match.score < FOUND or not self._adds_cover(rough, is_done):
                continue
            placement, leftover = self._fitted(pixels, rough)
            if leftover <= most_leftover:
                self._write(pixels, placement, result, matte, is_done)
                leftovers.append(leftover)
            elif not leftovers:
                break
        if not matte.any():
            return None
        is_opaque = matte > 255 * _OPAQUE
        if guessed := bool(is_opaque.sum() > 0.02 * np.count_nonzero(matte)):
            _fill_in(result, is_opaque)
        return Unblending(result, matte, guessed, leftovers[0])

    def _adds_cover(self, placement: Placement, is_done: np.ndarray) -> bool:
        """Whether a match is a repeat of the mark, and not a letter of it that looks like another."""
        done = is_done[placement.window(self.layer.shape, is_done.shape)]
        is_pattern = min(np.divide(done.shape, is_done.shape)) > 0.4  # its repeats overlap, and reach new margins
        return bool(done.size and done.mean() < (0.97 if is_pattern else 0.2))

    def _fitted(self, pixels: np.ndarray, rough: Placement) -> tuple[Placement, float]:
        crop, placement, window, factor = self.canvas.crop(pixels, rough)
        placement, leftover = refined(crop, nudged(crop, placement, self.template, self.canvas.reach), self.layer)
        placement = _rescaled(placement, factor)
        return replace(placement, x=placement.x + window[1].start, y=placement.y + window[0].start), leftover

    def _write(
        self, pixels: np.ndarray, placement: Placement, result: np.ndarray, matte: np.ndarray, is_done: np.ndarray
    ) -> None:
        rows, columns = placement.window(self.layer.shape, pixels.shape)
        band_rows = _BAND_PIXELS // (columns.stop - columns.start)
        for top in range(rows.start, rows.stop, band_rows):
            bottom = min(top + band_rows, rows.stop)
            band = slice(max(top - _BAND_OVERLAP, rows.start), min(bottom + _BAND_OVERLAP, rows.stop)), columns
            laid = placement.within(band).lay(self.layer, pixels[band].shape)
            photo = restored(pixels[band], laid)
            is_due = (laid[..., 3] > 0.5 / 255) & ~is_done[band]
            is_due[: top - band[0].start] = is_due[bottom - band[0].start :] = False
            result[band][is_due] = photo[is_due].round().clip(0, 255)
            matte[band][is_due] = np.ceil(255 * laid[..., 3][is_due].clip(max=1))
        is_done[rows, columns] = True


def _rescaled(placement: Placement, factor: float) -> Placement:
    return replace(placement, x=placement.x * factor, y=placement.y * factor, scale=placement.scale * factor)


def _fill_in(pixels: np.ndarray, is_opaque: np.ndarray) -> None:
    holes = cv2.dilate(is_opaque.view(np.uint8), np.ones((3, 3), np.uint8))
    x, y, width, height = cv2.boundingRect(holes)
    around = np.s_[max(y - 8, 0) : y + height + 8, max(x - 8, 0) : x + width + 8]
    pixels[around] = cv2.inpaint(pixels[around], holes[around], 3, cv2.INPAINT_TELEA)
