"""Average precision against IoU, and how well whole pictures are flagged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import mannwhitneyu
from torchmetrics.detection import MeanAveragePrecision

CURVE_THRESHOLDS = [round(0.05 * step, 2) for step in range(2, 20)]
_LOWEST_THRESHOLD = 0.25


@dataclass
class DetectionRecord:
    """One picture's true and predicted boxes."""

    true: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    located: bool = True  # false if `true` only says that the picture is marked


def ap_by_iou(outcomes: Sequence[DetectionRecord], thresholds: Sequence[float]) -> dict[float, float]:
    """COCO's AP at each IoU threshold, from one pass."""

    def entry(boxes: np.ndarray, **more: np.ndarray) -> dict[str, torch.Tensor]:
        fields = {"boxes": boxes, "labels": np.zeros(len(boxes), np.int64), **more}
        return {name: torch.tensor(values) for name, values in fields.items()}

    metric = MeanAveragePrecision(iou_thresholds=list(thresholds), extended_summary=True, sync_on_compute=False)
    metric.update([entry(one.boxes, scores=one.scores) for one in outcomes], [entry(one.true) for one in outcomes])
    precision = metric.compute().get("precision")
    if precision is None or not precision.numel():
        return dict.fromkeys(thresholds, 0.0)
    # Threshold × recall × class × area × most boxes; −1 stands for what could not be computed.
    return dict(zip(thresholds, precision[:, :, 0, 0, -1].clamp(min=0).mean(dim=1).tolist(), strict=True))


def picture_scores(outcomes: Sequence[DetectionRecord], marked: bool) -> np.ndarray:
    return np.array([one.scores.max(initial=0) for one in outcomes if bool(len(one.true)) == marked])


def picture_auc(outcomes: Sequence[DetectionRecord]) -> float | None:
    """How often a marked picture scores above a clean one; None without both kinds."""
    marked, clean = picture_scores(outcomes, marked=True), picture_scores(outcomes, marked=False)
    if not (len(marked) and len(clean)):
        return None
    return float(mannwhitneyu(marked, clean, method="asymptotic").statistic) / (len(marked) * len(clean))


def threshold_for(clean: np.ndarray, false_alarms: float) -> float:
    """The lowest score that flags at most that share of the clean pictures with these scores."""
    passed = float(np.quantile(clean, 1 - false_alarms, method="higher")) + 1e-3 if len(clean) else 0
    return max(passed, _LOWEST_THRESHOLD)


def flagged_share(outcomes: Sequence[DetectionRecord], threshold: float, marked: bool) -> float:
    scores = picture_scores(outcomes, marked)
    return np.count_nonzero(scores >= threshold) / max(len(scores), 1)
