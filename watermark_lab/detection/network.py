"""What the detection task asks of a network."""

import itertools
from abc import ABC, abstractmethod
from typing import cast

import torch
from torch import Tensor, nn

# The maps of a training canvas: the marks' coverage, where a mark runs all over its picture, where no box is either
# right or wrong, `edge_nearness`, and whether the picture is a product shot, and a graphic.
COVERAGE, TILED, IGNORED, NEARNESS, KIND, MAPS = 0, 1, 2, slice(3, 5), slice(5, 7), 7
_EDGE_REACH = 96  # pixels
_WORKING_SIDE = 320


class DetectionNetwork(nn.Module, ABC):
    size_multiple = 32
    threshold: Tensor
    removal_threshold: Tensor

    def __init__(self, working_side: int = _WORKING_SIDE) -> None:
        """Larger pictures are shrunk to `working_side`, in training as in use."""
        super().__init__()
        self.working_side = working_side
        # The score from which a picture counts as marked. Validation sets it, and the weights carry it.
        self.register_buffer("threshold", torch.tensor(0.5))
        # A higher one for `remove`, whose mistakes cost more. Only a calibrated network has its own.
        self.register_buffer("removal_threshold", torch.tensor(0.0), persistent=False)

    @abstractmethod
    def forward(self, image: Tensor) -> dict[str, Tensor]:
        """Candidates before suppression: `boxes` (N×A×4, xyxy) and `scores` (N×A)."""

    @abstractmethod
    def losses(self, image: Tensor, boxes: list[Tensor], maps: Tensor) -> dict[str, Tensor]:
        """`maps` is N×MAPS×H×W."""


def with_defaults(network: nn.Module) -> DetectionNetwork:
    """Gives any module with such a `forward` the attributes that it lacks. Without `losses`, see `set_loss.py`."""
    for name, default in (("size_multiple", DetectionNetwork.size_multiple), ("working_side", _WORKING_SIDE)):
        if not hasattr(network, name):
            setattr(network, name, default)
    if not hasattr(network, "threshold"):
        network.register_buffer("threshold", torch.tensor(0.5))
    if not hasattr(network, "removal_threshold"):
        network.register_buffer("removal_threshold", torch.tensor(0.0), persistent=False)
    return cast(DetectionNetwork, network)


def freeze_stem(backbone: nn.Module) -> None:
    """Fixes the first convolution and its norm. Their filters are generic, and their gradients cost the most."""
    for parameter in itertools.islice(backbone.parameters(), 3):
        parameter.requires_grad_(False)


def edge_nearness(height: int, width: int, device: torch.device | None = None) -> Tensor:
    """2×H×W, from 1 at a picture's top or bottom, and at its sides, to 0 further in. Signatures keep to the edges."""
    down, across = (torch.arange(side, device=device) for side in (height, width))
    down, across = ((1 - ramp.minimum(ramp.flip(0)) / _EDGE_REACH).clamp(min=0) for ramp in (down, across))
    return torch.stack(torch.meshgrid(down, across, indexing="ij"))


def cell_centres(features: Tensor, stride: int) -> Tensor:
    """The (x, y) of each cell of a feature map, in pixels, row by row."""
    rows, columns = (torch.arange(side, device=features.device) for side in features.shape[-2:])
    return (torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).reshape(-1, 2) + 0.5) * stride
