"""LPIPS (Zhang et al., 2018), in its VGG form."""

import warnings

import numpy as np
import torch

from watermark_lab.nn.backbone import pretrained_backbone
from watermark_lab.nn.devices import to_tensor


class Lpips:
    """Not a module, so that its weights stay out of checkpoints."""

    def __init__(self) -> None:
        import lpips  # It imports torchvision, which takes seconds.

        with warnings.catch_warnings(action="ignore"):  # It names torchvision's arguments in an old way.
            self.network = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False).requires_grad_(False)
        # timm's copy of the same VGG-16, which the perceptual loss has already downloaded.
        weights = pretrained_backbone("vgg16.tv_in1k", pretrained=True).features.state_dict()
        self.network.net.load_state_dict(dict(zip(self.network.net.state_dict(), weights.values(), strict=True)))

    def __call__(self, first: np.ndarray, second: np.ndarray, device: torch.device) -> float:
        with torch.autocast(device.type, enabled=False):
            return float(self.network.to(device)(to_tensor(first, device), to_tensor(second, device), normalize=True))
