"""From one box for each cell to a few boxes that the cells agree on."""

import torch
from torch import Tensor
from torch.nn import functional as F

_PROPOSALS = 32
_PEAK_WINDOW = 5  # cells
_VOTING_IOU = 0.25
_VOTING_ROUNDS = 2  # A peak's box may hold only a part of its mark, so the voted box gathers voters again.


def proposed(scores: Tensor, boxes: Tensor, certainty: Tensor) -> tuple[Tensor, Tensor]:
    """The highest peaks' boxes after a vote on each edge, and the scores of their best voters.

    `scores` is N×1×rows×columns; `boxes` and `certainty` are N×cells×4.
    """
    # Other cells are put last, not zeroed: runtimes break ties differently.
    peaks = torch.where(scores >= F.max_pool2d(scores, _PEAK_WINDOW, 1, _PEAK_WINDOW // 2), scores, scores / 1000)
    # A tiny picture has fewer cells than proposals.
    cells = F.pad(peaks.flatten(1), (0, _PROPOSALS)).topk(_PROPOSALS, dim=1).indices
    voted = F.pad(boxes, (0, 0, 0, _PROPOSALS)).gather(1, cells[..., None].expand(-1, -1, 4))
    weights = certainty * scores.flatten(1)[..., None].clamp(min=1e-3) ** 4
    ballots = torch.cat([weights * boxes, weights], dim=2)
    rivals = boxes.mT.contiguous().mT[:, None]  # Each edge is read on its own, which is faster from adjacent memory.
    for _ in range(_VOTING_ROUNDS):
        voters = (iou(voted[:, :, None], rivals) > _VOTING_IOU).to(boxes.dtype)
        with torch.autocast(boxes.device.type, enabled=False):  # Half precision cannot hold a pixel's position.
            total, count = (voters @ ballots).chunk(2, dim=2)
        voted = torch.where(count > 0, total / count.clamp(min=1e-30), voted)
    return voted, (voters * scores.flatten(2)).amax(dim=2)


def area(boxes: Tensor) -> Tensor:
    return shared_area(boxes, boxes)


def shared_area(first: Tensor, second: Tensor) -> Tensor:
    """Of boxes in pairs, with broadcasting."""
    across, down = (
        first[..., i + 2].minimum(second[..., i + 2]) - first[..., i].maximum(second[..., i]) for i in (0, 1)
    )
    return across.clamp(min=1e-3) * down.clamp(min=1e-3)


def iou(first: Tensor, second: Tensor) -> Tensor:
    both = shared_area(first, second)
    return both / (area(first) + area(second) - both)
