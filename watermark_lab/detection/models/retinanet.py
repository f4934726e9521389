"""torchvision's RetinaNet (Lin et al., 2017), with the GIoU loss (Rezatofighi et al., 2019) for its boxes."""

from functools import partial

import torch
from torch import Tensor, nn
from torchvision.models.detection import retinanet
from torchvision.ops import box_iou, generalized_box_iou_loss

from watermark_lab.detection.network import DetectionNetwork
from watermark_lab.detection.pyramid import Pyramid, WideAnchors, image_list, targets


class RetinaNet(DetectionNetwork):
    def __init__(self, backbone: str, pretrained: bool, channels: int, working_side: int) -> None:
        super().__init__(working_side)
        anchors = WideAnchors(working_side)
        head = retinanet.RetinaNetHead(channels, anchors.num_anchors_per_location()[0], 1, partial(nn.GroupNorm, 8))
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
        """torchvision has no public way to choose the box loss, so the anchors are matched here."""
        output, anchors = self._raw(image)
        matches = [self._match(*pair) for pair in zip(boxes, anchors, strict=True)]
        box_losses = map(self._box_loss, output["bbox_regression"], anchors, boxes, matches)
        return {
            "classification": self.net.head.classification_head.compute_loss(targets(boxes, label=0), output, matches),
            "bbox_regression": torch.stack([*box_losses]).mean(),
        }

    def _match(self, true: Tensor, anchors: Tensor) -> Tensor:
        """For each anchor, the index of its true box, or a negative number."""
        if not len(true):
            return torch.full((len(anchors),), -1, device=anchors.device)
        return self.net.proposal_matcher(box_iou(true, anchors))

    def _box_loss(self, offsets: Tensor, anchors: Tensor, true: Tensor, matches: Tensor) -> Tensor:
        positive = matches >= 0
        found = self.net.box_coder.decode_single(offsets[positive], anchors[positive])
        return generalized_box_iou_loss(found, true[matches[positive]], reduction="sum") / max(len(found), 1)

    def _raw(self, image: Tensor) -> tuple[dict[str, Tensor], list[Tensor]]:
        levels = list(self.net.backbone(image).values())
        output = {name: value.float() for name, value in self.net.head(levels).items()}
        return output, self.net.anchor_generator(image_list(image), levels)


build = RetinaNet
