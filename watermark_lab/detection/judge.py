"""A second stage that looks at a proposed box as a whole: is it a mark, and where exactly are its edges?

A cell's score mixes how sure it is of a mark with how well it can place the box, so a plain but tiny signature scores
no higher than a street sign. The judge answers the two questions apart, and knows where the box lies in its picture.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.detection.proposals import area, iou, shared_area
from watermark_lab.nn.layers import conv_block

_STOPS = (-0.35, -0.12, 0, 0.15, 0.5, 0.85, 1, 1.12, 1.35)  # where it looks, along each side of a box
_LEAST_SIDE = 12  # pixels, so that it also looks around a thin box
_PLACED, _POOLED, _HIDDEN = 24, 48, 192  # channels that it reads stop by stop, and as a mean over the box


class Verdict(NamedTuple):
    proposals: Tensor
    boxes: Tensor
    presence: Tensor  # the logit that there is a mark
    fit: Tensor  # the logit of the box's IoU with it


class Judge(nn.Module):
    stops: Tensor

    def __init__(self, features: int, hints: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.register_buffer("stops", torch.tensor(_STOPS) - 0.5, persistent=False)
        self.squeeze = conv_block(features, _PLACED + _POOLED, 1)
        self.layout = nn.Linear((_PLACED + hints) * len(_STOPS) ** 2, _HIDDEN)
        self.summary = nn.Linear(_POOLED + hints + 3, _HIDDEN)
        self.decide = nn.Sequential(
            nn.LayerNorm(_HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 6)
        )
        for parameter in self.decide[-1].parameters():  # It starts by agreeing with the cells.
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor, hints: Tensor, boxes: Tensor, scores: Tensor) -> list[Verdict]:
        """`features` and `hints` are maps at `stride`; `boxes` (N×K×4) and `scores` (N×K) are the proposals."""
        maps, prior = torch.cat([hints, self.squeeze(features).float()], dim=1), scores.logit(1e-3)
        first = self._verdict(maps, boxes, prior)
        return [first, self._verdict(maps, first.boxes.detach(), prior)]  # A moved box shows more of its mark.

    def _verdict(self, maps: Tensor, boxes: Tensor, prior: Tensor) -> Verdict:
        sides = (boxes[..., 2:] - boxes[..., :2]).clamp(min=_LEAST_SIDE)
        seen = self._sampled(maps, (boxes[..., :2] + boxes[..., 2:]) / 2, sides)
        placed, pooled = seen[:, :, :-_POOLED], seen[:, :, -_POOLED:]
        inside = torch.cat([placed[:, :, :-_PLACED], pooled], dim=2)[..., 2:-2, 2:-2].mean(dim=(3, 4))
        summary = torch.cat([inside, sides.log() - 4, prior[..., None]], dim=2)
        found = self.decide(self.layout(placed.flatten(2)) + self.summary(summary)).float()
        moved = boxes + 0.2 * found[..., 2:] * sides.repeat(1, 1, 2)
        return Verdict(boxes, moved, 3 * (found[..., 0] + prior) - 1, found[..., 1] + prior)

    def _sampled(self, maps: Tensor, middles: Tensor, sides: Tensor) -> Tensor:
        """N × K × channels × stops × stops."""
        offsets = torch.stack(torch.meshgrid(self.stops, self.stops, indexing="xy"), dim=2).flatten(0, 1)
        x, y = ((middles[:, :, None] + sides[:, :, None] * offsets) * (2 / self.stride)).unbind(dim=3)
        grid = torch.stack([x / maps.shape[3], y / maps.shape[2]], dim=3) - 1
        return F.grid_sample(maps, grid, align_corners=False).transpose(1, 2).unflatten(3, (len(_STOPS),) * 2)


def judge_losses(verdict: Verdict, true: list[Tensor], unclear: Tensor) -> dict[str, Tensor]:
    """A box that only grazes a mark, or whose middle is on `unclear` (N×H×W), is neither right nor wrong."""
    proposals = verdict.proposals
    owners, present, absent = map(torch.stack, zip(*map(_labels, proposals, true), strict=True))
    grid = (proposals[..., :2] + proposals[..., 2:]) / proposals.new_tensor(unclear.shape[:0:-1]) - 1
    clear = F.grid_sample(unclear[:, None], grid[:, None], "nearest", "border", align_corners=False)[:, 0, 0] == 0
    present, absent = present * clear, absent * clear
    overlap, marks = iou(verdict.boxes, owners), present.sum().clamp(min=1)
    surprise = F.binary_cross_entropy_with_logits(verdict.presence, (present > 0).float(), reduction="none")
    misfit = F.binary_cross_entropy_with_logits(verdict.fit, overlap.detach(), reduction="none")
    return {
        "presence": 0.4 * (surprise * (present + absent)).sum() / len(true),
        "refined_iou": (present * (1 - overlap)).sum() / marks,
        "fit": 0.5 * (present * misfit).sum() / marks,
    }


def _labels(proposals: Tensor, true: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each proposal's nearest true box, its share among those that found that mark, and whether it found none."""
    true = F.pad(true, (0, 0, 0, 1), value=-1e4)  # so that there always is a nearest
    overlap, nearest = iou(proposals[:, None], true).max(dim=1)
    within = shared_area(proposals[:, None], true).amax(dim=1) / area(proposals)
    found = (overlap > 0.25) | ((within > 0.6) & (overlap > 0.05))
    rivals = ((nearest[:, None] == nearest) & found).sum(dim=1)
    return true[nearest], found / rivals.clamp(min=1), (within < 0.15) & (overlap < 0.03)
