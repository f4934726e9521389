"""Learning-rate schedules that stretch over a budget of steps, of time, or of whichever ends first."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Timer
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from watermark_lab.errors import InputError

WARMUP_STABLE_DECAY = ((0, 0.02), (0.05, 1), (0.5, 1), (1, 0.01))


class BudgetLR(LRScheduler, ABC):
    """A scheduler that is told how much of the budget is spent, since a time limit gives no number of steps.

    It stores nothing: the step and the timer are in every checkpoint, so a resumed run goes on where it was.
    """

    spent = 0.0

    @abstractmethod
    def factor(self, spent: float) -> float:
        """The share of the learning rate, once that share of the budget is spent."""

    def get_lr(self) -> list[Any]:
        return [lr * self.factor(self.spent) for lr in self.base_lrs]

    def follow(self, trainer: Trainer) -> None:
        self.spent = budget_spent(trainer)
        for group, lr in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = lr

    def get_last_lr(self) -> list[Any]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        pass


class PiecewiseLinearLR(BudgetLR):
    """Straight lines between points `(share of the budget spent, share of the learning rate)`."""

    def __init__(self, optimizer: Optimizer, points: Sequence[Sequence[float]] = WARMUP_STABLE_DECAY) -> None:
        self.shares, self.factors = np.transpose(points)
        if (np.diff(self.shares) < 0).any() or self.factors.min() < 0:
            raise InputError(f"a schedule's points must be in order, with no negative rate, not {points}")
        super().__init__(optimizer)

    def factor(self, spent: float) -> float:
        return float(np.interp(spent, self.shares, self.factors))


class CosineLR(BudgetLR):
    """A linear warm-up over a share of the budget, then half a cosine down to `final` (Loshchilov and Hutter, 2017)."""

    def __init__(self, optimizer: Optimizer, warmup: float = 0.05, final: float = 0.01) -> None:
        if not (0 <= warmup < 1 and 0 <= final <= 1):
            raise InputError("the cosine schedule's warmup and final must be shares from 0 to 1")
        self.warmup, self.final = warmup, final
        super().__init__(optimizer)

    def factor(self, spent: float) -> float:
        if spent < self.warmup:
            height = spent / self.warmup
        else:
            height = (1 + math.cos(math.pi * min(1, (spent - self.warmup) / (1 - self.warmup)))) / 2
        return self.final + (1 - self.final) * height


def budget_spent(trainer: Trainer) -> float:
    share = trainer.global_step / max(trainer.estimated_stepping_batches, 1) if has_step_limit(trainer) else 0.0
    for timer in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(timer, Timer) and (remaining := timer.time_remaining()) is not None:
            elapsed = timer.time_elapsed()
            # Clocks differ between ranks, and their learning rates must not.
            share = max(share, trainer.strategy.broadcast(elapsed / max(elapsed + remaining, 1e-9)))
    return share


def has_step_limit(trainer: Trainer) -> bool:
    return trainer.max_steps != -1 or trainer.max_epochs != -1


def is_last_step(trainer: Trainer) -> bool:
    return has_step_limit(trainer) and trainer.global_step >= trainer.estimated_stepping_batches
