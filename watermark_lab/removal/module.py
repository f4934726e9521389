"""The removal task."""

from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from watermark_lab.datasets.sample import Sample
from watermark_lab.nn.devices import pad_to_multiple, to_tensor
from watermark_lab.removal.inference import Remover
from watermark_lab.removal.losses import RemovalLoss
from watermark_lab.removal.metrics import missed_share, scores
from watermark_lab.removal.patches import patch_around
from watermark_lab.training.module import Evaluation, TaskModule


class RemovalModule(TaskModule):
    task = "removal"

    def __init__(self, model: dict[str, Any], optim: dict[str, Any], loss: dict[str, Any], enlarge: float) -> None:
        super().__init__(model, optim)
        self.save_hyperparameters(logger=False)
        self.criterion = RemovalLoss(**loss)
        self.remover = Remover(self.network, enlarge)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        multiple = self.remover.model.size_multiple
        truth = {name: pad_to_multiple(to_tensor(pixels), multiple) for name, pixels in batch.items()}
        return self.criterion(self.remover.model(truth["marked"], truth["guide"]), truth)

    def measure(self, case: tuple[Sample, np.ndarray], draw: bool) -> tuple[dict[str, float], np.ndarray | None]:
        sample, boxes = case
        restored = self.remover.restore(sample.marked, boxes).pixels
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
        return record, np.hstack([x[patch] for x in (sample.marked, restored, sample.clean)]) if draw else None

    def summarise(self, records: list[dict[str, float]]) -> Evaluation:
        return Evaluation(pd.DataFrame(records).mean().to_dict(), caption="marked, restored, clean")
