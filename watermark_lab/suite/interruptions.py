"""The worker's side of an interruption: it saves at a step from which it can go on exactly, and then stops."""

import os
import re
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.utilities import rank_zero_only

from watermark_lab.suite.allocation import is_first_rank
from watermark_lab.suite.job_folder import BEST_CHECKPOINT, LAST_CHECKPOINT
from watermark_lab.suite.launch import INTERRUPTED, PARENT_VARIABLE
from watermark_lab.training.checkpoints import DamagedCheckpointError, read_checkpoint
from watermark_lab.training.schedule import is_last_step

_LOST_PROCESS = re.compile(r"Connection (closed|reset)|Broken pipe|remote process exited|DataLoader worker \(pid")


class LastCheckpoint(Checkpoint):
    """Saves `last.ckpt` every so many seconds, after each validation, and when any rank gets SIGTERM.

    Never between a step and its validation, which Lightning would skip on resuming.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.may_extend = False  # whether a training that had ended goes on, under a new budget
        self._step = self._saved_step = 0
        self._saved_at = time.monotonic()
        self._must_stop = self._had_ended = False

    def state_dict(self) -> dict[str, Any]:
        return {"ended": self._had_ended}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._had_ended = state_dict["ended"]

    def on_load_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self._step = self._saved_step = checkpoint["global_step"]

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop |= self._had_ended and not self.may_extend  # Early stopping forgets that it has stopped.

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._saved_at = time.monotonic()
        # In place of Lightning's handler, which saves nothing and calls the other ranks in the middle of a step.
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_must_stop", True))

    def on_test_start(self, trainer: Trainer, module: LightningModule) -> None:
        signal.signal(signal.SIGTERM, stop)

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        has_stepped, self._step = trainer.global_step > self._step, trainer.global_step
        if has_stepped and not _validates_next(trainer):
            is_due = self._must_stop or time.monotonic() - self._saved_at >= self.seconds
            if trainer.strategy.reduce_boolean_decision(is_due, all=False):
                self._save(trainer)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        # Gradients that are still accumulating are in no checkpoint.
        is_whole_step = (trainer.fit_loop.total_batch_idx + 1) % trainer.accumulate_grad_batches == 0
        if trainer.state.fn == "fit" and not trainer.sanity_checking and is_whole_step:
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        must_stop = trainer.strategy.reduce_boolean_decision(self._must_stop, all=False)
        if trainer.global_step != self._saved_step:
            self._had_ended = trainer.should_stop
            trainer.save_checkpoint(Path(trainer.default_root_dir) / LAST_CHECKPOINT, weights_only=False)
        self._saved_step, self._saved_at = trainer.global_step, time.monotonic()
        if must_stop:
            rank_zero_only(print)(f"Saved step {trainer.global_step}", file=sys.stderr)
            stop()


def _validates_next(trainer: Trainer) -> bool:
    is_turn = (trainer.fit_loop.total_batch_idx + 1) % (trainer.val_check_batch or 1) == 0
    return trainer.enable_validation and (is_turn or trainer.should_stop or is_last_step(trainer))


class SeedEachBatch(Callback):
    """Dropout and sampled proposals then depend on the step alone, and not on where the job was resumed."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, batch_idx: int) -> None:
        place = [trainer.global_rank, trainer.global_step, batch_idx % trainer.accumulate_grad_batches]
        seed = int(np.random.SeedSequence([self.seed, *place]).generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if module.device.type != "cpu":
            torch.get_device_module(module.device).manual_seed(seed)


def checkpoint_to_resume(task: str, folder: Path) -> Path | None:
    """The last one, or if that is damaged the best one. None if the job must start from its beginning."""
    if (folder / LAST_CHECKPOINT).exists():
        for path in (folder / LAST_CHECKPOINT, folder / BEST_CHECKPOINT):
            try:
                read_checkpoint(task, path)
                return path
            except DamagedCheckpointError:
                rank_zero_only(print)(f"{path} is damaged or missing, so the job goes further back", file=sys.stderr)
    return None


def stop(*_: object) -> NoReturn:
    """Lightning would kill the first rank, before it has closed its logs, if another left with an error."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(INTERRUPTED if is_first_rank() else 0)


def is_lost_process(error: Exception) -> bool:
    """Whether the error only says that another rank or a loader worker has gone."""
    return isinstance(error, RuntimeError) and bool(_LOST_PROCESS.search(str(error)))


def end_with_parent() -> None:
    """A worker that outlived a killed launcher would train on in a folder that nobody holds."""
    parent = int(os.environ.get(PARENT_VARIABLE, os.getppid()))
    os.environ[PARENT_VARIABLE] = str(os.getpid())  # for the ranks that Lightning starts

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(INTERRUPTED)

    if os.name == "posix":  # Only there does an orphan get another parent.
        threading.Thread(target=watch, daemon=True).start()
