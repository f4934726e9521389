"""Training a network to draw density maps, and scoring it by the bits that are read from them."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from watermark_lab.nn.devices import pad_to_multiple, to_tensor
from watermark_lab.prints.paper_layout import as_matrix
from watermark_lab.prints.simulator import Scene
from watermark_lab.retrieval import metrics
from watermark_lab.retrieval.density import draw_density, predict
from watermark_lab.retrieval.figures import side_by_side
from watermark_lab.retrieval.reader import plate_reader
from watermark_lab.training.module import Evaluation, TaskModule


class RetrievalModule(TaskModule):
    task = "retrieval"

    def __init__(self, model: dict[str, Any], optim: dict[str, Any], decoder: str, registration: str) -> None:
        super().__init__(model, optim)
        self.save_hyperparameters(logger=False)
        self._read = plate_reader(decoder, registration)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        network: Any = self.network
        maps = network(pad_to_multiple(to_tensor(batch["picture"]), network.size_multiple))
        # Labels come at half size, the finest that any model draws.
        target = F.avg_pool2d(batch["density"], network.stride // 2)
        maps = maps[..., : target.shape[2], : target.shape[3]]
        if not network.probabilities:
            return {"bumps": F.mse_loss(maps[:, 0], target[:, 0])}
        # Cross-entropy, less that of a perfect answer, so that 0 is the floor.
        surprise = _cross_entropy(maps, target) - _cross_entropy(target, target)
        bumps, dots = surprise.mean((2, 3)).T
        return {"bumps": bumps.mean(), "dots": 2 * (dots * batch["dots_labelled"]).mean()}

    def measure(self, sample: Scene, draw: bool) -> tuple[metrics.Record, np.ndarray | None]:
        density = predict(self.network, sample.picture)
        errors = density.maps[0] - draw_density(sample.bumps, sample.picture.shape, round(density.step[0]))
        rows = None if sample.bits is None else self._read(self.network, sample.picture).bits
        read = None if rows is None else as_matrix(rows)
        record = metrics.Record(
            groups=(f"filament/{sample.filament}", f"light/{sample.light}"),
            density_errors=(float(np.abs(errors).mean()), float((errors**2).mean())),
            bumps=metrics.match_bumps(sample.bumps, density.peaks()),
            confusion=None if sample.bits is None else metrics.confusion(sample.bits, read),
            unread=sample.bits is not None and read is None,
        )
        return record, side_by_side(sample.picture, density.maps[0], read, sample.bits) if draw else None

    def summarise(self, records: list[metrics.Record]) -> Evaluation:
        return Evaluation(metrics.summarise(records))


def _cross_entropy(predicted: Tensor, target: Tensor) -> Tensor:
    # PyTorch's own refuses probabilities under autocast.
    return -(target * torch.log(predicted + 1e-6) + (1 - target) * torch.log(1 - predicted + 1e-6))
