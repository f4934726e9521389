"""A blind remover that finds the mark's matte, inverts the blend, and repairs what is left.

A marked pixel is `(1 - alpha) * clean + alpha * colour`. The first stage predicts alpha and colour. That gives two
candidates for free: the unblended picture, which is right under a faint mark, and a fill from the surroundings,
which is all there is under an opaque one. Whatever the matte got wrong shows in them as a ghost, so with `refine`
a second stage looks at them and corrects the matte. The last stage weighs the candidates and adds a correction.
With `guided`, the encoder is also told where the box is. With `detail`, the matte is corrected once more, per pixel.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.nn.backbone import Encoder
from watermark_lab.nn.layers import conv_block, upsample2x, zero_init
from watermark_lab.removal.guide import GUIDE_CHANNELS

# Dividing by less would only amplify noise.
_LEAST_TRANSMISSION = 0.15


class _Matte(NamedTuple):
    mask_logits: Tensor
    paint: Tensor  # the logit of the opacity, then the colour

    def outputs(self) -> dict[str, Tensor]:
        alpha = self.mask_logits.sigmoid() * self.paint[:, :1].sigmoid()
        return {"mask_logits": self.mask_logits, "alpha": alpha, "colour": self.paint[:, 1:]}


class MatteNet(nn.Module):
    size_multiple = 16
    margin = 24  # pixels that it needs to see around a box

    def __init__(
        self, pretrained: bool, width: int = 32, refine: bool = False, guided: bool = False, detail: bool = False
    ) -> None:
        super().__init__()
        self.encoder = Encoder(pretrained)
        self.matting = _Matting(width)
        self.refining = _Refining(width) if refine else None
        self.detailing = _Detailing(width) if detail else None
        self.repair = _Repair(width)
        self.guided = guided
        if guided:
            self.guiding = zero_init(nn.Conv2d(GUIDE_CHANNELS, Encoder.channels[1], 3, padding=1, bias=False))

    def forward(self, image: Tensor, guide: Tensor | None = None) -> dict[str, Tensor]:
        features, draft, matte = self._mattes(image, guide)
        output = self._restored(image, features, matte)
        return output | {f"draft_{name}": value for name, value in draft.outputs().items() if self.refining}

    def estimate(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features, _, matte = self._mattes(image, None)
        return features, torch.cat([matte.mask_logits.sigmoid(), matte.paint], dim=1)

    def unblend(self, image: Tensor, features: Tensor, matte: Tensor) -> dict[str, Tensor]:
        return self._restored(image, features, _Matte(matte[:, :1].logit(1e-4), matte[:, 1:]))

    def _mattes(self, image: Tensor, guide: Tensor | None) -> tuple[Tensor, _Matte, _Matte]:
        """Features, the first matte and the last."""
        hint = self.guiding(F.avg_pool2d(guide, 4)) if self.guided and guide is not None else None
        levels = self.encoder(image, hint)
        features, draft = self.matting(image, *levels)
        matte = draft
        if self.refining:
            features, matte = self.refining(image, features, levels[-1], matte)
        if self.detailing:
            features, matte = self.detailing(image, features, matte)
        return features, draft, matte

    def _restored(self, image: Tensor, features: Tensor, matte: _Matte) -> dict[str, Tensor]:
        found = matte.outputs()
        mask, alpha = matte.mask_logits.sigmoid(), found["alpha"]
        unblended = _unblended(image, alpha, found["colour"]).clamp(0, 1)
        fill = _filled(image, mask.detach())

        trust_in_fill, correction = self.repair(features, unblended, fill, mask, alpha)
        repaired = torch.lerp(unblended, fill, trust_in_fill) + correction
        # Exactly zero away from the mark, so that those pixels come back unchanged.
        near_mark = upsample2x(F.max_pool2d(mask.detach(), 6, stride=2, padding=2) * 6 - 0.5).clamp(0, 1)
        contrast = (1 - trust_in_fill) / (1 - alpha).clamp(min=_LEAST_TRANSMISSION)
        return {"image": torch.lerp(image, repaired, near_mark), **found, "contrast": contrast}


class _Matting(nn.Module):
    """Decodes the encoder's features into the mark's coverage, opacity and colour."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = Encoder.channels
        self.from_16 = conv_block(sixteenth, 3 * width, 1)
        self.skip_8 = conv_block(eighth, 3 * width, 1)
        self.at_8 = conv_block(3 * width, 2 * width)
        self.at_4 = conv_block(2 * width + quarter, 2 * width)
        self.attention = nn.Conv2d(2 * width, 1, 1)
        self.whole_mark = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width + 4))
        self.from_4 = conv_block(2 * width, width, 1)
        self.skip_2 = nn.Conv2d(half, width, 1, bias=False)
        self.pixels = nn.Conv2d(3, width, 4, stride=2, padding=1, bias=False)
        self.at_2 = nn.Sequential(conv_block(width, width), conv_block(width, width))
        self.head = nn.Conv2d(width, 8, 3, padding=1)
        self.head.bias = nn.Parameter(torch.tensor([-2.5] * 4 + [0] + [0.7] * 3))
        self.head.weight.data.mul_(0.2)

    def forward(self, image: Tensor, *levels: Tensor) -> tuple[Tensor, _Matte]:
        half, quarter, eighth, sixteenth = levels
        x = self.at_8(upsample2x(self.from_16(sixteenth)) + self.skip_8(eighth))
        x = self.at_4(torch.cat([upsample2x(x), quarter], dim=1))
        # Most marks have one colour and one opacity, so the evidence is pooled over the whole mark.
        pooled = self.whole_mark(_pooled(x, self.attention(x)))[..., None, None]
        x = self.at_2(upsample2x(self.from_4(x) + pooled[:, 4:]) + self.skip_2(half) + self.pixels(image * 8 - 4))
        maps = self.head(x).float()
        return x, _Matte(F.pixel_shuffle(maps[:, :4], 2), upsample2x(maps[:, 4:] + pooled[:, :4]))


class _Refining(nn.Module):
    """A U-Net that sees the ghost which a matte leaves, and corrects the matte."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.evidence = nn.Conv2d(12, width, 4, stride=2, padding=1)
        self.at_2 = conv_block(width, width)
        self.at_4 = nn.Sequential(conv_block(width, 2 * width, stride=2), conv_block(2 * width, 2 * width))
        self.at_8 = conv_block(2 * width, 3 * width, stride=2)
        self.to_16 = conv_block(3 * width, 3 * width, stride=2)
        self.scene = conv_block(Encoder.channels[-1], 3 * width, 1)
        self.at_16 = nn.Sequential(conv_block(3 * width, 3 * width), conv_block(3 * width, 3 * width, dilation=2))
        self.attention = nn.Conv2d(3 * width, 1, 1)
        self.whole_mark = nn.Sequential(nn.Linear(3 * width, 3 * width), nn.ReLU(), nn.Linear(3 * width, 3 * width))
        self.back_8 = conv_block(3 * width, 2 * width)
        self.back_4 = conv_block(2 * width, width)
        self.back_2 = conv_block(width, width)
        self.head = zero_init(nn.Conv2d(width, 8, 3, padding=1))
        self.whole_paint = zero_init(nn.Linear(3 * width, 4))
        self.onward = zero_init(nn.Conv2d(width, width, 1))

    def forward(self, image: Tensor, features: Tensor, scene: Tensor, matte: _Matte) -> tuple[Tensor, _Matte]:
        half = self.at_2(self.evidence(_evidence(image, matte)) + features)
        quarter = self.at_4(half)
        eighth = self.at_8(quarter)
        pooled = self.whole_mark(_pooled(eighth, self.attention(eighth)))
        x = self.at_16(self.to_16(eighth) + self.scene(scene))
        x = self.back_8(upsample2x(x + pooled[..., None, None]) + eighth)
        x = self.back_2(upsample2x(self.back_4(upsample2x(x) + quarter)) + half)
        maps = self.head(x).float()
        paint = upsample2x(maps[:, 4:] + self.whole_paint(pooled)[..., None, None]) * 0.25
        mask_logits = matte.mask_logits + F.pixel_shuffle(maps[:, :4], 2) * 2
        return features + self.onward(x), _Matte(mask_logits, matte.paint + paint)


class _Detailing(nn.Module):
    """Corrects the matte pixel by pixel. Before it, opacity and colour are constant on blocks of 2×2 pixels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.evidence = nn.Conv2d(12, width, 4, stride=2, padding=1)
        self.at_2 = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1), nn.ReLU()
        )
        self.head = zero_init(nn.Conv2d(width, 20, 3, padding=1))
        self.onward = zero_init(nn.Conv2d(width, width, 1))

    def forward(self, image: Tensor, features: Tensor, matte: _Matte) -> tuple[Tensor, _Matte]:
        x = self.evidence(_evidence(image, matte)) + features
        x = x + self.at_2(x.relu())
        maps = F.pixel_shuffle(self.head(x), 2).float()
        return features + self.onward(x), _Matte(matte.mask_logits + maps[:, :1], matte.paint + 0.25 * maps[:, 1:])


class _Repair(nn.Module):
    """A small U-Net that sees where the two candidates disagree."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.candidates = nn.Conv2d(8, width, 4, stride=2, padding=1)
        self.at_2 = conv_block(width, width)
        self.at_4 = conv_block(width, 2 * width, stride=2)
        self.at_8 = nn.Sequential(
            conv_block(2 * width, 2 * width, stride=2), conv_block(2 * width, 2 * width, dilation=2)
        )
        self.back_4 = conv_block(2 * width, width)
        self.back_2 = conv_block(width, width)
        self.head = zero_init(nn.Conv2d(width, 16, 3, padding=1))

    def forward(
        self, features: Tensor, unblended: Tensor, fill: Tensor, mask: Tensor, alpha: Tensor
    ) -> tuple[Tensor, Tensor]:
        seen = torch.cat([unblended * 4 - 2, (fill - unblended) * 8, mask * 2, alpha * 2], dim=1)
        half = self.at_2(self.candidates(seen) + features)
        quarter = self.at_4(half)
        x = self.back_2(upsample2x(self.back_4(upsample2x(self.at_8(quarter)) + quarter)) + half)
        maps = F.pixel_shuffle(self.head(x), 2).float()
        return (maps[:, :1] + 6 * alpha.detach() - 3).sigmoid(), maps[:, 1:] * 0.1


def _pooled(features: Tensor, attention: Tensor) -> Tensor:
    return (features.flatten(2) * attention.flatten(2).float().softmax(dim=2)).sum(dim=2)


def _unblended(image: Tensor, alpha: Tensor, colour: Tensor) -> Tensor:
    return image + alpha * (image - colour) / (1 - alpha).clamp(min=_LEAST_TRANSMISSION)


@torch.no_grad()
def _evidence(image: Tensor, matte: _Matte) -> Tensor:
    """What is left under this matte, how that differs from its surroundings, and what full coverage would change."""
    mask, opacity, colour = matte.mask_logits.sigmoid(), matte.paint[:, :1].sigmoid(), matte.paint[:, 1:]
    unblended, covered = _unblended(image, mask * opacity, colour).clamp(0, 1), _unblended(image, opacity, colour)
    # No mark of this paint can lie on a pixel that it would take out of range.
    impossible = ((covered - covered.clamp(0, 1)).abs().sum(dim=1, keepdim=True) * 8).tanh()
    ghost = ((_filled(image, mask) - unblended) * 12).asinh()
    change = ((covered - image) * 3).tanh()
    return torch.cat([unblended * 8 - 4, ghost, change, impossible, mask * 2, opacity * 2], dim=1)


def _filled(image: Tensor, mask: Tensor, levels: int = 4) -> Tensor:
    """Pixels under the mask take the average of the nearest others, found in a pyramid (push-pull)."""
    known = (1 - 2 * mask).clamp(min=0) ** 2
    pyramid = [torch.cat([image * known, known], dim=1)]
    for _ in range(levels):
        pyramid.append(F.avg_pool2d(pyramid[-1], 2))
    total = pyramid[-1].mean(dim=(2, 3), keepdim=True).expand_as(pyramid[-1])
    for level in pyramid[:0:-1]:
        total = F.interpolate(level + 0.15 * total, scale_factor=2.0, mode="bilinear")
    return image * known + (1 - known) * total[:, :3] / (total[:, 3:] + 1e-8)


build = MatteNet
