"""torchvision's RetinaNet."""

from functools import partial

import torch
from torch import Tensor, nn
from torchvision.models.detection import retinanet

from watermark_lab.detection.network import DetectionNetwork
from watermark_lab.detection.pyramid import Pyramid, WideAnchors, image_list, targets


class RetinaNet(DetectionNetwork):
    def __init__(self, backbone: str, pretrained: bool, channels: int, working_side: int) -> None:
        super().__init__(working_side)
        anchors = WideAnchors(working_side)
        head = retinanet.RetinaNetHead(channels, anchors.num_anchors_per_location()[0], 1, partial(nn.GroupNorm, 8))
        head.regression_head._loss_type = "giou"  # as torchvision's own second version sets it
        self.net = retinanet.RetinaNet(
            Pyramid(backbone, pretrained, channels),
            num_classes=1,
            anchor_generator=anchors,
            head=head,
            fg_iou_thresh=0.45,  # Few anchors overlap a thin line of text by the usual 0.5.
            bg_iou_thresh=0.35,
        )

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        output, anchors = self._raw(image)
        boxes = self.net.box_coder.decode_single(output["bbox_regression"].flatten(0, 1), torch.cat(anchors))
        return {"boxes": boxes.view(image.shape[0], -1, 4), "scores": output["cls_logits"][..., 0].sigmoid()}

    def losses(self, image: Tensor, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
        return self.net.compute_loss(targets(boxes, label=0), *self._raw(image))

    def _raw(self, image: Tensor) -> tuple[dict[str, Tensor], list[Tensor]]:
        levels = list(self.net.backbone(image).values())
        output = {name: value.float() for name, value in self.net.head(levels).items()}
        return output, self.net.anchor_generator(image_list(image), levels)


build = RetinaNet
