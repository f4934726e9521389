"""Turns a detector's scores into probabilities and sets its thresholds, on held-out pictures."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from watermark_lab.datasets.mixed import MixedSource
from watermark_lab.detection.inference import Detector
from watermark_lab.detection.metrics import threshold_for
from watermark_lab.detection.models.mark_net import MarkNet
from watermark_lab.detection.models.mark_net.model import SCORE_LIMIT
from watermark_lab.images import read_rgb

# The shares of clean pictures that may be flagged, and that `remove` may work on.
FALSE_ALARMS, FALSE_REMOVALS = 0.02, 0.01
_MOST_IN_A_FOLDER = 0.05  # so that easy folders cannot hide the false alarms on a hard one
_LEAST_PICTURES = 150  # In a smaller folder, one picture would set the threshold.


class Calibration(NamedTuple):
    threshold: float
    removal_threshold: float
    flagged: dict[str, float]  # the share of each folder's held-out pictures


def calibrate(network: MarkNet, source: MixedSource) -> Calibration:
    """In place, by Platt scaling (Platt, 1999) on as many marked pictures as clean ones."""
    detector = Detector(network.eval())

    def scores(pictures: Iterable[np.ndarray]) -> np.ndarray:
        return np.array([detector.find([picture])[0].score for picture in pictures])

    labels = np.arange(2 * source.size("val")) % 2
    raw = scores(source.sample("val", index, 0, marks).marked for index, marks in enumerate(labels.tolist()))
    fitted = LogisticRegression(C=100).fit(logit(raw.clip(SCORE_LIMIT, 1 - SCORE_LIMIT))[:, None], labels)
    network.calibration.mul_(float(fitted.coef_[0, 0])).add_(torch.tensor([0, float(fitted.intercept_[0])]))

    held_out = {name: splits["val"] + splits["test"] for name, splits in source.paths.items()}
    clean = {name: scores(map(read_rgb, paths)) for name, paths in held_out.items()}
    threshold, strict = thresholds(list(clean.values()))
    network.threshold.fill_(threshold)
    network.removal_threshold.fill_(strict)
    return Calibration(threshold, strict, {name: float(np.mean(own >= threshold)) for name, own in clean.items()})


def thresholds(folders: list[np.ndarray]) -> tuple[float, float]:
    """For flagging and for removal, from the scores of each folder's clean pictures."""
    least = max((threshold_for(own, _MOST_IN_A_FOLDER) for own in folders if len(own) >= _LEAST_PICTURES), default=0)
    flag, removal = (max(least, threshold_for(np.hstack(folders), share)) for share in (FALSE_ALARMS, FALSE_REMOVALS))
    return flag, removal
