"""A fast detector without anchors.

Every cell inside a mark predicts the distance to each of the box's four edges, and how sure it is of each. The cells
then vote, so the ends of a long line of text are placed by the cells that are next to them. Another output finds tiled
marks. With `judge`, an RoI head scores and refines each box. With `global_context`, both stages see the whole picture.
"""

import torch
from torch import Tensor, nn

from watermark_lab.detection.models.mark_net import loss
from watermark_lab.detection.models.mark_net.dense import CHANNELS, STRIDE, DenseOutput
from watermark_lab.detection.models.mark_net.global_context import Context, GlobalContext
from watermark_lab.detection.models.mark_net.roi_head import RoIHead
from watermark_lab.detection.network import IGNORED, NEARNESS, DetectionNetwork, edge_nearness, freeze_stem
from watermark_lab.errors import InputError
from watermark_lab.nn.backbone import Encoder
from watermark_lab.nn.devices import pad_to_multiple
from watermark_lab.nn.layers import conv_block, upsample2x
from watermark_lab.nn.weights import read_weights

SCORE_LIMIT = 1e-4  # how near to 0 and 1 a score may come before it is calibrated
_TILED = 0.4  # the mean of the `tiled` map from which a picture has one box, whatever else is found


class MarkNet(DetectionNetwork):
    size_multiple = 1
    calibration: Tensor

    def __init__(
        self, pretrained: bool | str, width: int, working_side: int, judge: bool = False, global_context: bool = False
    ) -> None:
        """`pretrained` may name the weights of a `matte_net`, whose encoder has learnt what marks look like."""
        super().__init__(working_side)
        if global_context and not judge:
            raise InputError("model.global_context needs model.judge=true")
        self.encoder = Encoder(pretrained is True)
        if isinstance(pretrained, str):
            state = read_weights("removal", pretrained)[1]
            self.encoder.load_state_dict({name: state[f"encoder.{name}"] for name in self.encoder.state_dict()})
        freeze_stem(self.encoder)
        _, _, eighth, sixteenth = Encoder.channels
        self.at_16 = conv_block(sixteenth, 2 * width, 1)
        self.to_32 = conv_block(2 * width, 2 * width, stride=2)
        self.context = nn.ModuleList(conv_block(2 * width, 2 * width, dilation=dilation) for dilation in (1, 2, 3))
        self.back_16 = conv_block(2 * width, width)
        self.skip_8 = conv_block(eighth, width, 1)
        biases = torch.tensor([bias for some in CHANNELS.values() for bias in some])
        predict = nn.Conv2d(width, len(biases), 3, padding=1)
        predict.weight.data.mul_(0.2)
        predict.bias = nn.Parameter(biases)
        self.head = nn.Sequential(conv_block(width, width), conv_block(width, width), predict)
        # Stored weights know the RoI head by this name.
        self.judge = RoIHead(width + eighth, 4, STRIDE, 2 * width * global_context) if judge else None
        self.global_context = GlobalContext(2 * width, sixteenth) if global_context else None
        if global_context:  # calibration.py sets both, so the weights carry them.
            self.register_buffer("calibration", torch.tensor([1.0, 0.0]))  # the slope and offset of a score's logit
            self.register_buffer("removal_threshold", self.removal_threshold)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        dense, features, context = self._first_stage(image)
        boxes, scores = dense.proposals()
        if self.judge:
            nearness = edge_nearness(image.shape[2], image.shape[3], image.device).expand(image.shape[0], -1, -1, -1)
            found = self.judge(features, dense.hints(nearness), boxes, scores, context)[-1]
            # Each of the three errs on other scenes.
            boxes, scores = found.boxes, (scores * found.objectness.sigmoid() * found.iou_logits.sigmoid()) ** (1 / 3)
        whole = torch.cat([boxes.new_zeros(2), boxes.new_ones(1) * image.shape[3], boxes.new_ones(1) * image.shape[2]])
        tiled = dense.tiled.sigmoid().mean(dim=(2, 3))
        # One repeat of a tiled mark may score higher than the tiling, and would then suppress it.
        tiled = torch.where(tiled > _TILED, tiled.maximum(scores.amax(dim=1, keepdim=True)), tiled)
        scores = torch.cat([tiled, scores], dim=1)
        if context:
            scores = (self.calibration[0] * scores.logit(SCORE_LIMIT) + self.calibration[1]).sigmoid()
        return {"boxes": torch.cat([whole.expand(image.shape[0], 1, 4), boxes], dim=1), "scores": scores}

    def losses(self, image: Tensor, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
        dense, features, context = self._first_stage(image)
        terms = loss.dense_losses(dense, boxes, pad_to_multiple(maps, STRIDE))
        if self.judge:
            rounds = self.judge(features, dense.hints(maps[:, NEARNESS]), *dense.proposals(), context)
            first, second = (loss.roi_losses(found, boxes, maps[:, IGNORED]) for found in rounds)
            terms |= {name: (first[name] + second[name]) / 2 for name in first}
            if context:
                terms |= loss.picture_losses(rounds[-1].objectness, context.kinds, boxes, maps)
        return {name: loss.WEIGHTS[name] * term for name, term in terms.items()}

    def _first_stage(self, image: Tensor) -> tuple[DenseOutput, Tensor, Context | None]:
        _, _, eighth, sixteenth = self.encoder(image)
        x = self.at_16(sixteenth)
        coarse = self.to_32(x)
        for block in self.context:
            coarse = coarse + block(coarse)
        context = self.global_context(coarse, sixteenth) if self.global_context else None
        x = _top_down(self.back_16(_top_down(context.features if context else coarse, x)), self.skip_8(eighth))
        first, second, predict = self.head
        x = second(first(x))
        return DenseOutput.split(predict(x)), torch.cat([x, eighth], dim=1) if self.judge else x, context


def _top_down(coarse: Tensor, fine: Tensor) -> Tensor:
    return upsample2x(coarse).narrow(2, 0, fine.shape[2]).narrow(3, 0, fine.shape[3]) + fine
