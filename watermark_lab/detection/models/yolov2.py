"""YOLOv2: clustered anchors, a passthrough layer, and a sum of squared errors."""

import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_iou

from watermark_lab.detection.network import DetectionNetwork, cell_centres, freeze_stem
from watermark_lab.nn.backbone import pretrained_backbone
from watermark_lab.nn.layers import Normalize, conv_block

_OBJECT_WEIGHT = 5.0
_IGNORED_IOU = 0.6  # A spare prediction this close to a mark is not punished.


class YOLOv2(DetectionNetwork):
    anchors: Tensor

    def __init__(
        self, backbone: str, pretrained: bool, channels: int, working_side: int, anchors: int, stride: int
    ) -> None:
        super().__init__(working_side)
        self.stride = stride
        last = {16: -2, 32: -1}[stride]
        self.normalize = Normalize()
        self.body = pretrained_backbone(backbone, pretrained, features_only=True, out_indices=(last - 1, last))
        freeze_stem(self.body)
        fine, coarse = self.body.feature_info.channels()
        # At the finer stride, dilation keeps the ends of a long mark in view.
        dilation = 32 // stride
        self.deep = nn.Sequential(
            conv_block(coarse, channels, dilation=dilation), conv_block(channels, channels, dilation=dilation**2)
        )
        self.passthrough = nn.Sequential(conv_block(fine, channels // 4, 1), nn.PixelUnshuffle(2))
        predict = nn.Conv2d(channels, anchors * 5, 1)
        predict.weight.data.mul_(0.1)
        predict.bias = nn.Parameter(torch.tensor([0, 0, 0, 0, -4.0]).repeat(anchors))
        self.head = nn.Sequential(conv_block(2 * channels, channels), predict)
        self.register_buffer("anchors", torch.zeros(anchors, 2))

    def fit_anchors(self, boxes: Tensor) -> None:
        """Clusters log sizes, where distance, like IoU, does not depend on scale. Trained anchors are kept."""
        if not self.anchors.any():
            sizes = (boxes[:, 2:] - boxes[:, :2]).log().numpy()
            centres = KMeans(len(self.anchors), n_init=4, random_state=0).fit(sizes).cluster_centers_
            self.anchors.copy_(torch.from_numpy(centres).exp())

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        raw, centres = self._raw(image)
        return {"boxes": self._boxes(raw, centres).flatten(1, 2), "scores": raw[..., 4].sigmoid().flatten(1)}

    def losses(self, image: Tensor, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
        raw, centres = self._raw(image)
        predicted, confidence = self._boxes(raw.detach(), centres), raw[..., 4].sigmoid()
        wanted, weight = torch.zeros_like(confidence), torch.ones_like(confidence)
        place_errors = []
        for number, true in enumerate(boxes):
            overlaps = box_iou(predicted[number].flatten(0, 1), true).unflatten(0, confidence.shape[1:])
            weight[number][(overlaps > _IGNORED_IOU).any(dim=-1)] = 0
            # The cell that holds a mark's centre answers for it, with the anchor of the most similar shape.
            middle, size = (true[:, :2] + true[:, 2:]) / 2, true[:, 2:] - true[:, :2]
            cell = (middle[:, None] - centres).square().sum(dim=2).argmin(dim=1)
            anchor = (size[:, None] / self.anchors).log().abs().sum(dim=2).argmin(dim=1)
            answer = raw[number, cell, anchor]
            offset_error = answer[:, :2].sigmoid() - 0.5 - (middle - centres[cell]) / self.stride
            place_errors += [offset_error, answer[:, 2:4] - (size / self.anchors[anchor]).log()]
            wanted[number, cell, anchor] = overlaps[cell, anchor].diagonal()
            weight[number, cell, anchor] = _OBJECT_WEIGHT
        return {
            "place": 2 * torch.cat(place_errors).square().sum() / len(boxes),
            "confidence": (weight * (confidence - wanted).square()).sum() / len(boxes),
        }

    def _raw(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """N × cells × anchors × (x, y, width, height, confidence), and the cells' centres."""
        fine, coarse = self.body(self.normalize(image))
        raw = self.head(torch.cat([self.deep(coarse), self.passthrough(fine)], dim=1)).float()
        return raw.flatten(2).transpose(1, 2).unflatten(2, (-1, 5)), cell_centres(raw, self.stride)

    def _boxes(self, raw: Tensor, centres: Tensor) -> Tensor:
        middle = centres[:, None] + (F.sigmoid(raw[..., :2]) - 0.5) * self.stride
        half = self.anchors * raw[..., 2:4].clamp(max=4).exp() / 2
        return torch.cat([middle - half, middle + half], dim=-1)


build = YOLOv2
