"""The loss of a detector that brings none: DETR's set prediction loss (Carion et al., 2020).

It needs no anchors or grid, so it suits any network that proposes scored boxes.
"""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torchvision.ops import generalized_box_iou, generalized_box_iou_loss, sigmoid_focal_loss

_SCORE_WEIGHT, _L1_WEIGHT, _GIOU_WEIGHT = 2.0, 5.0, 2.0


def set_prediction_loss(output: dict[str, Tensor], targets: list[Tensor], side: int) -> dict[str, Tensor]:
    """Each true box is matched with one candidate. Distances are shares of `side`."""
    boxes, scores = output["boxes"].float(), output["scores"].float()
    labels, matched = torch.zeros_like(scores), []
    for row, true in enumerate(targets):
        candidates, order = _match(boxes[row].detach(), scores[row].detach(), true, side)
        labels[row, candidates] = 1
        matched.append((boxes[row, candidates], true[order]))
    found, wanted = (torch.cat(part) for part in zip(*matched, strict=True))
    count = max(len(wanted), 1)
    return {
        "score": _SCORE_WEIGHT * sigmoid_focal_loss(scores.logit(1e-6), labels, reduction="sum") / count,
        "l1": _L1_WEIGHT * (found - wanted).abs().sum() / side / count,
        "giou": _GIOU_WEIGHT * generalized_box_iou_loss(found, wanted, reduction="sum") / count,
    }


def _match(boxes: Tensor, scores: Tensor, true: Tensor, side: int) -> tuple[list[int], list[int]]:
    distance = (boxes[:, None] - true).abs().sum(dim=2) / side
    cost = _L1_WEIGHT * distance - _GIOU_WEIGHT * generalized_box_iou(boxes, true) - _SCORE_WEIGHT * scores[:, None]
    candidates, order = linear_sum_assignment(cost.nan_to_num().cpu())
    return candidates.tolist(), order.tolist()
