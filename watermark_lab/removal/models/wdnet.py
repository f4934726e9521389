"""WDNet: Liu, Zhu and Bai, "Watermark-Decomposition Network for Visible Watermark Removal" (WACV 2021).

A U-Net splits the picture into the mark's mask, opacity and colour, and the blend is inverted with them. A few
convolutions at full resolution then refine the result.
"""

import torch
from torch import Tensor, nn

from watermark_lab.nn.layers import conv_block
from watermark_lab.removal.resunet import bilinear, encode

_LEAST_TRANSMISSION = 1e-3


def _double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))


class WDNet(nn.Module):
    size_multiple = 16

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width, 2 * width, 4 * width, 8 * width, 8 * width]
        self.encoder = nn.ModuleList(map(_double, [3, *widths], widths))
        self.context = nn.Sequential(*(conv_block(widths[-1], widths[-1], dilation=step) for step in (2, 4, 6)))
        self.decoder = nn.ModuleList(_double(2 * skip, max(skip // 2, width)) for skip in widths[-2::-1])
        self.decomposition = nn.Conv2d(width, 5, 1)
        self.hints = nn.Conv2d(width, width, 1)
        self.refine_in = nn.Sequential(conv_block(width + 6, width), conv_block(width, 2 * width))
        self.refine = nn.ModuleList(conv_block(2 * width, 2 * width) for _ in range(3))
        self.refine_out = nn.Conv2d(2 * width, 3, 3, padding=1)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        *skips, x = encode(self.encoder, image)
        x = self.context(x)
        for stage in self.decoder:
            x = stage(torch.cat([bilinear(x, 2), skips.pop()], dim=1))
        mask_logits, opacity, colour = self.decomposition(x).float().split([1, 1, 3], dim=1)
        mask, colour = mask_logits.sigmoid(), colour.sigmoid()
        alpha = mask * opacity.sigmoid()
        coarse = ((image - alpha * colour) / (1 - alpha).clamp(min=_LEAST_TRANSMISSION)).clamp(0, 1)

        x = self.refine_in(torch.cat([self.hints(x).sigmoid(), coarse, image], dim=1))
        for residual in self.refine:
            x = x + residual(x)
        restored = image.lerp(self.refine_out(x).float().sigmoid(), mask)
        return {"image": restored, "coarse": coarse, "mask_logits": mask_logits, "alpha": alpha, "colour": colour}


build = WDNet
