"""Training a detector, and scoring it by average precision and by the pictures that it flags."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from watermark_lab.datasets.sample import Sample
from watermark_lab.detection import metrics
from watermark_lab.detection.drawing import BLUE, draw_boxes
from watermark_lab.detection.inference import Detections, Detector
from watermark_lab.detection.metrics import DetectionRecord
from watermark_lab.detection.set_loss import set_prediction_loss
from watermark_lab.images.reading import shrink
from watermark_lab.nn.devices import pad_to_multiple, to_tensor
from watermark_lab.nn.weights import Spec
from watermark_lab.training.module import Evaluation, SampleResult, TaskModule

_ANCHOR_BATCH = 256


class DetectionModule(TaskModule):
    task = "detection"

    def __init__(
        self,
        model: Spec | nn.Module,
        iou_thresholds: float | list[float] = 0.4,
        false_alarms: float = 0.02,
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        self.detector = Detector(self.network)
        self.iou_thresholds: list[float] = np.atleast_1d(iou_thresholds).tolist()
        self.false_alarms = false_alarms

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        """The candidates in N×3×H×W pictures in [0, 1], before suppression: `boxes` and `scores`."""
        return self.network(pad_to_multiple(image, self.detector.network.size_multiple))

    def predict(self, picture: np.ndarray) -> Detections:
        """The marks in a uint8 RGB picture."""
        with self.evaluating():
            return self.detector.find([picture])[0]

    def predict_sample(self, sample: Sample) -> Detections:
        return self.predict(sample.marked)

    def data_options(self) -> dict[str, Any]:
        return {"working_side": self.detector.working_side}

    def on_train_start(self) -> None:
        super().on_train_start()
        if fit_anchors := getattr(self.network, "fit_anchors", None):
            samples = cast(Any, self.trainer.train_dataloader).dataset
            fit_anchors(torch.from_numpy(np.vstack([samples[index][1] for index in range(_ANCHOR_BATCH)])))

    def losses(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        network = self.detector.network
        image, maps = (pad_to_multiple(to_tensor(batch[name]), network.size_multiple) for name in ("pixels", "maps"))
        if not hasattr(network, "losses"):
            return set_prediction_loss(network(image), batch["boxes"], max(image.shape[2:]))
        return network.losses(image, batch["boxes"], maps)

    def evaluate_sample(self, sample: Sample, draw: bool) -> SampleResult:
        found = self.predict(sample.marked)
        record = DetectionRecord(sample.boxes, found.boxes, found.scores)
        compared = torch.from_numpy(np.column_stack([found.boxes, found.scores])), torch.tensor(sample.boxes)
        return SampleResult(record, compared, _drawn(sample, found) if draw else None)

    def aggregate(self, records: list[DetectionRecord]) -> Evaluation:
        threshold = self.detector.network.threshold
        if self.trainer.validating:
            threshold.fill_(metrics.threshold_for(metrics.picture_scores(records, marked=False), self.false_alarms))
        ap = metrics.ap_by_iou(records, sorted({*metrics.CURVE_THRESHOLDS, *self.iou_thresholds}))
        found: dict[str, Any] = {
            "ap": np.mean([ap[iou] for iou in metrics.CURVE_THRESHOLDS if iou >= 0.5]),
            "ap50": ap[0.5],
            "ap75": ap[0.75],
            "ap_at_iou": np.mean([ap[iou] for iou in self.iou_thresholds]),
            "recall": metrics.flagged_share(records, float(threshold), marked=True),
            "false_alarms": metrics.flagged_share(records, float(threshold), marked=False),
            "threshold": threshold,
        }
        curves = {"ap_against_iou": {"iou": list(ap), "ap": list(ap.values())}}
        return Evaluation({name: float(value) for name, value in found.items()}, curves, "blue: true; pink: predicted")


def _drawn(sample: Sample, found: Detections) -> np.ndarray:
    picture = sample.marked.copy()
    draw_boxes(picture, sample.boxes, colour=BLUE)
    draw_boxes(picture, found.confident_boxes, found.scores[found.scores >= found.threshold])
    return shrink(picture, 512)
