"""Training a detector, and scoring it by average precision and by the pictures that it flags."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from watermark_lab.boxes import box_iou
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
        terms = network.losses(image, batch["boxes"], maps)
        if "strokes" in terms and not batch.get("outlined", True):  # Zero, since DDP wants a gradient for each weight.
            terms["strokes"] = 0 * terms["strokes"]
        return terms

    def evaluate_sample(self, sample: Sample, draw: bool) -> SampleResult:
        return self.evaluate_batch([sample], [draw])[0]

    def evaluate_batch(self, samples: list[Sample], draw: list[bool]) -> list[SampleResult]:
        with self.evaluating():
            return list(map(_result, samples, self.detector.find([sample.marked for sample in samples]), draw))

    def aggregate(self, records: list[DetectionRecord]) -> Evaluation:
        threshold, clean = self.detector.network.threshold, metrics.picture_scores(records, marked=False)
        if self.trainer.validating and len(
            clean
        ):  # Without clean pictures, the model's own threshold is the best guess.
            threshold.fill_(metrics.threshold_for(clean, self.false_alarms))
        found: dict[str, Any] = {
            "recall": metrics.flagged_share(records, float(threshold), marked=True),
            "false_alarms": metrics.flagged_share(records, float(threshold), marked=False),
            "threshold": threshold,
            "auc": metrics.picture_auc(records),
        }
        curves = {}
        if all(record.located for record in records):
            ap = metrics.ap_by_iou(records, sorted({*metrics.CURVE_THRESHOLDS, *self.iou_thresholds}))
            found |= {
                "ap": np.mean([ap[iou] for iou in metrics.CURVE_THRESHOLDS if iou >= 0.5]),
                "ap50": ap[0.5],
                "ap75": ap[0.75],
                "ap_at_iou": np.mean([ap[iou] for iou in self.iou_thresholds]),
            }
            curves["ap_against_iou"] = {"iou": list(ap), "ap": list(ap.values())}
        scores = {name: float(value) for name, value in found.items() if value is not None}
        return Evaluation(scores, curves, "blue: true; pink: predicted, with its score and its best IoU")


def _result(sample: Sample, found: Detections, draw: bool) -> SampleResult:
    record = DetectionRecord(sample.boxes, found.boxes, found.scores, sample.located)
    compared = torch.from_numpy(np.column_stack([found.boxes, found.scores])), torch.tensor(sample.boxes)
    return SampleResult(record, compared, _drawn(sample, found) if draw else None)


def _drawn(sample: Sample, found: Detections) -> np.ndarray:
    picture = shrink(sample.marked, 512).copy()
    scale, true = len(picture) / len(sample.marked), sample.boxes if sample.located else sample.boxes[:0]
    labels = [f"{score:.2f}" for score in found.scores[found.scores >= found.threshold]]
    if sample.located:
        ious = box_iou(found.confident_boxes[:, None], true).max(axis=1, initial=0)
        labels = [f"{label} IoU {iou:.2f}" for label, iou in zip(labels, ious, strict=True)]
    draw_boxes(picture, true * scale, colour=BLUE)
    draw_boxes(picture, found.confident_boxes * scale, labels)
    return picture
