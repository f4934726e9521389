"""Box voting (Gidaris and Komodakis, 2015), edge by edge as in variance voting (He et al., 2019)."""

import torch
from torch import Tensor
from torch.nn import functional as F

from watermark_lab.boxes import box_iou

# A small picture holds fewer marks, and the RoI head would take a fifth of its time.
_LEAST_PROPOSALS, _MOST_PROPOSALS, _CELLS_PER_PROPOSAL = 8, 32, 128
_PEAK_WINDOW = 5  # cells
_VOTING_IOU = 0.25
_VOTING_ROUNDS = 2  # A peak's box may hold only a part of its mark, so the voted box gathers voters again.


def vote(scores: Tensor, boxes: Tensor, certainty: Tensor) -> tuple[Tensor, Tensor]:
    """The highest peaks' boxes after a vote on each edge, and the scores of their best voters.

    `scores` is N×1×rows×columns; `boxes` and `certainty` are N×cells×4.
    """
    # Other cells are put last, not zeroed: runtimes break ties differently.
    peaks = torch.where(scores >= F.max_pool2d(scores, _PEAK_WINDOW, 1, _PEAK_WINDOW // 2), scores, scores / 1000)
    proposals = torch.sym_min(_LEAST_PROPOSALS + boxes.shape[1] // _CELLS_PER_PROPOSAL, _MOST_PROPOSALS)
    # A tiny picture has fewer cells than proposals.
    cells = F.pad(peaks.flatten(1), (0, _MOST_PROPOSALS)).topk(proposals, dim=1).indices
    voted = F.pad(boxes, (0, 0, 0, _MOST_PROPOSALS)).gather(1, cells[..., None].expand(-1, -1, 4))
    weights = certainty * scores.flatten(1)[..., None].clamp(min=1e-3) ** 4
    weighted = torch.cat([weights * boxes, weights], dim=2)
    candidates = boxes.mT.contiguous().mT[
        :, None
    ]  # Each edge is read on its own, which is faster from adjacent memory.
    for _ in range(_VOTING_ROUNDS):
        voters = (box_iou(voted[:, :, None], candidates) > _VOTING_IOU).to(boxes.dtype)
        with torch.autocast(boxes.device.type, enabled=False):  # Half precision cannot hold a pixel's position.
            total, count = (voters @ weighted).chunk(2, dim=2)
        voted = torch.where(count > 0, total / count.clamp(min=1e-30), voted)
    return voted, (voters * scores.flatten(2)).amax(dim=2)
