"""Training a remover on patches, and scoring it around boxes (Cheng et al., 2018) and blindly."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor, nn

from watermark_lab.nn.devices import pad_to_multiple, to_tensor
from watermark_lab.nn.weights import Spec
from watermark_lab.removal import metrics, saved
from watermark_lab.removal.blind import BlindResult, restore_blindly
from watermark_lab.removal.datamodule import RemovalCase
from watermark_lab.removal.inference import Remover, Restoration
from watermark_lab.removal.losses import RemovalLoss
from watermark_lab.removal.lpips import Lpips
from watermark_lab.removal.patches import PAPER_ENLARGEMENT, patch_around
from watermark_lab.training.module import Evaluation, SampleResult, TaskModule

_BOXED_MONITORS = ("val/psnr", "val/gain", "val/boxed_psnr", "val/boxed_gain")


class RemovalModule(TaskModule):
    task = "removal"

    def __init__(
        self,
        model: Spec | nn.Module,
        criterion: RemovalLoss | None = None,
        enlarge: float = PAPER_ENLARGEMENT,
        lpips: bool = False,
        save_pictures: bool | int = False,
        **options: Any,
    ) -> None:
        """The default `criterion` is L1. A test saves the first `save_pictures` blind results, or all if it is true."""
        super().__init__(model, **options)
        self.criterion = RemovalLoss() if criterion is None else criterion
        self.remover = Remover(self.network, enlarge)
        self.lpips, self.save_pictures = Lpips() if lpips else None, save_pictures

    def forward(self, image: Tensor) -> Tensor:
        """N×3×H×W pictures in [0, 1], restored whole."""
        restored = self.remover.model(pad_to_multiple(image, self.remover.model.size_multiple))["image"]
        return restored[..., : image.shape[2], : image.shape[3]]

    def predict(self, picture: np.ndarray, boxes: np.ndarray | None = None) -> Restoration:
        """A uint8 RGB picture, restored around `boxes` (N×4, xyxy), or else everywhere."""
        boxes = np.array([0, 0, *picture.shape[1::-1]]) if boxes is None else boxes
        with self.evaluating():
            return self.remover.restore(picture, np.asarray(boxes, np.float32).reshape(-1, 4))

    def predict_sample(self, case: RemovalCase) -> Restoration:
        return self.predict(case.sample.marked, case.boxes)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        multiple = self.remover.model.size_multiple
        truth = {name: pad_to_multiple(to_tensor(pixels), multiple) for name, pixels in batch.items()}
        return self.criterion(self.remover.model(truth["marked"], truth["guide"]), truth)

    def evaluate_sample(self, case: RemovalCase, draw: bool) -> SampleResult:
        sample, testing = case.sample, self.trainer.testing
        restored = self.predict_sample(case).pixels
        patches = [patch for patch, _ in self.remover.patches(case.boxes, restored.shape)]
        # SSIM costs more than a small network, so validation does without, and without scores that it does not watch.
        record: dict[str, Any] = {"picture": case.name, **metrics.boxed_scores(restored, sample, thorough=testing)}
        record["missed"] = metrics.missed_share(sample, patches)
        if testing or self.monitor not in _BOXED_MONITORS:
            record |= self._blind_scores(case, restored)
        patch = patch_around(sample.boxes[0], restored.shape, self.remover.enlarge)
        picture = np.hstack([x[patch] for x in (sample.marked, restored, sample.clean)]) if draw else None
        return SampleResult(record, (to_tensor(restored), to_tensor(sample.clean)), picture)

    def _blind_scores(self, case: RemovalCase, within_boxes: np.ndarray) -> dict[str, Any]:
        """Of the network alone, or of the whole pipeline if a detector finds the boxes."""
        sample, testing = case.blind, self.trainer.testing
        if case.detected is None:
            with self.evaluating():
                found = restore_blindly(self.remover.model, sample.marked)
        else:
            pixels = within_boxes if sample is case.sample else self.predict(sample.marked, case.detected).pixels
            found = BlindResult.without_mask(sample.marked, pixels)
        scores = metrics.blind_scores(found.pixels, sample.clean, sample.mask, sample.marked, thorough=testing)
        scores |= metrics.mask_scores(found.mask, sample.mask)
        if self.lpips is not None and testing:
            scores["lpips"] = self.lpips(found.pixels, sample.clean, self.device)
        if testing and (self.save_pictures is True or case.index < self.save_pictures):
            truth = {"marked": sample.marked, "clean": sample.clean, "mask": sample.mask}
            results = {"restored": found.pixels, "found_mask": found.mask.astype(np.uint8) * 255}
            saved.save_pictures(Path(self.trainer.default_root_dir), case.name, **truth, **results)
        return scores | metrics.about_picture(sample.clean, sample.mask, sample.marked, sample.alpha)

    def aggregate(self, records: list[dict[str, Any]]) -> Evaluation:
        pictures = pd.DataFrame(records)
        return Evaluation(metrics.mean_scores(pictures), caption="marked, restored, clean", by_picture=pictures)
