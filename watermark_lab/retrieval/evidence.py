"""Which bumps a photo shows, judged from passes over it at several scales.

At too large a scale a table's grain gives thousands of peaks, so their count says nothing. But they are faint, and
gone an octave away, whereas a real bump is clear over two or three octaves.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from watermark_lab.retrieval.density import THRESHOLD, DensityMap

_NEIGHBOUR_WEIGHT = 0.25  # of the next octave's map, in a peak's score
_CLEAR_SHARE = 0.6  # of the best score


def likeliest_bumps(passes: Sequence[DensityMap]) -> np.ndarray:
    """The (x, y) of the clear peaks of the pass whose peaks are the surest."""
    points, scores = max((_scored_peaks(one, passes) for one in passes), key=lambda peaks: _evidence(peaks[1]))
    return points[scores > max(THRESHOLD, _CLEAR_SHARE * scores.max(initial=0))]


def _scored_peaks(density: DensityMap, passes: Sequence[DensityMap]) -> tuple[np.ndarray, np.ndarray]:
    peaks = density.peaks()
    points, scores = peaks[:, :2], peaks[:, 2]
    near = [other for other in passes if 0.9 < abs(np.log2(other.step[0] / density.step[0])) < 1.6]
    if near and len(peaks):
        scores = scores + _NEIGHBOUR_WEIGHT * (np.max([other.at(points[None])[0] for other in near], 0) - scores)
    return points, scores


def _evidence(scores: np.ndarray) -> float:
    """How far its peaks clear the threshold on average. Two more that barely do keep a lone one from deciding."""
    margins = scores[scores > THRESHOLD] - THRESHOLD
    return float(margins.sum() / (len(margins) + 2))
