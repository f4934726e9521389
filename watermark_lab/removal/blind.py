"""The blind test of later papers: the whole picture goes in, with no box, and all that comes out is scored."""

from typing import NamedTuple

import cv2
import numpy as np

from watermark_lab.nn.devices import inference, pad_to_multiple, to_pixels, to_tensor
from watermark_lab.removal.network import RemovalModel

_CLEAR_CHANGE = 12  # of 255


class BlindResult(NamedTuple):
    pixels: np.ndarray
    mask: np.ndarray  # boolean: where the method saw a mark

    @classmethod
    def without_mask(cls, marked: np.ndarray, restored: np.ndarray) -> "BlindResult":
        """A method that predicts no mask is taken to have seen a mark where it clearly changed the picture."""
        return cls(restored, cv2.absdiff(marked, restored).max(axis=2) > _CLEAR_CHANGE)


def restore_blindly(model: RemovalModel, marked: np.ndarray) -> BlindResult:
    """One pass, with none of the repairs that `Remover` makes."""
    height, width = marked.shape[:2]
    with inference(model.network) as device:
        output = model(pad_to_multiple(to_tensor(marked, device), model.size_multiple))
    restored = to_pixels(output["image"])[0, :height, :width]
    if "mask_logits" not in output:
        return BlindResult.without_mask(marked, restored)
    return BlindResult(restored, (output["mask_logits"][0, 0, :height, :width] > 0).cpu().numpy())
