"""Muon (Jordan et al., 2024). torch's takes no convolutions, and timm's needs bfloat16, which many CPUs lack."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_LEAST_RANK = 24  # Thinner matrices are heads and stems, whose rows differ in meaning and scale.
_ADAM_RMS = 0.2  # of a typical AdamW step, so that one learning rate serves both


class Muon(torch.optim.AdamW):
    """Steps hidden weight matrices along their orthogonalised momentum, and everything else by AdamW."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and _is_hidden_matrix(weight):
                    self._step_matrix(weight, group["lr"], group["weight_decay"])
                    weight.grad = None  # AdamW then passes over it.
        super().step()
        return loss

    @torch.no_grad()
    def _step_matrix(self, weight: Tensor, lr: float, weight_decay: float) -> None:
        assert weight.grad is not None
        state = self.state[weight]
        if not state:  # AdamW's loader expects a step count.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
        last = ahead.movedim(1, -1)  # channels-last, so that flattening copies nothing
        matrix = orthogonalised(last.flatten(1).float())
        weight.mul_(1 - lr * weight_decay)
        weight.sub_(matrix.reshape(last.shape).movedim(-1, 1), alpha=lr * _ADAM_RMS * max(matrix.shape) ** 0.5)


def _is_hidden_matrix(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(len(weight), weight[0].numel()) >= _LEAST_RANK


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values moved to about 1. Iterating on the small Gram matrix takes a third of the work."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    gram, (first, second, third) = matrix @ matrix.T, _NEWTON_SCHULZ
    total = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = torch.addmm(first * identity + second * gram, gram, gram, alpha=third)
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrix
