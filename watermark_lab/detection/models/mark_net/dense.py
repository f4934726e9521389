"""What the first stage predicts for each cell, and how that is decoded into boxes."""

from typing import NamedTuple

import torch
from torch import Tensor

from watermark_lab.detection.models.mark_net.voting import vote
from watermark_lab.detection.network import cell_centres

STRIDE = 8
# The head's channels, each with the bias that it starts from.
CHANNELS = {"score": [-4.0], "distances": [3.3] * 4, "spreads": [2.5] * 4, "tiled": [-2.0], "strokes": [-3.0] * 4}
_MOST_LOG_DISTANCE = 7


class DenseOutput(NamedTuple):
    """Maps at `STRIDE`, as in FCOS (Tian et al., 2019)."""

    score: Tensor  # the logit of a mark's presence times its box's quality
    distances: Tensor  # the logarithm of the distance to each of the box's edges
    spreads: Tensor  # the logarithm of each distance's expected error
    tiled: Tensor  # the logit of a mark that runs all over the picture
    strokes: Tensor  # the logits of the mark's coverage, 2×2 to a cell

    @classmethod
    def split(cls, maps: Tensor) -> "DenseOutput":
        return cls(*maps.float().split([len(biases) for biases in CHANNELS.values()], dim=1))

    def boxes(self) -> Tensor:
        """N × cells × 4. A cell's centre may lie up to half a cell outside a thin mark."""
        centres = cell_centres(self.score, STRIDE)
        distances = by_cell(self.distances).clamp(max=_MOST_LOG_DISTANCE).exp() - STRIDE
        return torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], dim=2)

    @torch.no_grad()
    def proposals(self) -> tuple[Tensor, Tensor]:
        return vote(self.score.sigmoid(), self.boxes(), (-2 * by_cell(self.spreads)).exp())

    @torch.no_grad()
    def hints(self, nearness: Tensor) -> Tensor:
        """The four maps that the RoI head reads beside the features."""
        strokes = self.strokes.sigmoid().mean(dim=1, keepdim=True)
        return 2 * torch.cat([self.score.sigmoid(), strokes, nearness[..., ::STRIDE, ::STRIDE]], dim=1)


def by_cell(maps: Tensor) -> Tensor:
    return maps.flatten(2).transpose(1, 2)
