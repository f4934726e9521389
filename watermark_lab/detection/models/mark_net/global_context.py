"""Lets every cell see the whole picture: the same words are a mark on a product shot, and a heading on a page.

It is a small transformer on the coarsest features only, as in RT-DETR (Zhao et al., 2024).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.detection.models.mark_net.dense import by_cell
from watermark_lab.detection.network import cell_centres
from watermark_lab.nn.layers import zero_init

_LAYERS, _HEADS = 2, 4


class Context(NamedTuple):
    features: Tensor  # a map
    summary: Tensor  # N × channels
    kinds: Tensor  # a map of the logits that the picture is a product shot, and a graphic


class GlobalContext(nn.Module):
    def __init__(self, channels: int, backbone_channels: int) -> None:
        super().__init__()
        self.scene = nn.Conv2d(backbone_channels, channels, 1)
        self.position = nn.Sequential(nn.Linear(4, channels), nn.ReLU(), nn.Linear(channels, channels))
        self.layers = nn.Sequential(*(_EncoderLayer(channels) for _ in range(_LAYERS)), nn.LayerNorm(channels))
        self.onward = zero_init(nn.Linear(channels, channels))
        self.kinds = nn.Linear(channels, 2)

    def forward(self, features: Tensor, backbone: Tensor) -> Context:
        """`backbone` has twice the resolution of `features`."""
        rows, columns = features.shape[2:]
        x, y = cell_centres(features, 1).unbind(dim=1)
        place = torch.stack([x / columns, y / rows], dim=1) * 4 - 2
        tokens = by_cell(features + self.scene(F.avg_pool2d(backbone, 3, 2, 1)))
        tokens = self.layers(tokens + self.position(torch.cat([place, place.square() - 1], dim=1)))
        change, kinds = (head(tokens).mT.unflatten(2, (rows, columns)) for head in (self.onward, self.kinds))
        return Context(features + change, tokens.mean(dim=1), kinds.float())


class _EncoderLayer(nn.Module):
    """torch's own fixes the number of tokens when it is exported."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 3 * channels))
        self.merge = nn.Linear(channels, channels)
        self.mlp = nn.Sequential(
            nn.LayerNorm(channels), nn.Linear(channels, 3 * channels), nn.ReLU(), nn.Linear(3 * channels, channels)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.project(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.merge(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)
