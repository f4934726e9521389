"""The residual U-Net stages that SplitNet and SLBR are both made of."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Norm = Callable[[int], nn.Module]


def instance_norm(channels: int) -> nn.Module:
    """A group for each channel. `nn.InstanceNorm2d` computes the same, but leaves the channels-last layout."""
    return nn.GroupNorm(channels, channels)


def conv_norm(inputs: int, outputs: int, norm: Norm, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, 1, dilation, dilation, bias=False), norm(outputs))


def bilinear(features: Tensor, factor: float) -> Tensor:
    return F.interpolate(features, scale_factor=float(factor), mode="bilinear")


class Stage(nn.Module):
    """A convolution that sets the width, then a residual one for each dilation."""

    def __init__(self, inputs: int, outputs: int, norm: Norm, dilations: Sequence[int] = (1, 1, 1)) -> None:
        super().__init__()
        self.first = conv_norm(inputs, outputs, norm)
        self.residuals = nn.ModuleList(conv_norm(outputs, outputs, norm, dilation) for dilation in dilations)

    def forward(self, x: Tensor, attention: nn.Module | None = None) -> Tensor:
        """`attention` weighs the channels of the last residual, so that one stage can serve several tasks."""
        x = self.first(x).relu()
        for number, residual in enumerate(self.residuals, 1):
            change = residual(x)
            x = (x + (attention(change) if attention is not None and number == len(self.residuals) else change)).relu()
        return x


class UpStage(nn.Module):
    """Doubles the resolution, halves the width, and merges the encoder's features."""

    def __init__(self, outputs: int, norm: Norm, transposed: bool, dilations: Sequence[int] = (1, 1, 1)) -> None:
        super().__init__()
        if transposed:
            self.up = nn.Sequential(nn.ConvTranspose2d(2 * outputs, outputs, 2, stride=2), norm(outputs))
        else:
            self.up = nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), conv_norm(2 * outputs, outputs, norm))
        self.stage = Stage(2 * outputs, outputs, norm, dilations)

    def forward(self, x: Tensor, skip: Tensor, attention: nn.Module | None = None) -> Tensor:
        return self.stage(torch.cat([self.up(x).relu(), skip], dim=1), attention)


def encode(stages: Iterable[nn.Module], x: Tensor) -> list[Tensor]:
    """The output of each stage, with the resolution halved between them."""
    levels: list[Tensor] = []
    for stage in stages:
        levels.append(stage(F.max_pool2d(levels[-1], 2) if levels else x))
    return levels
