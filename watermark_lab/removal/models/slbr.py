"""SLBR: Liang, Niu, Guo, Long and Zhang, "Visible Watermark Removal via Self-calibrated Localization and Background
Refinement" (ACM Multimedia 2021).

A coarse stage decodes the mask and the background side by side. At three scales it calibrates the mask against the
mark's own mean feature, and lets the mask guide the background. A second stage fuses features across scales.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.nn.layers import zero_init
from watermark_lab.removal.resunet import Stage, UpStage, bilinear, conv_norm, encode, instance_norm

_DILATIONS = (1, 2, 5)
_FUSIONS = 3
_LEAST_AREA = 100  # pixels, so that a few stray ones do not define the mark


def _convs(*widths: int, kernel: int = 3) -> nn.Sequential:
    layers = (nn.Conv2d(i, o, kernel, padding=kernel // 2) for i, o in pairwise(widths))
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.LeakyReLU(0.2))))


class _ChannelAttention(nn.Module):
    """ECA (Wang et al., 2020)."""

    def __init__(self) -> None:
        super().__init__()
        self.weigh = nn.Conv1d(1, 1, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weigh(x.mean(dim=(2, 3))[:, None]).sigmoid()[:, 0, :, None, None]


class _MaskStage(nn.Module):
    """Self-calibrated mask refinement (SMR): every pixel is compared with the mean of those in a first mask."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.skip, self.up = _ChannelAttention(), UpStage(width, nn.BatchNorm2d, transposed=False)
        self.primary = nn.Conv2d(width, 1, 1)
        self.query, self.key = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)
        self.affinity = nn.Conv2d(2 * width, 1, 1)
        self.calibrated = _convs(width + 1, max(width // 8, 4), 1)[:-1]

    def forward(self, x: Tensor, skip: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features, and the logits of the first and of the calibrated mask."""
        x = self.up(x, self.skip(skip))
        primary, query = self.primary(x), self.query(x)
        inside = (primary > 0).float()
        mean = (x * inside).sum(dim=(2, 3), keepdim=True) / inside.sum(dim=(2, 3), keepdim=True).clamp(min=_LEAST_AREA)
        affinity = self.affinity(torch.cat([query, self.key(mean).expand_as(query)], dim=1).tanh())
        return x, primary.float(), self.calibrated(torch.cat([query, affinity], dim=1)).float()


class _BackgroundStage(nn.Module):
    """Mask-guided background enhancement (MBE): half of the channels and the mask gate a residual from the others."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.skip, self.up = _ChannelAttention(), UpStage(width, instance_norm, transposed=False, dilations=())
        self.gates = nn.ModuleList(_convs(width // 2 + 1, max(width // 4, 2), 1, kernel=5)[:-1] for _ in range(3))
        self.residuals = nn.ModuleList(conv_norm(width // 2, width, instance_norm) for _ in range(3))

    def forward(self, x: Tensor, skip: Tensor, mask: Tensor) -> Tensor:
        x = self.up(x, self.skip(skip))
        for gate, residual in zip(self.gates, self.residuals, strict=True):
            guide, content = x.chunk(2, dim=1)
            mask = gate(torch.cat([guide, mask.to(x.dtype)], dim=1)).sigmoid()
            x = (x + residual(content * (1 + mask))).relu()
        return x


class _Pyramid(nn.Module):
    """Three encoder stages, with something added to the input of each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine, self.middle = Stage(width, width, instance_norm), Stage(width, 2 * width, instance_norm)
        self.deep = Stage(2 * width, 4 * width, instance_norm, _DILATIONS)

    def forward(self, fine: Tensor, middle: Tensor, deep: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.fine(fine)
        middle = self.middle(F.max_pool2d(fine, 2) + middle)
        return fine, middle, self.deep(F.max_pool2d(middle, 2) + deep)


class _Fusion(nn.Module):
    """Cross-level feature fusion (CFF): the deepest features are handed to both finer scales."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_fine, self.to_middle = _convs(4 * width, width), _convs(4 * width, width)
        self.middle, self.deep = _convs(2 * width, width, width), _convs(4 * width, 2 * width, 2 * width)
        self.pyramid = _Pyramid(width)

    def forward(self, fine: Tensor, middle: Tensor, deep: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        middle = self.middle(middle) + self.to_middle(bilinear(deep, 2))
        return self.pyramid(fine + self.to_fine(bilinear(deep, 4)), middle, self.deep(deep))


class _Refinement(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = conv_norm(4, width, instance_norm)
        self.from_fine = nn.Conv2d(width, width, 1)
        self.from_middle = nn.Sequential(_convs(2 * width, width, kernel=1), _convs(width, width))
        self.from_deep = nn.Sequential(_convs(4 * width, 2 * width, kernel=1), _convs(2 * width, 2 * width))
        self.pyramid, self.fusions = _Pyramid(width), nn.ModuleList(_Fusion(width) for _ in range(_FUSIONS))
        self.merge, self.head = conv_norm(7 * width, width, instance_norm), zero_init(nn.Conv2d(width, 3, 1))

    def forward(self, coarse: Tensor, mask: Tensor, deep: Tensor, middle: Tensor, fine: Tensor) -> Tensor:
        """The last three are the features of the coarse stage's background decoder."""
        fine = self.first(torch.cat([coarse, mask], dim=1)).relu() + self.from_fine(fine)
        fine, middle, deep = self.pyramid(fine, self.from_middle(middle), self.from_deep(deep))
        for fusion in self.fusions:
            fine, middle, deep = fusion(fine, middle, deep)
        return self.head(self.merge(torch.cat([fine, bilinear(middle, 2), bilinear(deep, 4)], dim=1)).relu()).float()


class SLBR(nn.Module):
    size_multiple = 32  # Instance norm needs more than one pixel after four halvings.

    def __init__(self, width: int) -> None:
        super().__init__()
        if width % 2:
            raise ValueError("its width must be even")
        shallow = [width, 2 * width, 4 * width]
        self.encoder = nn.ModuleList(Stage(i, o, nn.BatchNorm2d) for i, o in zip([3, *shallow], shallow, strict=False))
        self.encoder.extend(Stage(width * times, 2 * width * times, instance_norm, _DILATIONS) for times in (4, 8))
        self.shared = UpStage(8 * width, instance_norm, transposed=False, dilations=_DILATIONS)
        self.for_background, self.for_mask = _ChannelAttention(), _ChannelAttention()
        self.mask_decoder = nn.ModuleList(map(_MaskStage, shallow[::-1]))
        self.background_decoder = nn.ModuleList(map(_BackgroundStage, shallow[::-1]))
        self.head, self.refinement = zero_init(nn.Conv2d(width, 3, 1)), _Refinement(width)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        """`primary_N` and `calibrated_N` are the logits of the masks after N halvings."""
        *skips, eighth, deepest = encode(self.encoder, image)
        background, marks = (self.shared(deepest, eighth, task) for task in (self.for_background, self.for_mask))
        features, masks = [], dict[str, Tensor]()
        for mask_stage, background_stage in zip(self.mask_decoder, self.background_decoder, strict=True):
            skip = skips.pop()
            marks, primary, mask_logits = mask_stage(marks, skip)
            mask = mask_logits.sigmoid()
            features.append(background := background_stage(background, skip, mask.detach()))
            masks |= {f"primary_{len(skips)}": primary, f"calibrated_{len(skips)}": mask_logits}
        coarse = (image + self.head(background).float().tanh()).clamp(0, 1)
        refined = (image + self.refinement(image.lerp(coarse, mask), mask, *features).tanh()).clamp(0, 1)
        parts = {"coarse": coarse, "refined": refined, "mask_logits": mask_logits}
        return {"image": image.lerp(refined, mask), **parts, **masks}


build = SLBR
