"""Where a job's curves and pictures go: its folder, and W&B."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from watermark_lab.files import write_text
from watermark_lab.suite.checks import Config
from watermark_lab.suite.figures import save_curve, save_examples
from watermark_lab.training.module import TaskModule


@contextmanager
def loggers(config: Config, folder: Path) -> Iterator[list[Logger]]:
    history = CSVLogger(folder, name="history")
    if config["logger"]["name"] != "wandb":
        yield [history]
        return
    import wandb

    os.environ.setdefault("WANDB_SILENT", "true")
    # Not `offline=True`, which would overwrite the user's own WANDB_MODE.
    mode = wandb.setup().settings.mode
    if mode == "online" and not _logged_in():
        mode = "offline"
    job, options = config["job"], config["logger"]
    tracker = WandbLogger(
        name=job["name"],
        group=job["group"],
        project=options["project"],
        entity=options["entity"],
        config=config,
        save_dir=folder,
        mode=mode,
        id=_run_id(folder),
        resume="allow" if mode == "online" else None,
    )
    failed = True
    try:
        yield [history, tracker]
        failed = False
    finally:
        if wandb.run is not None:
            run_folder = Path(wandb.run.dir).parent
            wandb.finish(exit_code=int(failed))
            if mode == "offline":
                print(f"W&B ran offline. To upload: wandb login && wandb sync {run_folder}", file=sys.stderr)


def _logged_in() -> bool:
    import wandb

    return wandb.login(prompt=False, verify=False)


@rank_zero_only
def _run_id(folder: Path) -> str:
    """The same for a resumed job, so that it continues its run."""
    path = folder / "wandb/id.txt"
    if not path.exists():
        write_text(path, secrets.token_hex(6))
    return path.read_text()


class Figures(Callback):
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "figures"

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
        save_examples(sheet, evaluation.examples, evaluation.caption)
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
