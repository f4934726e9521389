"""The detection task, for every detector."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from watermark_lab.datasets.sample import Sample
from watermark_lab.detection import metrics
from watermark_lab.detection.drawing import BLUE, draw_boxes
from watermark_lab.detection.inference import Detections, Detector
from watermark_lab.detection.metrics import DetectionRecord
from watermark_lab.images.reading import shrink
from watermark_lab.nn.devices import pad_to_multiple, to_tensor
from watermark_lab.training.module import Evaluation, TaskModule

_ANCHOR_BATCH = 256


class DetectionModule(TaskModule):
    task = "detection"

    def __init__(
        self, model: dict[str, Any], optim: dict[str, Any], iou_thresholds: float | list[float], false_alarms: float
    ) -> None:
        super().__init__(model, optim)
        self.save_hyperparameters(logger=False)
        self.detector = Detector(self.network)
        self.iou_thresholds: list[float] = np.atleast_1d(iou_thresholds).tolist()
        self.false_alarms = false_alarms

    def setup(self, stage: str) -> None:
        if stage == "fit" and (fit_anchors := getattr(self.network, "fit_anchors", None)):
            samples = cast(Any, self.trainer).datamodule.samples("train")
            fit_anchors(torch.from_numpy(np.vstack([samples[index][1] for index in range(_ANCHOR_BATCH)])))

    def losses(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        network = self.detector.network
        image, maps = (pad_to_multiple(to_tensor(batch[name]), network.size_multiple) for name in ("pixels", "maps"))
        return network.losses(image, batch["boxes"], maps)

    def measure(self, sample: Sample, draw: bool) -> tuple[DetectionRecord, np.ndarray | None]:
        (found,) = self.detector.find([sample.marked])
        return DetectionRecord(sample.boxes, found.boxes, found.scores), _drawn(sample, found) if draw else None

    def summarise(self, records: list[DetectionRecord]) -> Evaluation:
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
