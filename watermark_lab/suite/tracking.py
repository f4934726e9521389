"""Where a job's curves and pictures go: its folder, and W&B."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from watermark_lab.files import write_text
from watermark_lab.images import write_pixels
from watermark_lab.suite.checks import Config
from watermark_lab.suite.figures import save_curve, save_examples
from watermark_lab.suite.jobs import EXAMPLES_FOLDER, FIGURES_FOLDER
from watermark_lab.suite.wandb_runs import run_id, wandb_settings
from watermark_lab.training.module import TaskModule

_COMPARED_EXAMPLES = 4  # kept singly, for a report to set beside those of other jobs


@contextmanager
def loggers(config: Config, folder: Path) -> Iterator[list[Logger]]:
    history = CSVLogger(folder, name="history")
    if config["logger"]["name"] != "wandb":
        yield [history]
        return
    with wandb_settings(config) as settings:
        name, own_id = config["job"]["name"], rank_zero_only(run_id)(folder)
        yield [history, WandbLogger(name=name, id=own_id, config=config, save_dir=folder, **settings)]


class Figures(Callback):
    def __init__(self, folder: Path) -> None:
        self.folder = folder / FIGURES_FOLDER

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._record(trainer, module, "val")

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._record(trainer, module, "test")

    @rank_zero_only
    def _record(self, trainer: Trainer, module: LightningModule, split: str) -> None:
        assert isinstance(module, TaskModule)
        evaluation = module.evaluation
        curves = {name: pd.DataFrame(columns) for name, columns in evaluation.curves.items() if split == "test"}
        sheet = self.folder / f"{split}_examples.png"
        save_examples(sheet, {evaluation.caption: evaluation.examples})
        if split == "test":
            for number, pixels in enumerate(evaluation.examples[:_COMPARED_EXAMPLES]):
                write_pixels(pixels, self.folder / EXAMPLES_FOLDER / f"{number}.png")
        for name, curve in curves.items():
            write_text(self.folder / f"{name}.csv", curve.to_csv(index=False))
            save_curve(self.folder / f"{name}.png", {"": curve})
        for logger in trainer.loggers:
            if isinstance(logger, WandbLogger):
                import wandb

                media: dict[str, Any] = {"examples": wandb.Image(str(sheet), caption=evaluation.caption)}
                for name, curve in curves.items():
                    x, y = curve.columns
                    media[name] = wandb.plot.line(wandb.Table(dataframe=curve), x, y, title=name)
                logger.log_metrics({f"{split}/{name}": item for name, item in media.items()}, trainer.global_step)
