"""A second stage that looks at a proposed box as a whole: is it a mark, and where exactly are its edges?

A cell's score mixes how sure it is of a mark with how well it can place the box, so a plain but tiny signature scores
no higher than a street sign. This head answers the two questions apart, and knows where the box lies in its picture.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.detection.models.mark_net.global_context import Context
from watermark_lab.nn.layers import conv_block, zero_init

_GRID = (-0.35, -0.12, 0, 0.15, 0.5, 0.85, 1, 1.12, 1.35)  # where it looks, along each side of a box
_LEAST_SIDE = 12  # pixels, so that it also looks around a thin box
_PLACED, _POOLED, _HIDDEN = 24, 48, 192  # channels that it reads point by point, and as a mean over the box


class RoIOutput(NamedTuple):
    proposals: Tensor
    boxes: Tensor
    objectness: Tensor  # the logit that there is a mark
    iou_logits: Tensor  # the logit of the box's IoU with it


class RoIHead(nn.Module):
    grid: Tensor

    def __init__(self, features: int, hints: int, stride: int, context: int) -> None:
        """`context` is the width of the picture's summary, or 0 without one."""
        super().__init__()
        self.stride = stride
        self.register_buffer("grid", torch.tensor(_GRID) - 0.5, persistent=False)
        self.squeeze = conv_block(features, _PLACED + _POOLED, 1)
        self.layout = nn.Linear((_PLACED + hints) * len(_GRID) ** 2, _HIDDEN)
        self.summary = nn.Linear(_POOLED + hints + 3, _HIDDEN)
        self.decide = nn.Sequential(
            nn.LayerNorm(_HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 6)
        )
        zero_init(self.decide[-1])  # It starts by agreeing with the cells.
        self.picture = zero_init(nn.Linear(context, _HIDDEN)) if context else None

    def forward(
        self, features: Tensor, hints: Tensor, boxes: Tensor, scores: Tensor, context: Context | None
    ) -> list[RoIOutput]:
        """`features` and `hints` are maps at `stride`; `boxes` (N×K×4) and `scores` (N×K) are the proposals."""
        maps, prior = torch.cat([hints, self.squeeze(features).float()], dim=1), scores.logit(1e-3)
        picture = self.picture(context.summary)[:, None] if self.picture and context else 0
        first = self._refine(maps, boxes, prior, picture)
        # As in Cascade R-CNN (Cai and Vasconcelos, 2018): a moved box shows more of its mark.
        return [first, self._refine(maps, first.boxes.detach(), prior, picture)]

    def _refine(self, maps: Tensor, boxes: Tensor, prior: Tensor, picture: Tensor | int) -> RoIOutput:
        sides = (boxes[..., 2:] - boxes[..., :2]).clamp(min=_LEAST_SIDE)
        seen = self._sampled(maps, (boxes[..., :2] + boxes[..., 2:]) / 2, sides)
        placed, pooled = seen[:, :, :-_POOLED], seen[:, :, -_POOLED:]
        inside = torch.cat([placed[:, :, :-_PLACED], pooled], dim=2)[..., 2:-2, 2:-2].mean(dim=(3, 4))
        summary = torch.cat([inside, sides.log() - 4, prior[..., None]], dim=2)
        found = self.decide(self.layout(placed.flatten(2)) + self.summary(summary) + picture).float()
        moved = boxes + 0.2 * found[..., 2:] * sides.repeat(1, 1, 2)
        return RoIOutput(boxes, moved, 3 * (found[..., 0] + prior) - 1, found[..., 1] + prior)

    def _sampled(self, maps: Tensor, middles: Tensor, sides: Tensor) -> Tensor:
        """N × K × channels × points × points."""
        offsets = torch.stack(torch.meshgrid(self.grid, self.grid, indexing="xy"), dim=2).flatten(0, 1)
        x, y = ((middles[:, :, None] + sides[:, :, None] * offsets) * (2 / self.stride)).unbind(dim=3)
        grid = torch.stack([x / maps.shape[3], y / maps.shape[2]], dim=3) - 1
        return F.grid_sample(maps, grid, align_corners=False).transpose(1, 2).unflatten(3, (len(_GRID),) * 2)
