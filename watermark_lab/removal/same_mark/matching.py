"""Finding a mark by its edges, whose directions do not depend on the photo behind it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from watermark_lab.removal.same_mark.placement import Placement

_NOISE_ENERGY = 60.0  # squared gradients below this are sensor and compression noise
_PAIRS = slice(0, 2), slice(2, 4)
_SCALE_STEP = 1.012
_SUM_OF_CHANNELS = np.ones((1, 3), np.float32)


@dataclass(frozen=True)
class Match:
    placement: Placement
    score: float  # in standard deviations of all other places; chance gives 5 to 9


def channel_sum(values: np.ndarray) -> np.ndarray:
    return cv2.transform(values, _SUM_OF_CHANNELS)


def edge_features(pixels: np.ndarray) -> np.ndarray:
    """Four channels, with contrast divided out: the gradient's direction, and that direction without its sign.

    The first pair is the more telling, but flips where a grey mark passes from a darker to a brighter background.
    """
    across, down = (cv2.Sobel(pixels, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    xx, yy, xy = channel_sum(across * across), channel_sum(down * down), channel_sum(across * down)
    energy = xx + yy + 0.5 * cv2.blur(xx + yy, (5, 5)) + _NOISE_ENERGY
    length = np.sqrt(3 * energy)
    features = cv2.merge(
        [channel_sum(across) / length, channel_sum(down) / length, (xx - yy) / energy, 2 * xy / energy]
    )
    return features - cv2.blur(features, (7, 7))  # or else any striped wall would match a row of letters


def matches(features: np.ndarray, template: np.ndarray, scale: float, limit: int = 1) -> list[Match]:
    """The best places for `template`, which may overhang by half. `features` are of the picture shrunk by `scale`."""
    down, across = (side // 2 + 1 for side in template.shape[:2])
    padded = cv2.copyMakeBorder(features, down, down, across, across, cv2.BORDER_CONSTANT, value=0)
    scores, chance = _correlation(padded, template)
    found = []
    for _ in range(limit):
        _, score, _, (x, y) = cv2.minMaxLoc(scores)
        found.append(Match(Placement((x - across) * scale, (y - down) * scale, scale), score / chance))
        cv2.circle(scores, (x, y), max(4, min(down, across) // 8), 0, cv2.FILLED)
    return found


def signed_like(features: np.ndarray, others: np.ndarray) -> np.ndarray:
    """With the signed channels flipped if that agrees better, so that adding them up does not cancel the mark."""
    agrees = np.vdot(features[..., :2], others[..., :2]) >= 0
    return features if agrees else features * np.array([-1, -1, 1, 1], np.float32)


def features_at(pixels: np.ndarray, placement: Placement, shape: Sequence[int]) -> np.ndarray:
    return edge_features(placement.cut(pixels, shape)) * placement.inside(shape, pixels.shape)[..., None]


def nudged(pixels: np.ndarray, placement: Placement, template: np.ndarray, reach: int) -> Placement:
    """The best place within `reach` whole pixels of the canvas, climbing in scale for as long as that helps."""
    shape = template.shape[0] + 2 * reach, template.shape[1] + 2 * reach

    def best_near(start: Placement) -> tuple[float, Placement]:
        start = start.on_whole_pixels() if abs(start.scale - 1) < 0.004 else start
        corner = start.moved(-reach, -reach)
        _, score, _, shift = cv2.minMaxLoc(_correlation(features_at(pixels, corner, shape), template)[0])
        return score, corner.moved(*shift)

    score, best = best_near(placement)
    for step in (_SCALE_STEP, 1 / _SCALE_STEP):
        while (trial := best_near(best.zoomed(step, template.shape)))[0] > 1.01 * abs(score):
            score, best = trial
    return best


def _correlation(features: np.ndarray, template: np.ndarray) -> tuple[np.ndarray, float]:
    """The score at each offset, for a mark that is brighter or darker than its background, and the scores' spread."""
    signed, unsigned = (cv2.matchTemplate(features[..., pair], template[..., pair], cv2.TM_CCORR) for pair in _PAIRS)
    return np.abs(signed) + unsigned, math.sqrt(signed.var() + unsigned.var()) + 1e-6
