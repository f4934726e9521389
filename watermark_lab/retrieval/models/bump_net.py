"""A small feature pyramid (Lin et al., 2017) that finds bumps of many sizes, whatever their colour and contrast."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.nn.layers import conv_block, upsample2x
from watermark_lab.retrieval.network import RetrievalNetwork

_DOTS_WEIGHT = 2.0
_BARE_WEIGHT = 2.5  # of a patch without bumps: most of a photo is bare, but few training patches are


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = conv_block(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


def _stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs, 3, 2), *(_Residual(outputs) for _ in range(depth)))


def _local_mean(maps: Tensor) -> Tensor:
    """The mean over about 24 px around each pixel, on a grid 8 times as coarse."""
    return F.avg_pool2d(F.avg_pool2d(maps, 8), 3, 1, 1, count_include_pad=False)


def _local_contrast(pictures: Tensor) -> Tensor:
    """Detail at unit strength, so that black and white filament look alike, and its true strength."""
    detail = pictures - F.interpolate(_local_mean(pictures), scale_factor=8.0, mode="bilinear")
    strength = _local_mean(detail.abs().mean(1, keepdim=True)) + 0.004
    strength = F.interpolate(strength, scale_factor=8.0, mode="bilinear")
    channels = [detail / (2 * strength), (strength.log() + 3.5) / 2]
    return torch.cat([maps.permute(0, 2, 3, 1) for maps in channels], 3).permute(0, 3, 1, 2)


class BumpNet(RetrievalNetwork):
    """Looks at strides 2 to 16, merges at stride 4, and unfolds its answer to stride 2."""

    size_multiple = 16

    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        stem, fine, middle, coarse = widths
        self.fine = nn.Sequential(conv_block(4, stem, 4, 2), _stage(stem, fine, depths[0]))
        self.middle = _stage(fine, middle, depths[1])
        self.coarse = nn.Sequential(_stage(middle, coarse, depths[2]), conv_block(coarse, middle, 1))
        self.merge_middle = nn.Sequential(_Residual(middle), conv_block(middle, fine, 1))
        self.merge_fine = nn.Sequential(_Residual(fine), conv_block(fine, fine))
        self.head = nn.Conv2d(fine, 2 * 4, 1)
        nn.init.normal_(self.head.weight, std=0.02)
        assert self.head.bias is not None
        # Bumps cover little of a picture, and landmarks far less.
        self.head.bias.data = torch.tensor([-3.0, -6.0]).repeat_interleave(4)

    def forward(self, pictures: Tensor) -> Tensor:
        fine = self.fine(_local_contrast(pictures))
        middle = self.middle(fine)
        middle = self.merge_middle(middle + upsample2x(self.coarse(middle)))
        fine = self.merge_fine(fine + upsample2x(middle))
        return F.pixel_shuffle(self.head(fine).float(), 2).sigmoid()

    def losses(self, maps: Tensor, target: Tensor, dots_labelled: Tensor) -> dict[str, Tensor]:
        """KL divergence: the cross-entropy, less that of a perfect answer, so that 0 is the floor."""
        bumps, dots = (_cross_entropy(maps, target) - _cross_entropy(target, target)).mean((2, 3)).T
        bumps = torch.where(target[:, 0].amax((1, 2)) < 0.01, _BARE_WEIGHT * bumps, bumps)
        return {"bumps": bumps.mean(), "dots": _DOTS_WEIGHT * (dots * dots_labelled).mean()}


def _cross_entropy(predicted: Tensor, target: Tensor) -> Tensor:
    # PyTorch's own refuses probabilities under autocast.
    return -(target * torch.log(predicted + 1e-6) + (1 - target) * torch.log(1 - predicted + 1e-6))


build = BumpNet
