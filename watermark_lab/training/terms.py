"""A user's loss term or metric: any function or module that compares a prediction with its target."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Comparison = Callable[..., Tensor | float]


class Term(nn.Module):
    """`weight * compare(prediction, target)`, averaged to one number.

    `compare` also gets those keyword arguments of the call that it has a parameter for.
    """

    def __init__(self, compare: Comparison, weight: float = 1.0) -> None:
        super().__init__()
        self.compare, self.weight = compare, weight
        self.parameter_names = set(inspect.signature(getattr(compare, "forward", compare)).parameters)

    def forward(self, prediction: Tensor, target: Tensor, **context: Any) -> Tensor:
        wanted = {name: value for name, value in context.items() if name in self.parameter_names}
        value = self.compare(prediction.contiguous(), target.contiguous(), **wanted)
        return self.weight * torch.as_tensor(value).float().mean()
