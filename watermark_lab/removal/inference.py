"""Removing marks from a whole picture: the one path of the tools and of evaluation."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from torch import nn

from watermark_lab.devices import inference, pad_to_multiple, to_pixels, to_tensor
from watermark_lab.marks.blending import Window
from watermark_lab.marks.placing import scaled
from watermark_lab.marks.sample import box_around
from watermark_lab.networks import load_network
from watermark_lab.removal.enlarging import apply_at_full_size
from watermark_lab.removal.patches import PAPER_ENLARGEMENT, grouped

# Networks train on pictures up to about this size. In larger ones, a mark is shrunk until it is _MARK_SIDE thick.
_PICTURE_SIDE = 640
_MARK_SIDE = 72
_LARGEST_PATCH = 1_500_000  # pixels that a network is given at once
_JOINING_GAP = 11  # wider than the space between letters, so that a box that is too short loses nothing
_OPAQUE = 0.85
_THICKEST_REPEATED = 100  # on validation, another pass over a thicker mark harms the scene as much as it helps


@dataclass
class Restoration:
    pixels: np.ndarray  # uint8 RGB, unchanged away from the marks
    matte: np.ndarray  # uint8: the marks' alpha, or for a network that predicts none, the size of its change
    guessed: bool  # part of a mark was opaque, so what is there now is a fill


class Remover:
    def __init__(self, weights: str | Path | nn.Module | None = None, enlarge: float = PAPER_ENLARGEMENT) -> None:
        self.network = weights if isinstance(weights, nn.Module) else load_network("removal", weights)
        self.enlarge = enlarge
        self.size_multiple: int = getattr(self.network, "size_multiple", 1)

    def restore(self, pixels: np.ndarray, boxes: np.ndarray, mask: np.ndarray | None = None) -> Restoration:
        """Remove the marks in `boxes` (N×4, xyxy); or, given a `mask`, those under it, changing nothing else."""
        result = Restoration(pixels.copy(), np.zeros(pixels.shape[:2], np.uint8), guessed=False)
        if mask is not None:
            mask = mask > 0
            boxes = box_around(mask)
        for patch, members in self.patches(boxes, pixels.shape):
            fitting = np.sqrt(_LARGEST_PATCH / result.matte[patch].size)
            scale = min(1, fitting, max(_least_scale(pixels.shape), _MARK_SIDE / _thinnest(boxes[members])))
            within = (boxes[members] - [patch[1].start, patch[0].start] * 2) * scale
            result.guessed |= self._restore_patch(
                result.pixels[patch], result.matte[patch], scale, within, None if mask is None else mask[patch]
            )
        if mask is not None:
            np.copyto(result.pixels, pixels, where=~mask[..., None])
            result.matte *= mask
        return result

    def patches(self, boxes: np.ndarray, size: tuple[int, ...]) -> list[tuple[Window, list[int]]]:
        """What `restore` works on, each with the indices of its boxes."""
        return grouped(boxes, size, self.enlarge, getattr(self.network, "margin", 0) / _least_scale(size))

    def _restore_patch(
        self, pixels: np.ndarray, matte: np.ndarray, scale: float, boxes: np.ndarray, mask: np.ndarray | None
    ) -> bool:
        """Writes into `pixels` and `matte`, and returns whether it had to guess."""
        small = scaled(pixels, scale)
        restored, alpha, contrast = self._predict(small, lambda after: _stray_changes(small, after, boxes))
        if _thinnest(boxes) <= _THICKEST_REPEATED:
            untouched = (restored == small).all(axis=2)  # stays so, or each pass would eat further into the scene
            for _ in range(1, getattr(self.network, "passes", 1)):
                restored, left_over, more_contrast = self._predict(restored, lambda _: untouched)
                alpha, contrast = alpha + left_over * (1 - alpha), contrast * more_contrast
        guessed = bool(np.count_nonzero(alpha > _OPAQUE) > 0.2 * np.count_nonzero(alpha > 0.1))
        if mask is not None:
            marked = scaled(mask.view(np.uint8) * np.uint8(255), scale) > 0
            if np.count_nonzero(alpha[marked] > 0.05) < 0.05 * np.count_nonzero(marked):
                # The user says that there is a mark and the network sees none, so all of it is filled.
                restored = cv2.inpaint(small, marked.view(np.uint8), 3, cv2.INPAINT_TELEA)
                alpha, contrast, guessed = marked.astype(np.float32), (~marked).astype(np.float32), True
        alpha = alpha * (restored != small).any(axis=2)
        matte[:] = cv2.resize((alpha * 255 + 0.5).astype(np.uint8), matte.shape[::-1])
        if small.shape == pixels.shape:
            pixels[:] = restored
        else:
            apply_at_full_size(pixels, small, restored, alpha, contrast)
        return guessed

    def _predict(
        self, pixels: np.ndarray, spared: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The restored patch, the mark's alpha, and by how much the restoration raised local contrast.

        `spared` is given the network's picture, and says which pixels keep their old values.
        """
        height, width = pixels.shape[:2]
        with inference(self.network) as device:
            image = pad_to_multiple(to_tensor(pixels, device), self.size_multiple)
            output = self.network(image)
            alpha = output.get("alpha", (output["image"] - image).abs().amax(dim=1, keepdim=True).clamp(max=1))
            contrast = output.get("contrast", alpha.new_ones(alpha.shape))
        alpha, contrast = (x[0, 0, :height, :width].float().cpu().numpy() for x in (alpha, contrast))
        restored = to_pixels(output["image"])[0, :height, :width]
        stray = spared(restored)
        restored[stray] = pixels[stray]
        return restored, alpha * ~stray, np.where(stray, 1, contrast)


def _least_scale(size: tuple[int, ...]) -> float:
    return min(1, _PICTURE_SIDE / max(size))


def _thinnest(boxes: np.ndarray) -> float:
    return max(1, float((boxes[:, 2:] - boxes[:, :2]).min()))


def _stray_changes(before: np.ndarray, after: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Changed areas that are not joined to any box: there the network took part of the scene for a mark."""
    changed = (before != after).any(axis=2)
    count, areas = cv2.connectedComponents(cv2.dilate(changed.view(np.uint8), np.ones((_JOINING_GAP,) * 2)))
    stray = np.ones(count, bool)
    for x0, y0, x1, y1 in boxes.clip(min=0).astype(int):
        stray[areas[y0 : y1 + 1, x0 : x1 + 1].astype(np.intp)] = False
    return stray.take(areas.astype(np.intp)) & changed
