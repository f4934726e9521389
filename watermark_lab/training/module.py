"""The training and evaluation steps that all tasks share."""

from abc import ABC, abstractmethod
from collections import ChainMap
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, distributed

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import build_network
from watermark_lab.training.muon import Muon

EXAMPLES = 8
CHECKPOINT_VERSION = 1
_OPTIMISERS = {"adamw": torch.optim.AdamW, "muon": Muon}


@dataclass
class Evaluation:
    """What one pass over a split found. Each curve is two named columns, x first."""

    metrics: dict[str, float]
    curves: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    caption: str = ""  # of the examples
    examples: list[np.ndarray] = field(default_factory=list)


class TaskModule(LightningModule, ABC):
    """Arguments are primitives only, so that a checkpoint loads without running code."""

    task: ClassVar[str]
    evaluation: Evaluation

    def __init__(self, model: dict[str, Any], optim: dict[str, Any]) -> None:
        super().__init__()
        self.spec, self.optim = model, optim
        self.network = build_network(self.task, model)
        self._measured: dict[int, tuple[Any, np.ndarray | None]] = {}

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """The named, already weighted terms of the loss."""

    @abstractmethod
    def measure(self, sample: Any, draw: bool) -> tuple[Any, np.ndarray | None]:
        """A small picklable record of one evaluation sample and, if `draw`, a uint8 RGB picture of it."""

    @abstractmethod
    def summarise(self, records: list[Any]) -> Evaluation:
        """Metrics and curves from the records of a whole split, in index order."""

    def configure_optimizers(self) -> torch.optim.Optimizer:
        method = _OPTIMISERS[_method(self.optim)]
        options = {key: self.optim[key] for key in ("lr", "betas", "weight_decay")}
        # Under loss scaling, a fused optimiser would leave the gradients scaled when they are clipped.
        return method(self.network.parameters(), **options, fused=self.trainer.precision != "16-mixed")

    def configure_gradient_clipping(
        self, optimizer: torch.optim.Optimizer, gradient_clip_val: float | None = None, *_: Any, **__: Any
    ) -> None:
        if gradient_clip_val:  # Lightning's own refuses a fused optimiser, even without loss scaling.
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), gradient_clip_val, foreach=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["watermark_lab"] = {"version": CHECKPOINT_VERSION, "task": self.task}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Only the network is restored. The rest is frozen and belongs to the loss, which may have been changed."""
        stored = _method(checkpoint["hyper_parameters"]["optim"])
        if stored != _method(self.optim) and self._trainer and self.trainer.state.fn == "fit":
            raise InputError(f"the checkpoint holds another optimiser; to go on from it, add optim.method={stored}")
        trained = {name: value for name, value in checkpoint["state_dict"].items() if name.startswith("network.")}
        checkpoint["state_dict"] = self.state_dict() | trained

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        terms = self.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        # Logging takes milliseconds, so it is left out of the steps that no logger would record.
        if (self.global_step + 1) % cast(Any, self.trainer).log_every_n_steps == 0:
            self.log("train/loss", loss, prog_bar=True, batch_size=1)
            shares = {f"{name}_share": term / loss for name, term in terms.items()}
            logged = {**terms, **shares, "lr": self.trainer.optimizers[0].param_groups[0]["lr"]}
            self.log_dict({f"train/{name}": value for name, value in logged.items()}, batch_size=1)
        return loss

    def validation_step(self, batch: tuple[int, Any], batch_idx: int) -> None:
        index, sample = batch
        if sample is not None:
            self._measured[index] = self.measure(sample, draw=index < EXAMPLES)

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._finish("val")

    def on_test_epoch_end(self) -> None:
        self._finish("test")

    def _finish(self, split: str) -> None:
        by_rank = [self._measured] * self.trainer.world_size
        if self.trainer.world_size > 1:
            distributed.all_gather_object(by_rank, self._measured)
        self._measured = {}
        measured = [result for _, result in sorted(ChainMap(*by_rank).items())]
        if not measured:
            raise InputError(f"none of the {split} samples could be read")
        self.evaluation = self.summarise([record for record, _ in measured])
        self.evaluation.examples = [picture for _, picture in measured if picture is not None]
        self.log_dict({f"{split}/{name}": float(value) for name, value in self.evaluation.metrics.items()})


def _method(optim: dict[str, Any]) -> str:
    """Checkpoints that name no method used AdamW."""
    return optim.get("method") or "adamw"
