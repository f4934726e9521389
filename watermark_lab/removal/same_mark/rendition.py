"""The mark as estimated at one size, and how it is fitted to a picture and divided out of it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from watermark_lab.marks.blending import Layer, Window
from watermark_lab.removal.same_mark.compression import has_lost_colour, muted
from watermark_lab.removal.same_mark.fitting import refined, restored, restored_from_lossy
from watermark_lab.removal.same_mark.matching import nudged
from watermark_lab.removal.same_mark.placement import Placement

_FITTING_SCALE = 1.5  # a mark that is larger than this times the canvas is fitted in a shrunk crop
_BAND_PIXELS = 2_000_000
_BAND_OVERLAP = 24
_BLEED = np.ones((7, 7), np.uint8)  # a JPEG spreads a logo's colours past its outline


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
class Rendition:
    canvas: Canvas
    layer: Layer
    template: np.ndarray  # its edge features
    pictures: int  # how many it was estimated from
    leftover: float  # the median share of its edges that it leaves in them

    def fitted(self, pixels: np.ndarray, rough: Placement) -> tuple[Placement, float]:
        """The exact placement, and the share of the mark's edges that it leaves."""
        crop, placement, window, factor = self.canvas.crop(pixels, rough)
        placement, leftover = refined(crop, nudged(crop, placement, self.template, self.canvas.reach), self.layer)
        return _in_picture(placement, window, factor), leftover

    def refitted(self, pixels: np.ndarray, close: Placement) -> tuple[Placement, float]:
        """The same, from a placement that is right to a pixel. Colour counts little, since a JPEG smears it."""
        crop, placement, window, factor = self.canvas.crop(pixels, close)
        placement, leftover = refined(muted(crop), placement, muted(self.layer))
        return _in_picture(placement, window, factor), leftover

    def divide_out(
        self, pixels: np.ndarray, placement: Placement, result: np.ndarray, matte: np.ndarray, is_done: np.ndarray
    ) -> None:
        """Writes into `result` and `matte` wherever `is_done` is not set."""
        rows, columns = placement.window(self.layer.shape, pixels.shape)
        # At its own size the estimate fits as well as it usually does; more "leftover" is the photo's own detail.
        most_leftover = 1.5 * self.leftover if placement.scale == 1 else 1
        band_rows = _BAND_PIXELS // (columns.stop - columns.start)
        for top in range(rows.start, rows.stop, band_rows):
            bottom = min(top + band_rows, rows.stop)
            band = slice(max(top - _BAND_OVERLAP, rows.start), min(bottom + _BAND_OVERLAP, rows.stop)), columns
            laid = placement.within(band).lay(self.layer, pixels[band].shape)
            is_due = laid[..., 3] > 0.5 / 255
            if placement.is_artwork and has_lost_colour(pixels[band], laid):
                photo = restored_from_lossy(pixels[band], laid)
                is_due = cv2.dilate(is_due.view(np.uint8), _BLEED).view(bool)
            else:
                photo = restored(pixels[band], laid, most_leftover)
            is_due &= ~is_done[band]
            is_due[: top - band[0].start] = is_due[bottom - band[0].start :] = False
            result[band][is_due] = photo[is_due].round().clip(0, 255)
            matte[band][is_due] = np.ceil(255 * laid[..., 3][is_due].clip(1e-3, 1))


def _in_picture(placement: Placement, window: Window, factor: float) -> Placement:
    placement = _rescaled(placement, factor)
    return replace(placement, x=placement.x + window[1].start, y=placement.y + window[0].start)


def _rescaled(placement: Placement, factor: float) -> Placement:
    return replace(placement, x=placement.x * factor, y=placement.y * factor, scale=placement.scale * factor)
