"""The LightningModule that each task's own builds on: optimisation, checkpoints, and exact evaluation under DDP."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, distributed, nn
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from watermark_lab.errors import InputError
from watermark_lab.nn.devices import computing_in
from watermark_lab.nn.user_models import with_contiguous_inputs
from watermark_lab.nn.weights import Spec, build_network
from watermark_lab.training import checkpoints
from watermark_lab.training.datamodule import IndexedSample
from watermark_lab.training.schedule import BudgetLR, PiecewiseLinearLR, is_last_step
from watermark_lab.training.terms import Comparison, Term

EXAMPLES = 8  # evaluation samples that are drawn
_DTYPES = {"bf16": torch.bfloat16, "16": torch.float16}
DEFAULT_OPTIMIZER = partial(AdamW, lr=1e-3, betas=(0.9, 0.99), weight_decay=0.0)


@dataclass
class SampleResult:
    """What a task finds on one evaluation sample."""

    record: Any  # small and picklable, for `aggregate`
    compared: tuple[Tensor, Tensor]  # prediction and target, for the user's metrics
    picture: np.ndarray | None = None  # uint8 RGB


@dataclass
class Evaluation:
    """What one pass over a split found. Each curve is two named columns, x first."""

    metrics: dict[str, float]
    curves: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    caption: str = ""  # of the examples
    examples: list[np.ndarray] = field(default_factory=list)
    by_picture: pd.DataFrame | None = None  # the scores that `metrics` averages


class TaskModule(LightningModule, ABC):
    """Works in any `Trainer`.

    Args:
        model: A network, or the spec to build one from. Checkpoints store a spec, so they can rebuild its network.
        optimizer: Makes the optimiser from the parameters.
        scheduler: Makes the scheduler from the optimiser. It is stepped after every optimiser step.
        metrics: More metrics by name, each a function of one sample's prediction and target. Their means are logged.
        monitor: The metric that a `ReduceLROnPlateau` follows.
    """

    task: ClassVar[str]
    spec: Spec | None
    evaluation: Evaluation  # of the last validation or test

    def __init__(
        self,
        model: Spec | nn.Module,
        optimizer: Callable[[Iterable[nn.Parameter]], Optimizer] = DEFAULT_OPTIMIZER,
        scheduler: Callable[[Optimizer], LRScheduler] | None = PiecewiseLinearLR,
        metrics: Mapping[str, Comparison] | None = None,
        monitor: str | None = None,
    ) -> None:
        super().__init__()
        if isinstance(model, nn.Module):
            self.spec, self.network = None, with_contiguous_inputs(model)
        else:
            self.spec, self.network = dict(model), build_network(self.task, model)
        self.make_optimizer, self.make_scheduler, self.monitor = optimizer, scheduler, monitor
        self.user_metrics = nn.ModuleDict({name: Term(metric) for name, metric in (metrics or {}).items()})
        self.user_metrics.requires_grad_(False)
        self._results: dict[int, tuple[Any, dict[str, float], np.ndarray | None]] = {}
        self._stored_optimizer: str | None = None

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """The named, already weighted terms of the loss."""

    @abstractmethod
    def evaluate_sample(self, sample: Any, draw: bool) -> SampleResult: ...

    def evaluate_batch(self, samples: list[Any], draw: list[bool]) -> list[SampleResult]:
        """A task whose network can take several of its samples at once overrides this."""
        return [self.evaluate_sample(*case) for case in zip(samples, draw, strict=True)]

    @abstractmethod
    def aggregate(self, records: list[Any]) -> Evaluation:
        """Metrics and curves from the records of a whole split, in index order."""

    @abstractmethod
    def predict_sample(self, sample: Any) -> Any:
        """The task's `predict`, on an evaluation sample."""

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Lightning leaves a network in training mode, in which a prediction would change its batch norms."""
        modes = {layer: layer.training for layer in self.network.modules()}
        self.network.eval()
        try:
            yield
        finally:
            for layer, training in modes.items():
                layer.training = training

    def data_options(self) -> dict[str, Any]:
        """The arguments of the task's data module that follow from the network."""
        return {}

    def configure_optimizers(self) -> OptimizerLRScheduler:
        of_loss = [p for name, p in self.named_parameters() if p.requires_grad and not name.startswith("network.")]
        make = partial(self.make_optimizer)
        if isinstance(make.func, type) and issubclass(make.func, AdamW) and not {"fused", "foreach"} & {*make.keywords}:
            # Under loss scaling, a fused optimiser would leave the gradients scaled when they are clipped.
            make = partial(make, fused=self.trainer.precision != "16-mixed")
        optimizer = make([*self.network.parameters(), *of_loss])
        scheduler = self.make_scheduler(optimizer) if self.make_scheduler else None
        checkpoints.keep_settings_on_resume(optimizer, lambda: self._stored_optimizer)
        if scheduler is None:
            return optimizer
        stepping: Any = {"scheduler": scheduler, "interval": "step"}
        if isinstance(scheduler, ReduceLROnPlateau):  # once for each validation
            every = self.trainer.val_check_interval
            stepping |= {"frequency": every} if isinstance(every, int) else {"interval": "epoch"}
            stepping["monitor"] = self.monitor
        return {"optimizer": optimizer, "lr_scheduler": stepping}

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if isinstance(scheduler, BudgetLR):
            scheduler.follow(self.trainer)
        else:
            super().lr_scheduler_step(scheduler, metric)

    def on_train_start(self) -> None:
        if isinstance(scheduler := self.lr_schedulers(), BudgetLR):  # A resumed run may have a new budget.
            scheduler.follow(self.trainer)

    def configure_gradient_clipping(
        self, optimizer: Optimizer, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        if gradient_clip_val:  # Lightning's own refuses a fused optimiser, even without loss scaling.
            clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip([p for group in optimizer.param_groups for p in group["params"]], gradient_clip_val, foreach=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoints.describe(checkpoint, self.task, self.spec, self.trainer.optimizers)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Only what was trained is restored. The rest belongs to the loss, which may have been changed."""
        self._stored_optimizer = checkpoints.optimizer_name(checkpoint)
        learnt = {name for name, parameter in self.named_parameters() if parameter.requires_grad}
        stored = checkpoint["state_dict"]
        trained = {name: stored[name] for name in stored if name.startswith("network.") or name in learnt}
        own = {name: value for name, value in self.state_dict().items() if not name.startswith("network.")}
        checkpoint["state_dict"] = own | trained

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        terms = self.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        # Logging takes milliseconds, so it is left out of most steps. The first gives callbacks a value to watch.
        if batch_idx == 0 or (self.global_step + 1) % max(cast(Any, self.trainer).log_every_n_steps, 1) == 0:
            self.log("train/loss", loss, prog_bar=True, batch_size=1)
            shares = {f"{name}_share": term / loss for name, term in terms.items()}
            logged = {**terms, **shares, "lr": self.trainer.optimizers[0].param_groups[0]["lr"]}
            self.log_dict({f"train/{name}": value for name, value in logged.items()}, batch_size=1)
        return loss

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        # Lightning validates a run that is stopped, but not one that merely reaches its last step.
        if is_last_step(self.trainer):
            self.trainer.should_stop = True

    def validation_step(self, batch: list[IndexedSample], batch_idx: int) -> None:
        readable = [one for one in batch if one.sample is not None]
        with computing_in(_DTYPES.get(self.trainer.precision.partition("-")[0], torch.float32)):
            results = self.evaluate_batch([one.sample for one in readable], [one.index < EXAMPLES for one in readable])
        for one, result in zip(readable, results, strict=True):
            self._results[one.index] = result.record, self._user_scores(result), result.picture

    test_step = validation_step

    def predict_step(self, batch: IndexedSample, batch_idx: int) -> Any:
        return None if batch.sample is None else self.predict_sample(batch.sample)

    def on_validation_epoch_end(self) -> None:
        self._log_evaluation("val")

    def on_test_epoch_end(self) -> None:
        self._log_evaluation("test")

    def _user_scores(self, result: SampleResult) -> dict[str, float]:
        compared = [tensor.to(self.device) for tensor in result.compared]
        with torch.autocast(self.device.type, enabled=False):
            return {name: float(metric(*compared)) for name, metric in self.user_metrics.items()}

    def _log_evaluation(self, split: str) -> None:
        by_rank = [self._results] * self.trainer.world_size
        if self.trainer.world_size > 1:
            distributed.all_gather_object(by_rank, self._results)
        self._results = {}
        # By index, which drops the samples that were repeated to give all ranks equally many.
        if not (results := [result for _, result in sorted(ChainMap(*by_rank).items())]):
            raise InputError(f"none of the {split} samples could be read")
        records, scores, pictures = zip(*results, strict=True)
        self.evaluation = self.aggregate(list(records))
        self.evaluation.examples = [picture for picture in pictures if picture is not None]
        for name in self.user_metrics:
            if name in self.evaluation.metrics:
                raise InputError(f"the task already has a metric named {name}; give yours another name")
            self.evaluation.metrics[name] = float(np.nanmean([one[name] for one in scores]))
        logged = {f"{split}/{name}": float(value) for name, value in self.evaluation.metrics.items()}
        self.log_dict(logged, sync_dist=True, reduce_fx="max")  # Every rank holds the same values.
