"""A fast detector without anchors.

Every cell inside a mark predicts the distance to each of the box's four edges, and how sure it is of each. The cells
then vote, so the ends of a long line of text are placed by the cells that are next to them. A second output finds
marks that run all over a picture, and a third outlines the strokes. With `judge`, a second stage decides on each box.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.detection.judge import Judge, judge_losses
from watermark_lab.detection.network import (
    ALL_OVER,
    COVERAGE,
    NEARNESS,
    UNCLEAR,
    DetectionNetwork,
    cell_centres,
    edge_nearness,
    freeze_stem,
)
from watermark_lab.detection.proposals import iou, proposed
from watermark_lab.nn.backbone import Encoder
from watermark_lab.nn.devices import pad_to_multiple
from watermark_lab.nn.layers import conv_block, upsample2x
from watermark_lab.nn.weights import read_weights

_STRIDE = 8
_TILED = 0.4  # the mean `all_over` from which a picture has one box, whatever else is found
_OUTPUTS = {"score": 1, "distances": 4, "spreads": 4, "all_over": 1, "strokes": 4}


class MarkNet(DetectionNetwork):
    size_multiple = 1

    def __init__(self, pretrained: bool | str, width: int, working_side: int, judge: bool = False) -> None:
        """`pretrained` may name the weights of a `matte_net`, whose encoder has learnt what marks look like."""
        super().__init__(working_side)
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
        predict = nn.Conv2d(width, sum(_OUTPUTS.values()), 3, padding=1)
        predict.weight.data.mul_(0.2)
        predict.bias = nn.Parameter(torch.tensor([-4.0] + [3.3] * 4 + [2.5] * 4 + [-2.0] + [-3.0] * 4))
        self.head = nn.Sequential(conv_block(width, width), conv_block(width, width), predict)
        self.judge = Judge(width + eighth, hints=4, stride=_STRIDE) if judge else None

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        cells = self._cells(image)
        boxes, scores = cells.proposals()
        if self.judge:
            nearness = edge_nearness(image.shape[2], image.shape[3], image.device).expand(image.shape[0], -1, -1, -1)
            _, boxes, presence, fit = self.judge(cells.features, cells.hints(nearness), boxes, scores)[-1]
            scores = (scores * presence.sigmoid() * fit.sigmoid()) ** (1 / 3)  # Each errs on other scenes.
        whole = torch.cat([boxes.new_zeros(2), boxes.new_ones(1) * image.shape[3], boxes.new_ones(1) * image.shape[2]])
        all_over = cells.outputs["all_over"].sigmoid().mean(dim=(2, 3))
        # One repeat of a tiled mark may score higher than the tiling, and would then suppress it.
        all_over = torch.where(all_over > _TILED, all_over.maximum(scores.amax(dim=1, keepdim=True)), all_over)
        return {
            "boxes": torch.cat([whole.expand(image.shape[0], 1, 4), boxes], dim=1),
            "scores": torch.cat([all_over, scores], dim=1),
        }

    def losses(self, image: Tensor, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
        cells = self._cells(image)
        terms = cells.losses(boxes, pad_to_multiple(maps, _STRIDE))
        if self.judge:
            verdicts = self.judge(cells.features, cells.hints(maps[:, NEARNESS]), *cells.proposals())
            first, second = (judge_losses(verdict, boxes, maps[:, UNCLEAR]) for verdict in verdicts)
            terms |= {name: (first[name] + second[name]) / 2 for name in first}
        return terms

    def _cells(self, image: Tensor) -> "_Cells":
        _, _, eighth, sixteenth = self.encoder(image)
        x = self.at_16(sixteenth)
        wide = self.to_32(x)
        for block in self.context:
            wide = wide + block(wide)
        first, second, predict = self.head
        x = second(first(_added(self.back_16(_added(wide, x)), self.skip_8(eighth))))
        outputs = dict(zip(_OUTPUTS, predict(x).float().split([*_OUTPUTS.values()], dim=1), strict=True))
        # A cell's centre may lie up to half a cell outside a thin mark.
        centres, distances = cell_centres(x, _STRIDE), _rows(outputs["distances"]).clamp(max=7).exp() - _STRIDE
        boxes = torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], dim=2)
        return _Cells(torch.cat([x, eighth], dim=1) if self.judge else x, outputs, boxes)


class _Cells(NamedTuple):
    features: Tensor
    outputs: dict[str, Tensor]  # maps
    boxes: Tensor  # N × cells × 4

    @torch.no_grad()
    def proposals(self) -> tuple[Tensor, Tensor]:
        return proposed(self.outputs["score"].sigmoid(), self.boxes, (-2 * _rows(self.outputs["spreads"])).exp())

    @torch.no_grad()
    def hints(self, nearness: Tensor) -> Tensor:
        strokes = self.outputs["strokes"].sigmoid().mean(dim=1, keepdim=True)
        return 2 * torch.cat([self.outputs["score"].sigmoid(), strokes, nearness[..., ::_STRIDE, ::_STRIDE]], dim=1)

    def losses(self, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
        raw, predicted = {name: _rows(output) for name, output in self.outputs.items()}, self.boxes
        all_over, unclear = F.avg_pool2d(maps[:, [ALL_OVER, UNCLEAR]], _STRIDE).flatten(2).unbind(dim=1)
        centres = cell_centres(self.features, _STRIDE)
        true, weight = map(torch.stack, zip(*(_assigned(centres, some) for some in boxes), strict=True))
        clear = unclear < 0.25
        weight = weight * clear
        inside, marks = weight > 0, weight.sum().clamp(min=1)

        overlap = iou(predicted[inside], true[inside])
        spreads, miss = raw["spreads"][inside].clamp(min=-1), (predicted[inside] - true[inside]).abs()
        # The score learns the IoU that its cell reaches, with easy cells weighted down (quality focal loss).
        logits = raw["score"][..., 0]
        wanted = torch.zeros_like(logits).masked_scatter(inside, overlap.detach().sqrt())
        focal = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none") * (logits.sigmoid() - wanted) ** 2
        # A small mark's few cells count for more, but not fully, since they must outweigh the background around them.
        emphasis = torch.where(inside, (64 * weight).sqrt(), clear)
        strokes = _rows(F.pixel_unshuffle(F.avg_pool2d(maps[:, [COVERAGE]], _STRIDE // 2), 2))
        return {
            "score": (focal * emphasis).sum() / (24 * len(boxes)),
            "iou": 2 * (weight[inside] * (1 - overlap)).sum() / marks,
            "edges": 0.3 * (weight[inside] * (miss / spreads.exp() + spreads + 1).mean(dim=1)).sum() / marks,
            "all_over": 2 * F.binary_cross_entropy_with_logits(raw["all_over"][..., 0], all_over),
            "strokes": 10 * F.binary_cross_entropy_with_logits(raw["strokes"], strokes),
        }


def _rows(maps: Tensor) -> Tensor:
    return maps.flatten(2).transpose(1, 2)


def _added(coarse: Tensor, fine: Tensor) -> Tensor:
    return upsample2x(coarse).narrow(2, 0, fine.shape[2]).narrow(3, 0, fine.shape[3]) + fine


def _assigned(centres: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's true box, and its weight: the cells of one box share a weight of 1, and the others have none."""
    if not len(boxes):
        return centres.new_zeros(len(centres), 4), centres.new_zeros(len(centres))
    middle, half = (boxes[:, :2] + boxes[:, 2:]) / 2, ((boxes[:, 2:] - boxes[:, :2]) / 2).clamp(min=_STRIDE / 2)
    inside = ((centres[:, None] - middle).abs() <= half).all(dim=2)
    weight, owner = (inside / inside.sum(dim=0).clamp(min=1)).max(dim=1)
    return boxes[owner], weight


build = MarkNet
