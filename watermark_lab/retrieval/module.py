"""Training a network to draw density maps, and scoring it by the bits that are read from them (Zhang et al., 2018)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from watermark_lab.nn.devices import to_tensor
from watermark_lab.nn.weights import Spec
from watermark_lab.prints.paper_layout import as_matrix
from watermark_lab.prints.simulator import Scene
from watermark_lab.retrieval import density, metrics
from watermark_lab.retrieval.figures import side_by_side
from watermark_lab.retrieval.network import LABEL_STRIDE, as_retrieval_network
from watermark_lab.retrieval.reader import Reading, plate_reader
from watermark_lab.retrieval.runtime import in_torch
from watermark_lab.training.module import Evaluation, SampleResult, TaskModule


class RetrievalModule(TaskModule):
    task = "retrieval"

    def __init__(
        self, model: Spec | nn.Module, decoder: str = "lattice", registration: str = "homography", **options: Any
    ) -> None:
        super().__init__(model, **options)
        self._read = plate_reader(decoder, registration)

    def forward(self, image: Tensor) -> Tensor:
        """The density maps of N×3×H×W pictures in [0, 1]."""
        return as_retrieval_network(self.network).density_maps(image)[0]

    def predict(self, picture: np.ndarray) -> Reading:
        """The bumps in a uint8 RGB photo, and the bits of the plate if one is found."""
        with self.evaluating():
            return self._read(in_torch(self.network), picture)

    def predict_sample(self, sample: Scene) -> Reading:
        return self.predict(sample.picture)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        network = as_retrieval_network(self.network)
        maps, stride = network.density_maps(to_tensor(batch["picture"]))
        target = F.avg_pool2d(batch["density"], stride // LABEL_STRIDE, ceil_mode=True)
        return network.losses(maps, target, batch["dots_labelled"])

    def evaluate_sample(self, sample: Scene, draw: bool) -> SampleResult:
        found = density.predict(in_torch(self.network), sample.picture)
        bumps, true = found.maps[0], density.draw_density(sample.bumps, sample.picture.shape, round(found.step[0]))
        rows = None if sample.bits is None else self.predict(sample.picture).bits
        read = None if rows is None else as_matrix(rows)
        score = metrics.PhotoScore(
            groups=(f"filament/{sample.filament}", f"light/{sample.light}"),
            density_errors=(float(np.abs(bumps - true).mean()), float(np.square(bumps - true).mean())),
            bumps=metrics.match_bumps(sample.bumps, found.peaks()),
            confusion=None if sample.bits is None else metrics.confusion(sample.bits, read),
            unread=sample.bits is not None and read is None,
        )
        compared = torch.from_numpy(bumps)[None, None], torch.from_numpy(true)[None, None]
        drawn = side_by_side(sample.picture, true, bumps, read, sample.bits) if draw else None
        return SampleResult(score, compared, drawn)

    def aggregate(self, records: list[metrics.PhotoScore]) -> Evaluation:
        return Evaluation(
            metrics.pooled_metrics(records), caption="photo, true density map, predicted one, decoded bits"
        )
