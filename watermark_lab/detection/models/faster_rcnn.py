"""torchvision's Faster R-CNN."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torchvision.models.detection import faster_rcnn
from torchvision.ops import MultiScaleRoIAlign

from watermark_lab.detection.network import DetectionNetwork
from watermark_lab.detection.pyramid import Pyramid, WideAnchors, image_list, targets

_POOLED_SIDE = 7


class FasterRCNN(DetectionNetwork):
    def __init__(self, backbone: str, pretrained: bool, channels: int, working_side: int, regions: int) -> None:
        """The second stage looks at `regions` proposals in each picture."""
        super().__init__(working_side)
        self.net = faster_rcnn.FasterRCNN(
            Pyramid(backbone, pretrained, channels),
            rpn_anchor_generator=WideAnchors(working_side),
            rpn_fg_iou_thresh=0.5,  # Few anchors overlap a thin line of text by the usual 0.7.
            rpn_batch_size_per_image=64,
            rpn_pre_nms_top_n_train=2 * regions,
            rpn_pre_nms_top_n_test=2 * regions,
            rpn_post_nms_top_n_train=2 * regions,
            rpn_post_nms_top_n_test=regions,
            box_roi_pool=MultiScaleRoIAlign(["0", "1", "2"], _POOLED_SIDE, sampling_ratio=1),
            box_head=faster_rcnn.TwoMLPHead(channels * _POOLED_SIDE**2, 4 * channels),
            box_predictor=faster_rcnn.FastRCNNPredictor(4 * channels, 2),
            box_batch_size_per_image=regions,
        )

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        found, _ = self._both_stages(image, None)
        return {name: pad_sequence([one[name] for one in found], batch_first=True) for name in ("boxes", "scores")}

    def losses(self, image: Tensor, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
        _, terms = self._both_stages(image, targets(boxes, label=1))
        return {name.removeprefix("loss_"): term for name, term in terms.items()}

    def _both_stages(
        self, image: Tensor, truth: list[dict[str, Tensor]] | None
    ) -> tuple[list[dict[str, Tensor]], dict[str, Tensor]]:
        images, levels = image_list(image), self.net.backbone(image)
        # Both stages decode boxes in their input's dtype, and bf16 cannot hold coordinates above 256.
        with torch.autocast(image.device.type, enabled=False):
            levels = {name: level.float() for name, level in levels.items()}
            proposals, first = self.net.rpn(images, levels, truth)
            found, second = self.net.roi_heads(levels, proposals, images.image_sizes, truth)
        return found, first | second


build = FasterRCNN
