"""A learning-rate schedule over a budget of steps, of time, or of whichever ends first."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Timer


class Schedule(Callback):
    """Interpolates between points `(share of the budget spent, share of lr)`.

    It keeps no state: the step and the timer are in every checkpoint, so a resumed run goes on where it was.
    """

    def __init__(self, lr: float, points: Sequence[Sequence[float]], timer: Timer) -> None:
        self.lr, self.timer = lr, timer
        self.spent, self.factors = np.transpose(points)

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, batch_idx: int) -> None:
        lr = self.lr * float(np.interp(self._share_spent(trainer), self.spent, self.factors))
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = lr

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        # Lightning validates a run that is stopped, but not one that merely reaches `max_steps`.
        trainer.should_stop |= trainer.global_step == trainer.max_steps

    def _share_spent(self, trainer: Trainer) -> float:
        share = trainer.global_step / trainer.max_steps if trainer.max_steps > 0 else 0.0
        if (remaining := self.timer.time_remaining()) is not None:
            elapsed = self.timer.time_elapsed()
            # Clocks differ between ranks, and their learning rates must not.
            share = max(share, trainer.strategy.broadcast(elapsed / (elapsed + remaining)))
        return share
