"""Label assignment and the losses of both stages."""

import torch
from torch import Tensor
from torch.nn import functional as F

from watermark_lab.boxes import box_area, box_intersection, box_iou
from watermark_lab.detection.models.mark_net.dense import STRIDE, DenseOutput, by_cell
from watermark_lab.detection.models.mark_net.roi_head import RoIOutput
from watermark_lab.detection.network import COVERAGE, IGNORED, KIND, TILED, cell_centres

WEIGHTS = {
    "score": 1 / 24, "iou": 2.0, "edges": 0.3, "tiled": 2.0, "strokes": 10.0,
    "objectness": 0.4, "refined_iou": 1.0, "predicted_iou": 0.5, "picture": 0.5, "kind": 0.5,
}  # fmt: skip
_TYPICAL_CELLS = 64  # of a mark
_POSITIVE_IOU, _NEGATIVE_IOU = 0.25, 0.03
# A proposal that lies this far within a mark found a part of it, or found none.
_POSITIVE_WITHIN, _NEGATIVE_WITHIN, _LEAST_PART_IOU = 0.6, 0.15, 0.05


def dense_losses(output: DenseOutput, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
    tiled, ignored = F.avg_pool2d(maps[:, [TILED, IGNORED]], STRIDE).flatten(2).unbind(dim=1)
    centres = cell_centres(output.score, STRIDE)
    true, weight = map(torch.stack, zip(*(_assign_cells(centres, some) for some in boxes), strict=True))
    counted = ignored < 0.25
    weight = weight * counted
    positive, marks = weight > 0, weight.sum().clamp(min=1)

    predicted, true = output.boxes()[positive], true[positive]
    iou, spreads = box_iou(predicted, true), by_cell(output.spreads)[positive].clamp(min=-1)
    laplace = ((predicted - true).abs() / spreads.exp() + spreads + 1).mean(dim=1)
    # Quality focal loss (Li et al., 2020): the score learns the IoU that its cell reaches.
    logits = output.score.flatten(1)
    wanted = torch.zeros_like(logits).masked_scatter(positive, iou.detach().sqrt())
    focal = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none") * (logits.sigmoid() - wanted) ** 2
    # A small mark's few cells count for more, but not fully, since they must outweigh the background around them.
    emphasis = torch.where(positive, (_TYPICAL_CELLS * weight).sqrt(), counted)
    strokes = F.pixel_unshuffle(F.avg_pool2d(maps[:, [COVERAGE]], STRIDE // 2), 2)
    return {
        "score": (focal * emphasis).sum() / len(boxes),
        "iou": (weight[positive] * (1 - iou)).sum() / marks,
        "edges": (weight[positive] * laplace).sum() / marks,
        "tiled": F.binary_cross_entropy_with_logits(output.tiled.flatten(1), tiled),
        "strokes": F.binary_cross_entropy_with_logits(output.strokes, strokes),
    }


def roi_losses(output: RoIOutput, boxes: list[Tensor], ignored: Tensor) -> dict[str, Tensor]:
    """A proposal that only grazes a mark, or whose middle is on `ignored` (N×H×W), is neither right nor wrong."""
    proposals = output.proposals
    true, positive, negative = map(torch.stack, zip(*map(_assign_proposals, proposals, boxes), strict=True))
    grid = (proposals[..., :2] + proposals[..., 2:]) / proposals.new_tensor(ignored.shape[:0:-1]) - 1
    counted = F.grid_sample(ignored[:, None], grid[:, None], "nearest", "border", align_corners=False)[:, 0, 0] == 0
    positive, negative = positive * counted, negative * counted
    iou, marks = box_iou(output.boxes, true), positive.sum().clamp(min=1)
    objectness = F.binary_cross_entropy_with_logits(output.objectness, (positive > 0).float(), reduction="none")
    predicted_iou = F.binary_cross_entropy_with_logits(output.iou_logits, iou.detach(), reduction="none")
    return {
        "objectness": (objectness * (positive + negative)).sum() / len(boxes),
        "refined_iou": (positive * (1 - iou)).sum() / marks,
        "predicted_iou": (positive * predicted_iou).sum() / marks,
    }


def picture_losses(objectness: Tensor, kinds: Tensor, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
    """A picture is flagged by its best box, so that box learns whether the picture is marked at all."""
    marked = objectness.new_tensor([len(some) > 0 for some in boxes])
    flagged = F.binary_cross_entropy_with_logits(objectness.amax(dim=1), marked, reduction="none")
    true_kinds = F.interpolate(maps[:, KIND], kinds.shape[2:])
    return {
        "picture": (flagged * (1 - maps[:, IGNORED].amax(dim=(1, 2)))).mean(),
        "kind": F.binary_cross_entropy_with_logits(kinds, true_kinds),
    }


def _assign_cells(centres: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's true box, and its weight: the cells of one box share a weight of 1, and the others have none."""
    if not len(boxes):
        return centres.new_zeros(len(centres), 4), centres.new_zeros(len(centres))
    middle, half = (boxes[:, :2] + boxes[:, 2:]) / 2, ((boxes[:, 2:] - boxes[:, :2]) / 2).clamp(min=STRIDE / 2)
    inside = ((centres[:, None] - middle).abs() <= half).all(dim=2)
    weight, owner = (inside / inside.sum(dim=0).clamp(min=1)).max(dim=1)
    return boxes[owner], weight


def _assign_proposals(proposals: Tensor, true: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each proposal's nearest true box, its share among those that found that mark, and whether it found none."""
    true = F.pad(true, (0, 0, 0, 1), value=-1e4)  # so that there always is a nearest
    iou, nearest = box_iou(proposals[:, None], true).max(dim=1)
    within = box_intersection(proposals[:, None], true).amax(dim=1) / box_area(proposals)
    positive = (iou > _POSITIVE_IOU) | ((within > _POSITIVE_WITHIN) & (iou > _LEAST_PART_IOU))
    sharing = ((nearest[:, None] == nearest) & positive).sum(dim=1)
    return true[nearest], positive / sharing.clamp(min=1), (within < _NEGATIVE_WITHIN) & (iou < _NEGATIVE_IOU)
