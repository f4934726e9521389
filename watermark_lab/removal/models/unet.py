"""Cheng et al.'s U-Net, and the encoder-decoder that is left when its skips are cut."""

import torch
from torch import Tensor, nn

from watermark_lab.nn.layers import conv_block


class UNet(nn.Module):
    size_multiple = 16

    def __init__(self, width: int, skips: bool, residual: bool, batch_norm: bool = True) -> None:
        """With `residual`, the network predicts a correction to its input, and starts as the identity."""
        super().__init__()
        self.skips, self.residual = skips, residual
        widths = [width * 2**level for level in range(5)]

        def block(inputs: int, outputs: int) -> nn.Module:
            if batch_norm:
                return nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))
            first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
            return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))

        self.first = block(3, width)
        self.down = nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), block(w, 2 * w)) for w in widths[:-1])
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, stride=2) for w in widths[-2::-1])
        self.merge = nn.ModuleList(block(2 * w if skips else w, w) for w in widths[-2::-1])
        self.last = nn.Conv2d(width, 3, 1)
        if residual:
            for parameter in self.last.parameters():
                nn.init.zeros_(parameter)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        levels = [self.first(image * 4 - 2)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([up(x), levels.pop()], dim=1) if self.skips else up(x))
        return {"image": self.last(x).float() + (image if self.residual else 0.5)}


build = UNet
