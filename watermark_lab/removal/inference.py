"""Removing marks from a whole picture: the one path of the tools and of evaluation."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from watermark_lab.boxes import box_around
from watermark_lab.errors import InputError
from watermark_lab.marks.blending import Window
from watermark_lab.marks.placing import scaled
from watermark_lab.nn.devices import inference, pad_to_multiple, to_pixels, to_tensor
from watermark_lab.nn.weights import load_network
from watermark_lab.removal.enlarging import apply_at_full_size
from watermark_lab.removal.guide import box_guide
from watermark_lab.removal.patches import PAPER_ENLARGEMENT, grouped, is_all_over
from watermark_lab.removal.repeats import agreed

# Networks train on pictures up to about this size. In larger ones, a mark is shrunk until it is _MARK_SIDE thick.
_PICTURE_SIDE = 640
_MARK_SIDE = 72
_LARGEST_PATCH = 1_500_000  # pixels that a network is given at once
_JOINING_GAP = 11  # wider than the space between letters, so that a box that is too short loses nothing
_OPAQUE = 0.85
_LARGEST_FILL = 0.5  # of a picture; a larger mask is loose or inverted, and a fill would ruin it
_THICKEST_REPEATED = 100  # on validation, another pass over a thicker mark harms the scene as much as it helps


@dataclass
class Restoration:
    pixels: np.ndarray  # uint8 RGB, unchanged away from the marks
    matte: np.ndarray  # uint8: the marks' alpha, or for a network that predicts none, the size of its change
    guessed: bool  # part of a mark was opaque, so what is there now is a fill


class _Prediction(NamedTuple):
    pixels: np.ndarray
    alpha: np.ndarray
    contrast: np.ndarray  # by how much the restoration raised local contrast

    def sparing(self, spared: np.ndarray, original: np.ndarray) -> "_Prediction":
        pixels = np.where(spared[..., None], original, self.pixels)
        return _Prediction(pixels, self.alpha * ~spared, np.where(spared, 1, self.contrast))


class Remover:
    def __init__(self, weights: str | Path | nn.Module | None = None, enlarge: float = PAPER_ENLARGEMENT) -> None:
        self.network = weights if isinstance(weights, nn.Module) else load_network("removal", weights)
        self.enlarge = enlarge
        self.size_multiple: int = getattr(self.network, "size_multiple", 1)
        self.guided: bool = getattr(self.network, "guided", False)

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
            all_over = is_all_over(boxes[members], pixels.shape)
            result.guessed |= self._restore_patch(
                result.pixels[patch],
                result.matte[patch],
                scale,
                within,
                None if mask is None else mask[patch],
                all_over,
                fillable=mask is not None and int(np.count_nonzero(mask)) <= _LARGEST_FILL * mask.size,
            )
        if mask is not None:
            np.copyto(result.pixels, pixels, where=~mask[..., None])
            result.matte *= mask
        return result

    def patches(self, boxes: np.ndarray, size: tuple[int, ...]) -> list[tuple[Window, list[int]]]:
        """What `restore` works on, each with the indices of its boxes."""
        return grouped(boxes, size, self.enlarge, getattr(self.network, "margin", 0) / _least_scale(size))

    def _restore_patch(
        self,
        pixels: np.ndarray,
        matte: np.ndarray,
        scale: float,
        boxes: np.ndarray,
        mask: np.ndarray | None,
        all_over: bool,
        fillable: bool,
    ) -> bool:
        """Writes into `pixels` and `matte`, and returns whether it had to guess."""
        small = scaled(pixels, scale)
        restored, alpha, contrast = self._all_passes(small, boxes, all_over, tight=mask is None)
        guessed = bool(np.count_nonzero(alpha > _OPAQUE) > 0.2 * np.count_nonzero(alpha > 0.1))
        if mask is not None:
            marked = scaled(mask.view(np.uint8) * np.uint8(255), scale) > 0
            if np.count_nonzero(alpha[marked] > 0.05) < 0.05 * np.count_nonzero(marked):
                # The user says that there is a mark and the network sees none, so all of it is filled.
                if not fillable:
                    raise InputError("the mask covers most of the picture and no mark is seen; is it white on black?")
                restored = cv2.inpaint(small, marked.view(np.uint8), 3, cv2.INPAINT_TELEA)
                alpha, contrast, guessed = marked.astype(np.float32), (~marked).astype(np.float32), True
        alpha = alpha * (restored != small).any(axis=2)
        matte[:] = cv2.resize((alpha * 255 + 0.5).astype(np.uint8), matte.shape[::-1])
        if small.shape == pixels.shape:
            pixels[:] = restored
        else:
            apply_at_full_size(pixels, small, restored, alpha, contrast)
        return guessed

    def _all_passes(self, pixels: np.ndarray, boxes: np.ndarray, all_over: bool, tight: bool) -> _Prediction:
        """Only `tight` boxes guide the network: a user's mask may be drawn loosely, or around several marks."""
        tiled = all_over and getattr(self.network, "revisable", False)
        guiding = boxes if self.guided and tight and not all_over else None
        found = self._predict(pixels, guiding, tiled)
        found = found.sparing(_stray_changes(pixels, found.pixels, boxes), pixels)
        if _thinnest(boxes) <= _THICKEST_REPEATED:
            untouched = (found.pixels == pixels).all(axis=2)  # stays so, or each pass would eat further into the scene
            for _ in range(1, getattr(self.network, "passes", 1)):
                more = self._predict(found.pixels, guiding).sparing(untouched, pixels)
                alpha = found.alpha + more.alpha * (1 - found.alpha)
                found = _Prediction(more.pixels, alpha, found.contrast * more.contrast)
        return found

    def _predict(self, pixels: np.ndarray, boxes: np.ndarray | None, tiled: bool = False) -> _Prediction:
        height, width = pixels.shape[:2]
        with inference(self.network) as device:
            image = pad_to_multiple(to_tensor(pixels, device), self.size_multiple)
            options: dict[str, Any] = {"revise": partial(_agreed_by_repeats, image)} if tiled else {}
            if boxes is not None:
                options["guide"] = to_tensor(box_guide(boxes, *map(np.arange, image.shape[2:])), device)
            output = self.network(image, **options)
            if (alpha := output.get("alpha")) is None:
                alpha = (output["image"] - image).abs().amax(dim=1, keepdim=True).clamp(max=1)
            contrast = output.get("contrast", alpha.new_ones(alpha.shape))
        alpha, contrast = (x[0, 0, :height, :width].float().cpu().numpy() for x in (alpha, contrast))
        return _Prediction(to_pixels(output["image"])[0, :height, :width], alpha, contrast)


def _agreed_by_repeats(image: Tensor, matte: Tensor) -> Tensor:
    revised = agreed(matte[0].permute(1, 2, 0).cpu().numpy(), to_pixels(image)[0])
    return torch.from_numpy(revised).permute(2, 0, 1)[None].to(matte)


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
