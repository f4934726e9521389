"""The package's own Lightning callbacks, which `callbacks:` in `conf/config.yaml` gives every job."""

import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import TensorBoardLogger, WandbLogger

from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.images import write_pixels
from watermark_lab.removal.saved import write_scores
from watermark_lab.suite.figures import example_sheet, save_curve
from watermark_lab.suite.job_folder import EXAMPLES_FOLDER, FIGURES_FOLDER
from watermark_lab.training.module import TaskModule

_COMPARED_EXAMPLES = 4  # kept singly, for a report to set beside those of other jobs
_WARM_UP_STEPS = 3


class Figures(Callback):
    """Saves the example pictures and curves of each evaluation, and sends them to the loggers that show pictures."""

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero and not trainer.sanity_checking:
            self._record(trainer, module, "val")

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            self._record(trainer, module, "test")

    def _record(self, trainer: Trainer, module: LightningModule, split: str) -> None:
        assert isinstance(module, TaskModule)
        evaluation, folder = module.evaluation, Path(trainer.default_root_dir) / FIGURES_FOLDER
        curves = {name: pd.DataFrame(columns) for name, columns in evaluation.curves.items() if split == "test"}
        sheet = example_sheet({evaluation.caption: evaluation.examples})
        write_pixels(np.asarray(sheet), folder / f"{split}_examples.png")
        if split == "test":
            if evaluation.by_picture is not None:
                write_scores(Path(trainer.default_root_dir), evaluation.by_picture)
            for number, pixels in enumerate(evaluation.examples[:_COMPARED_EXAMPLES]):
                write_pixels(pixels, folder / EXAMPLES_FOLDER / f"{number}.png")
        for name, curve in curves.items():
            write_text(folder / f"{name}.csv", curve.to_csv(index=False))
            save_curve(folder / f"{name}.png", {"": curve})
        for logger in trainer.loggers:
            if isinstance(logger, TensorBoardLogger):
                logger.experiment.add_image(f"{split}/examples", np.array(sheet), trainer.global_step, None, "HWC")
            elif isinstance(logger, WandbLogger):
                import wandb

                media: dict[str, Any] = {"examples": wandb.Image(sheet, caption=evaluation.caption)}
                for name, curve in curves.items():
                    x, y = curve.columns
                    media[name] = wandb.plot.line(wandb.Table(dataframe=curve), x, y, title=name)
                logger.log_metrics({f"{split}/{name}": item for name, item in media.items()}, trainer.global_step)


class FiniteLoss(Callback):
    """Fails a job that has diverged, on all ranks together and before a checkpoint is saved."""

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        self._check(trainer, "loss is", outputs["loss"])

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._check(trainer, "weights are", torch.nn.utils.get_total_norm(module.parameters(), torch.inf))

    def _check(self, trainer: Trainer, what: str, value: torch.Tensor) -> None:
        if not trainer.strategy.reduce_boolean_decision(bool(value.isfinite())):
            raise InputError(f"the {what} not finite at step {trainer.global_step}; try a lower optim.lr")


class Throughput(Callback):
    """How fast a job trains and tests, and how long it waits for data."""

    def __init__(self) -> None:
        self.steps = self.timed_steps = 0
        self.working = self.waiting = 0.0
        self.test_seconds: list[float] = []
        self._mark = time.perf_counter()

    def state_dict(self) -> dict[str, Any]:
        return {"timed_steps": self.timed_steps, "working": self.working, "waiting": self.waiting}

    def on_load_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if trainer.state.fn == "fit":
            vars(self).update(checkpoint.get("callbacks", {}).get(self.state_key, {}))

    def on_train_batch_start(self, *_: Any, **__: Any) -> None:
        self.waiting += self._lap()

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.working += self._lap()
        self.timed_steps += self.steps >= _WARM_UP_STEPS
        self.steps += 1

    def on_validation_end(self, *_: Any, **__: Any) -> None:
        self._lap()

    def on_test_batch_start(self, *_: Any, **__: Any) -> None:
        self._mark = time.perf_counter()

    def on_test_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int, loader: int = 0
    ) -> None:
        self.test_seconds.append((time.perf_counter() - self._mark) / len(batch))

    def test_metrics(self) -> dict[str, float]:
        """From the median, since the first pictures also warm the network up and are drawn."""
        return {"speed/pictures_per_second": 1 / statistics.median(self.test_seconds)} if self.test_seconds else {}

    def training_metrics(self, samples_per_batch: int) -> dict[str, float]:
        if not self.timed_steps:
            return {}
        samples, seconds = self.timed_steps * samples_per_batch, self.working + self.waiting
        return {"train/samples_per_second": samples / seconds, "train/data_wait_share": self.waiting / seconds}

    def _lap(self) -> float:
        last, self._mark = self._mark, time.perf_counter()
        return self._mark - last if self.steps >= _WARM_UP_STEPS else 0.0
