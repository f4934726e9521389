"""The losses that WDNet, SplitNet and SLBR were published with, at their authors' weights."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F
from torchmetrics.functional.image import structural_similarity_index_measure

from watermark_lab.nn.backbone import pretrained_backbone
from watermark_lab.nn.layers import Normalize
from watermark_lab.removal.resunet import bilinear

Tensors = dict[str, Tensor]

_NEGATIVES = 3  # pixels outside the mask that WDNet's mask term weighs as much as one inside
_FAINTEST = 0.05  # the opacity below which a mark's colour cannot be told from the picture


def _vgg(pretrained: bool) -> nn.Module:
    """Gives the features at relu1_2, relu2_2 and relu3_3."""
    vgg = pretrained_backbone("vgg16.tv_in1k", pretrained, features_only=True, out_indices=(0, 1, 2))
    return nn.Sequential(Normalize(), vgg).requires_grad_(False)


def _masked_l1(found: Tensor, true: Tensor, mask: Tensor) -> Tensor:
    """The mean error under each picture's mask, so that a small mark counts as much as a large one."""
    error = ((found - true).abs() * mask).mean(dim=1).sum(dim=(1, 2))
    return (error / mask.sum(dim=(1, 2, 3)).clamp(min=1)).mean()


def _true_colour(truth: Tensors) -> Tensor:
    return (truth["clean"] + (truth["marked"] - truth["clean"]) / truth["alpha"].clamp(min=_FAINTEST)).clamp(0, 1)


def _gram(features: Tensor) -> Tensor:
    rows = features.flatten(2) / features[0].numel() ** 0.5  # Scaled first, or float16 overflows.
    return (rows @ rows.mT).float()


def _bce(logits: Tensor, target: Tensor | float) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits.float(), torch.zeros_like(logits, dtype=torch.float32) + target)


class WDNetLoss(nn.Module):
    """Each part of the decomposition, both pictures, VGG features, and a patch discriminator.

    The discriminator learns in the same step as the network, each from its own term.
    """

    outputs = frozenset({"coarse", "mask_logits", "alpha", "colour"})

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.vgg = _vgg(pretrained)
        self.discriminator = nn.Sequential()
        for inputs, outputs, stride in ((6, 64, 2), (64, 128, 2), (128, 256, 1)):
            norm = nn.BatchNorm2d(outputs, track_running_stats=False)
            self.discriminator.extend([nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), norm, nn.LeakyReLU(0.2)])
        self.discriminator.append(nn.Conv2d(256, 1, 3, padding=1))

    def forward(self, output: Tensors, truth: Tensors) -> Tensors:
        image, clean, mask = output["image"], truth["clean"], truth["mask"]
        share = mask.mean(dim=(1, 2, 3), keepdim=True)
        balance = mask + (1 - mask) * (_NEGATIVES * share / (1 - share).clamp(min=1e-3)).clamp(0.01, 1)
        fake, real = (torch.cat([truth["marked"], picture], dim=1) for picture in (image, clean))
        frozen = {name: parameter.detach() for name, parameter in self.discriminator.named_parameters()}
        features = zip(self.vgg(image), self.vgg(clean), strict=True)
        return {
            "refined": 35 * _masked_l1(image, clean, mask),
            "coarse": 15 * _masked_l1(output["coarse"], clean, mask),
            "mask": 10 * _masked_l1(output["mask_logits"].sigmoid(), mask, balance),
            "alpha": 10 * _masked_l1(output["alpha"], truth["alpha"], mask),
            "colour": 10 * _masked_l1(output["colour"], _true_colour(truth), mask),
            "vgg": 0.01 * torch.stack([(a - b).square().mean(dtype=torch.float32) for a, b in features]).sum(),
            "adversarial": _bce(functional_call(self.discriminator, frozen, fake), 1),
            "discriminator": (_bce(self.discriminator(real), 1) + _bce(self.discriminator(fake.detach()), 0)) / 2,
        }


class _TwoStageLoss(nn.Module):
    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.vgg = _vgg(pretrained)

    def compare(self, output: Tensors, truth: Tensors) -> tuple[Tensor, Tensor, list[tuple[Tensor, Tensor]]]:
        """Both stages as one batch, with the true picture outside the true mask; their truth; and the VGG features."""
        clean = truth["clean"]
        pictures = torch.cat([clean.lerp(output[stage], truth["mask"]) for stage in ("coarse", "refined")])
        features = [(a, b.repeat(2, 1, 1, 1)) for a, b in zip(self.vgg(pictures), self.vgg(clean), strict=True)]
        return pictures, clean.repeat(2, 1, 1, 1), features

    @staticmethod
    def under_mask(output: Tensors, truth: Tensors) -> Tensor:
        """Summed over the stages and the colours."""
        return 3 * torch.add(*(_masked_l1(output[one], truth["clean"], truth["mask"]) for one in ("coarse", "refined")))


def _summed_l1(pairs: list[tuple[Tensor, Tensor]], of: Callable[[Tensor], Tensor] = lambda x: x) -> Tensor:
    """Over the layers, and over the two stages that share each batch."""
    return 2 * torch.stack([(of(a) - of(b)).abs().mean(dtype=torch.float32) for a, b in pairs]).sum()


class SplitNetLoss(_TwoStageLoss):
    """L1 under the true and under the predicted mask, for both stages and the mark; the mask; VGG; and SSIM."""

    outputs = frozenset({"coarse", "refined", "mask_logits", "colour"})

    def forward(self, output: Tensors, truth: Tensors) -> Tensors:
        pictures, clean, features = self.compare(output, truth)
        mask, found, colour = truth["mask"], output["mask_logits"].sigmoid(), _true_colour(truth)
        as_found = [F.l1_loss(output[stage] * found, truth["clean"] * mask) for stage in ("coarse", "refined")]
        with torch.autocast(clean.device.type, enabled=False):  # SSIM's variances cancel badly in 16 bits.
            similarity = structural_similarity_index_measure(pictures, clean, data_range=1.0)
        assert isinstance(similarity, Tensor)
        return {
            "pixels": 2 * (self.under_mask(output, truth) + torch.add(*as_found) + _summed_l1([(pictures, clean)])),
            "mask": _bce(output["mask_logits"], mask),
            "colour": 3 * _masked_l1(output["colour"], colour, mask)
            + F.l1_loss(output["colour"] * found, colour * mask),
            "vgg": 0.025 * _summed_l1(features),
            "ssim": 0.15 * 2 * (1 - similarity),
        }


class SLBRLoss(_TwoStageLoss):
    """L1 and VGG's content and style for both stages; cross-entropy for all six masks, and IoU for the calibrated."""

    outputs = frozenset({"coarse", "refined", "primary_0", "calibrated_0"})

    def forward(self, output: Tensors, truth: Tensors) -> Tensors:
        pictures, clean, features = self.compare(output, truth)
        mask, masks = truth["mask"], [_bce(output["mask_logits"], truth["mask"])]
        for level in range(3):
            primary, calibrated = (bilinear(output[f"{kind}_{level}"], 2**level) for kind in ("primary", "calibrated"))
            found = calibrated.sigmoid()
            shared, both = (x.sum(dim=(1, 2, 3)) for x in (found * mask, found + mask))
            iou = (shared / (both - shared).clamp(min=1)).mean()
            masks.append(0.5**level * (_bce(calibrated, mask) + 0.25 * (1 - iou) + 0.01 * _bce(primary, mask)))
        return {
            "pixels": 2 * (self.under_mask(output, truth) + 1.5 * _summed_l1([(pictures, clean)])),
            "mask": torch.stack(masks).sum(),
            "vgg": 0.25 * _summed_l1(features),
            "style": 0.25 * _summed_l1(features, _gram),
        }


PUBLISHED: dict[str, type[WDNetLoss | SplitNetLoss | SLBRLoss]] = {
    "wdnet": WDNetLoss,
    "splitnet": SplitNetLoss,
    "slbr": SLBRLoss,
}
