"""Removing marks from a whole picture: the one path of the tools and of evaluation."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from torch import nn

from watermark_lab.marks.blending import Window
from watermark_lab.marks.placing import scaled
from watermark_lab.nn.weights import load_network
from watermark_lab.removal.enlarging import apply_at_full_size
from watermark_lab.removal.flat_ground import flat_ground
from watermark_lab.removal.network import MattingNetwork, RemovalModel
from watermark_lab.removal.opacity import OPAQUE, is_guess
from watermark_lab.removal.patches import PAPER_ENLARGEMENT, grouped, is_tiled
from watermark_lab.removal.prediction import Prediction, changed_between, predict
from watermark_lab.removal.texture import add_texture

# Networks train on pictures up to about this size. In larger ones, a mark is shrunk until it is _MARK_SIDE thick.
_PICTURE_SIDE = 640
_MARK_SIDE = 72
_LARGEST_PATCH = 1_500_000  # pixels that a network is given at once


@dataclass
class Restoration:
    pixels: np.ndarray  # uint8 RGB, unchanged away from the marks
    matte: np.ndarray  # uint8: the marks' alpha, or for a network that predicts none, the size of its change
    guessed: bool  # part of a mark was opaque, so what is there now is a fill


class Remover:
    def __init__(self, weights: str | Path | nn.Module | None = None, enlarge: float = PAPER_ENLARGEMENT) -> None:
        self.model = RemovalModel.of(weights if isinstance(weights, nn.Module) else load_network("removal", weights))
        self.enlarge = enlarge

    def restore(self, pixels: np.ndarray, boxes: np.ndarray, *, guided: bool = True) -> Restoration:
        """Remove the marks in `boxes` (N×4, xyxy). Unless `guided`, the network is not told where the boxes are."""
        result = Restoration(pixels.copy(), np.zeros(pixels.shape[:2], np.uint8), guessed=False)
        for patch, members in self.patches(boxes, pixels.shape):
            scale = _working_scale(pixels.shape, result.matte[patch].size, boxes[members])
            small = scaled(pixels[patch], scale)
            within = (boxes[members] - [patch[1].start, patch[0].start] * 2) * scale
            found = self._predict(small, within, is_tiled(boxes[members], pixels.shape), guided)
            result.guessed |= is_guess(found.alpha)
            _paste(found, small, result.pixels[patch], result.matte[patch])
        return result

    def patches(self, boxes: np.ndarray, size: tuple[int, ...]) -> list[tuple[Window, list[int]]]:
        """What `restore` works on, each with the indices of its boxes."""
        return grouped(boxes, size, self.enlarge, self.model.margin / _least_scale(size))

    def _predict(self, pixels: np.ndarray, boxes: np.ndarray, tiled: bool, guided: bool) -> Prediction:
        found = predict(self.model, pixels, boxes if guided and not tiled else None, tiled)
        if isinstance(self.model.network, MattingNetwork):  # Only a matte says which pixels are the mark's.
            add_texture(found.pixels, found.alpha > OPAQUE)
            colour, flat = flat_ground(pixels, found.pixels, changed_between(pixels, found.pixels))
            found.pixels[flat], found.contrast[flat] = colour, 0
        return found


def _paste(found: Prediction, small: np.ndarray, pixels: np.ndarray, matte: np.ndarray) -> None:
    """Writes into `pixels` and `matte` what was found on `small`, a copy of `pixels` that may be reduced."""
    alpha = found.alpha * changed_between(small, found.pixels)
    matte[:] = cv2.resize((alpha * 255 + 0.5).astype(np.uint8), matte.shape[::-1])
    if small.shape == pixels.shape:
        pixels[:] = found.pixels
    else:
        apply_at_full_size(pixels, small, found.pixels, alpha, found.contrast)


def _working_scale(size: tuple[int, ...], patch_pixels: int, boxes: np.ndarray) -> float:
    return min(1, (_LARGEST_PATCH / patch_pixels) ** 0.5, max(_least_scale(size), _MARK_SIDE / _thinnest(boxes)))


def _least_scale(size: tuple[int, ...]) -> float:
    return min(1, _PICTURE_SIDE / max(size))


def _thinnest(boxes: np.ndarray) -> float:
    return max(1, float((boxes[:, 2:] - boxes[:, :2]).min()))
