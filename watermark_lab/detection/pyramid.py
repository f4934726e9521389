"""What torchvision's detectors need from this project: a timm backbone with a feature pyramid, and wide anchors."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FeaturePyramidNetwork

from watermark_lab.detection.network import freeze_stem
from watermark_lab.nn.backbone import pretrained_backbone
from watermark_lab.nn.layers import Normalize

# Height over width. A line of text is often ten times wider than tall.
_ASPECT_RATIOS = (1.0, 0.4, 0.17, 0.08)
_ANCHORS_PER_OCTAVE = 2


class Pyramid(nn.Module):
    """Features at strides 8, 16 and 32."""

    def __init__(self, backbone: str, pretrained: bool, channels: int) -> None:
        super().__init__()
        self.out_channels = channels
        self.normalize = Normalize()
        self.body = pretrained_backbone(backbone, pretrained, features_only=True, out_indices=(-3, -2, -1))
        freeze_stem(self.body)
        self.fpn = FeaturePyramidNetwork(self.body.feature_info.channels(), channels, norm_layer=nn.BatchNorm2d)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        levels = self.body(self.normalize(image))
        return self.fpn(OrderedDict((str(number), level) for number, level in enumerate(levels)))


class WideAnchors(AnchorGenerator):
    def __init__(self, working_side: int) -> None:
        octaves = [working_side * share for share in (0.08, 0.16, 0.32)]
        sizes = [[size * 2 ** (step / _ANCHORS_PER_OCTAVE) for step in range(_ANCHORS_PER_OCTAVE)] for size in octaves]
        super().__init__(sizes, [_ASPECT_RATIOS] * len(sizes))

    def forward(self, images: ImageList, levels: list[Tensor]) -> list[Tensor]:
        # Anchors take the features' dtype, and bf16 cannot hold coordinates above 256.
        return super().forward(images, [level.new_empty(0, *level.shape[-2:], dtype=torch.float32) for level in levels])


def image_list(image: Tensor) -> ImageList:
    """Bypasses torchvision's own resizing: pictures come at their working size."""
    return ImageList(image, [(image.shape[2], image.shape[3])] * image.shape[0])


def targets(boxes: list[Tensor], label: int) -> list[dict[str, Tensor]]:
    return [{"boxes": some, "labels": some.new_full((len(some),), label, dtype=torch.long)} for some in boxes]
