"""How fast a job trains and tests, and how long it waits for data."""

import statistics
import time
from typing import Any

from pytorch_lightning import Callback, Trainer

_WARM_UP_STEPS = 3


class Throughput(Callback):
    def __init__(self, batch_size: int) -> None:
        self.batch_size = batch_size
        self.steps = 0
        self.working = self.waiting = 0.0
        self.test_seconds: list[float] = []
        self._mark = time.perf_counter()

    def on_train_batch_start(self, *_: Any, **__: Any) -> None:
        self.waiting += self._lap()

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.working += self._lap()
        self.steps += 1

    def on_validation_end(self, *_: Any, **__: Any) -> None:
        self._lap()

    def on_test_batch_start(self, *_: Any, **__: Any) -> None:
        self._mark = time.perf_counter()

    def on_test_batch_end(self, *_: Any, **__: Any) -> None:
        self.test_seconds.append(time.perf_counter() - self._mark)

    def test_metrics(self) -> dict[str, float]:
        """From the median, since the first pictures also warm the network up and are drawn."""
        return {"speed/pictures_per_second": 1 / statistics.median(self.test_seconds)}

    def training_metrics(self, trainer: Trainer) -> dict[str, float]:
        if self.steps <= _WARM_UP_STEPS:
            return {}
        samples, seconds = (
            (self.steps - _WARM_UP_STEPS) * self.batch_size * trainer.world_size,
            self.working + self.waiting,
        )
        return {"train/samples_per_second": samples / seconds, "train/data_wait_share": self.waiting / seconds}

    def _lap(self) -> float:
        last, self._mark = self._mark, time.perf_counter()
        return self._mark - last if self.steps >= _WARM_UP_STEPS else 0.0
