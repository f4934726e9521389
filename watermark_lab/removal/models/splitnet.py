"""SplitNet: Cun and Pun, "Split then Refine: Stacked Attention-guided ResUNets for Blind Single Image Visible
Watermark Removal" (AAAI 2021).

One ResUNet predicts the background, the mask and the mark. The three tasks share the deep half of its decoder, each
with its own channel attention. A second ResUNet refines the result, and treats the mask's inside and outside apart.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.nn.layers import conv_block, zero_init
from watermark_lab.removal.resunet import Stage, UpStage, encode, instance_norm

_REDUCTION = 16


class _ChannelAttention(nn.Module):
    """Squeeze and excitation (Hu et al., 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // _REDUCTION, 2)
        self.weigh = nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weigh(x.mean(dim=(2, 3), keepdim=True)).sigmoid()


class _SeparatedAttention(nn.Module):
    """S²AM (Cun and Pun, 2020): other channels are chosen under the mask than around it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.background, self.kept, self.changed = (_ChannelAttention(channels) for _ in range(3))
        self.change = nn.Sequential(conv_block(channels, 2 * channels), conv_block(2 * channels, channels))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        mask = F.avg_pool2d(mask, 3, 1, 1, count_include_pad=False).to(x.dtype)
        return self.background(x) * (1 - mask) + (self.kept(x) + self.change(self.changed(x))) * mask


class _Task(nn.Module):
    """What one of the three tasks has for itself."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(_ChannelAttention(width * times) for times in (8, 4))
        self.decoder = nn.ModuleList(UpStage(width * times, instance_norm, transposed=True) for times in (2, 1))
        self.head = nn.Conv2d(width, outputs, 1)

    def forward(self, levels: list[Tensor], shared: nn.ModuleList) -> Tensor:
        *skips, x = levels
        for stage, attention in zip(shared, self.attentions, strict=True):
            x = stage(x, skips.pop(), attention)
        for stage in self.decoder:
            x = stage(x, skips.pop())
        return self.head(x).float()


class _RefineNet(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(Stage(i, o, instance_norm) for i, o in zip([4, *widths], widths, strict=False))
        self.decoder = nn.ModuleList(UpStage(width, instance_norm, transposed=True) for width in widths[-2::-1])
        self.attentions = nn.ModuleList(map(_SeparatedAttention, widths[:3]))
        self.head = zero_init(nn.Conv2d(widths[0], 3, 1))

    def forward(self, coarse: Tensor, mask: Tensor) -> Tensor:
        *skips, x = encode(self.encoder, torch.cat([coarse, mask], dim=1))
        for stage in self.decoder:
            x = stage(x, skips.pop())
            if (level := len(skips)) < len(self.attentions):
                x = self.attentions[level](x, F.avg_pool2d(mask, 2**level))
        return coarse + self.head(x).float().tanh()


class SplitNet(nn.Module):
    size_multiple = 32  # Instance norm needs more than one pixel after four halvings.

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(5)]
        self.encoder = nn.ModuleList(Stage(i, o, nn.BatchNorm2d) for i, o in zip([3, *widths], widths, strict=False))
        self.shared = nn.ModuleList(UpStage(width * times, nn.BatchNorm2d, transposed=True) for times in (8, 4))
        self.background, self.mask, self.mark = (_Task(width, outputs) for outputs in (3, 1, 3))
        zero_init(self.background.head)
        self.refine = _RefineNet(widths)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        levels = encode(self.encoder, image)
        coarse, colour = (image + task(levels, self.shared).tanh() for task in (self.background, self.mark))
        mask_logits = self.mask(levels, self.shared)
        mask = mask_logits.sigmoid()
        refined = self.refine(image.lerp(coarse, mask), mask)
        parts = {"coarse": coarse, "refined": refined, "mask_logits": mask_logits, "colour": colour}
        return {"image": image.lerp(refined, mask), **parts}


build = SplitNet
