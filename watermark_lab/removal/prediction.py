"""Running a remover on one patch."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from watermark_lab.nn.devices import inference, pad_to_multiple, to_pixels, to_tensor
from watermark_lab.removal.guide import box_guide
from watermark_lab.removal.network import MattingNetwork, RemovalModel
from watermark_lab.removal.repeats import agreed


class Prediction(NamedTuple):
    pixels: np.ndarray
    alpha: np.ndarray
    contrast: np.ndarray  # by how much the restoration raised local contrast


def predict(model: RemovalModel, pixels: np.ndarray, boxes: np.ndarray | None, tiled: bool = False) -> Prediction:
    """`boxes` guide a network that takes a guide."""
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
