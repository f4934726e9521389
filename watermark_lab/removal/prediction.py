"""Running a remover on one patch."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from watermark_lab.nn.devices import inference, pad_to_multiple, to_pixels, to_tensor
from watermark_lab.removal.guide import box_guide
from watermark_lab.removal.network import MattingNetwork, RemovalModel
from watermark_lab.removal.repeats import agreed

_JOINING_GAP = 11  # wider than the space between letters, so that a box that is too short loses nothing


class Prediction(NamedTuple):
    pixels: np.ndarray
    alpha: np.ndarray
    contrast: np.ndarray  # by how much the restoration raised local contrast

    def sparing(self, spared: np.ndarray, original: np.ndarray) -> "Prediction":
        pixels = np.where(spared[..., None], original, self.pixels)
        return Prediction(pixels, self.alpha * ~spared, np.where(spared, 1, self.contrast))

    def followed_by(self, more: "Prediction") -> "Prediction":
        return Prediction(more.pixels, self.alpha + more.alpha * (1 - self.alpha), self.contrast * more.contrast)


def predict(model: RemovalModel, pixels: np.ndarray, boxes: np.ndarray | None, tiled: bool = False) -> Prediction:
    """One pass. `boxes` guide a network that takes a guide."""
    height, width = pixels.shape[:2]
    with inference(model.network) as device:
        image = pad_to_multiple(to_tensor(pixels, device), model.size_multiple)
        if tiled and isinstance(model.network, MattingNetwork):
            features, matte = model.network.estimate(image)
            voted = agreed(matte[0].permute(1, 2, 0).cpu().numpy(), to_pixels(image)[0])
            output = model.network.unblend(image, features, torch.from_numpy(voted).permute(2, 0, 1)[None].to(matte))
        elif boxes is not None and model.guided:
            output = model(image, to_tensor(box_guide(boxes, *map(np.arange, image.shape[2:])), device))
        else:
            output = model(image)
        if (alpha := output.get("alpha")) is None:
            alpha = (output["image"] - image).abs().amax(dim=1, keepdim=True).clamp(max=1)
        contrast = output.get("contrast", alpha.new_ones(alpha.shape))
    maps = (x[0, 0, :height, :width].float().cpu().numpy() for x in (alpha, contrast))
    return Prediction(to_pixels(output["image"])[0, :height, :width], *maps)


def changed_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return cv2.inRange(before, after, after) == 0


def stray_changes(changed: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Changed areas that are not joined to any box: there the network took part of the scene for a mark."""
    count, areas = cv2.connectedComponents(cv2.dilate(changed.view(np.uint8), np.ones((_JOINING_GAP,) * 2)))
    stray = np.ones(count, bool)
    for x0, y0, x1, y1 in boxes.clip(min=0).astype(int):
        stray[areas[y0 : y1 + 1, x0 : x1 + 1].astype(np.intp)] = False
    return stray.take(areas.astype(np.intp)) & changed
