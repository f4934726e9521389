"""Training a remover on patches, and scoring it on whole pictures (Cheng et al., 2018)."""

from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor, nn

from watermark_lab.datasets.sample import Sample
from watermark_lab.nn.devices import pad_to_multiple, to_tensor
from watermark_lab.nn.weights import Spec
from watermark_lab.removal.inference import Remover, Restoration
from watermark_lab.removal.losses import RemovalLoss
from watermark_lab.removal.metrics import missed_share, scores
from watermark_lab.removal.patches import PAPER_ENLARGEMENT, patch_around
from watermark_lab.training.module import Evaluation, SampleResult, TaskModule


class RemovalModule(TaskModule):
    task = "removal"

    def __init__(
        self,
        model: Spec | nn.Module,
        criterion: RemovalLoss | None = None,
        enlarge: float = PAPER_ENLARGEMENT,
        **options: Any,
    ) -> None:
        """The default `criterion` is L1."""
        super().__init__(model, **options)
        self.criterion = RemovalLoss() if criterion is None else criterion
        self.remover = Remover(self.network, enlarge)

    def forward(self, image: Tensor) -> Tensor:
        """N×3×H×W pictures in [0, 1], restored whole."""
        restored = self.remover.model(pad_to_multiple(image, self.remover.model.size_multiple))["image"]
        return restored[..., : image.shape[2], : image.shape[3]]

    def predict(self, picture: np.ndarray, boxes: np.ndarray | None = None) -> Restoration:
        """A uint8 RGB picture, restored around `boxes` (N×4, xyxy), or else everywhere."""
        boxes = np.array([0, 0, *picture.shape[1::-1]]) if boxes is None else boxes
        with self.evaluating():
            return self.remover.restore(picture, np.asarray(boxes, np.float32).reshape(-1, 4))

    def predict_sample(self, case: tuple[Sample, np.ndarray]) -> Restoration:
        sample, boxes = case
        return self.predict(sample.marked, boxes)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        multiple = self.remover.model.size_multiple
        truth = {name: pad_to_multiple(to_tensor(pixels), multiple) for name, pixels in batch.items()}
        return self.criterion(self.remover.model(truth["marked"], truth["guide"]), truth)

    def evaluate_sample(self, case: tuple[Sample, np.ndarray], draw: bool) -> SampleResult:
        sample, boxes = case
        restored = self.predict(sample.marked, boxes).pixels
        # SSIM costs more than a small network, and validation does not choose by it.
        after, before = (scores(picture, sample, self.trainer.testing) for picture in (restored, sample.marked))
        record = {
            **after,
            **{f"input_{name}": value for name, value in before.items()},
            "gain": after["psnr"] - before["psnr"],
            "image_gain": after["image_psnr"] - before["image_psnr"],
            "missed": missed_share(sample, (patch for patch, _ in self.remover.patches(boxes, restored.shape))),
        }
        patch = patch_around(sample.boxes[0], restored.shape, self.remover.enlarge)
        picture = np.hstack([x[patch] for x in (sample.marked, restored, sample.clean)]) if draw else None
        return SampleResult(record, (to_tensor(restored), to_tensor(sample.clean)), picture)

    def aggregate(self, records: list[dict[str, float]]) -> Evaluation:
        return Evaluation(pd.DataFrame(records).mean().to_dict(), caption="marked, restored, clean")
