"""Choosing the quality for WebP, AVIF and HEIF.

These predict each block from its neighbours, so a part cannot be replaced: the whole picture is encoded again. The
files do not say at what quality they were saved, so it is found from their size.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable

import numpy as np

_QUALITIES = range(56, 100, 4)
_HEADROOM = 1.4  # a second generation needs more bytes to look like the first
_PATCH, _PATCHES_A_SIDE = 128, 4


def quality_for(source_bytes: int, samples: np.ndarray, coded_bytes: Callable[[np.ndarray, int], int]) -> int:
    """The lowest quality that spends as many bytes a pixel as the source did."""
    sample = _mosaic(samples)
    budget = _HEADROOM * source_bytes * sample.size / samples.size
    return _QUALITIES[bisect.bisect_left(_QUALITIES[:-1], budget, key=lambda quality: coded_bytes(sample, quality))]


def _mosaic(samples: np.ndarray) -> np.ndarray:
    """Patches from all over the picture, aligned to the codecs' blocks, that stand in for it in trial encodings."""

    def spread(length: int) -> np.ndarray:
        if length <= _PATCH * _PATCHES_A_SIDE:
            return np.arange(length)
        starts = ((np.arange(_PATCHES_A_SIDE) + 0.5) / _PATCHES_A_SIDE * (length // _PATCH)).astype(int) * _PATCH
        return np.add.outer(starts, np.arange(_PATCH)).ravel()

    return samples[np.ix_(spread(samples.shape[0]), spread(samples.shape[1]))]
