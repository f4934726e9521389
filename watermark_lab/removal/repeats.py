"""The repeats of a tiled mark lie on different parts of the scene, so together they show its matte better than one."""

import cv2
import numpy as np

_MOST_SHIFTS = 12  # each is also used backwards
_LEAST_SHIFT = 12
_LEAST_OVERLAP = 0.12
_LEAST_LIKENESS = 0.3
_NEAR_BEST = 0.7  # A letter that comes twice in the mark gives a weaker peak than the whole mark does.
_QUANTILE = 0.6  # above the median, since a network misses more strokes than it invents
_OWN_MARK = 0.85  # Coverage this far above that of the repeats belongs to a mark that does not repeat.


def agreed(matte: np.ndarray) -> np.ndarray:
    """A float32 H×W×C matte, coverage first and then paint, with each pixel set to what its repeats agree on."""
    own, size = np.ascontiguousarray(matte[..., 0]), matte.shape[1::-1]
    shifts = repeat_shifts(own)
    if not len(shifts) or np.linalg.matrix_rank(shifts, tol=_LEAST_SHIFT) < 2:  # Letters repeat along one line only.
        return matte
    weighted = matte[..., 1:] * own[..., None]
    coverages, paint = [own], weighted.copy()
    for across, down in shifts:
        move = np.array([[1, 0, across], [0, 1, down]])
        coverages.append(cv2.warpAffine(own, move, size, flags=cv2.INTER_CUBIC, borderValue=(np.nan,)))
        paint += cv2.warpAffine(weighted, move, size)
    ranked = np.sort(np.stack(coverages, axis=2).clip(0, 1))  # What was moved in from outside sorts last.
    rank = np.rint(_QUANTILE * (np.isfinite(ranked).sum(axis=2, keepdims=True) - 1)).astype(int)
    coverage = np.take_along_axis(ranked, rank, axis=2)
    common = np.dstack([coverage, paint / (np.nansum(ranked, axis=2, keepdims=True) + 1e-6)])
    apart = cv2.dilate(cv2.medianBlur((own - coverage[..., 0] > _OWN_MARK).view(np.uint8), 3), np.ones((5, 5)))
    return np.where(apart[..., None], matte, common)


def repeat_shifts(coverage: np.ndarray) -> np.ndarray:
    """The N×2 (x, y) shifts, to a fraction of a pixel, that lay a float32 coverage map on itself."""
    size = np.array(coverage.shape)
    detail = coverage - cv2.GaussianBlur(coverage, (0, 0), 2)
    energy = np.square(detail)
    shared = _correlation(energy, np.ones_like(energy))
    likeness = _correlation(detail, detail) / (
        np.sqrt(np.abs(shared * shared[::-1, ::-1])) + 0.02 * energy.sum() + 1e-6
    )

    peaks = np.argwhere((likeness == cv2.dilate(likeness, np.ones((9, 9)))) & (likeness > _LEAST_LIKENESS))
    offsets = peaks - (size - 1)
    usable = (np.hypot(*offsets.T) >= _LEAST_SHIFT) & ((1 - np.abs(offsets) / size).prod(axis=1) >= _LEAST_OVERLAP)
    rows, columns = peaks[usable & (offsets @ (2 * size[1], 1) > 0)].T
    heights = likeness[rows, columns]
    best = np.argsort(-heights)[:_MOST_SHIFTS]
    best = best[heights[best] >= _NEAR_BEST * heights.max(initial=0)]
    rows, columns, heights = rows[best], columns[best], heights[best]
    across = columns + _vertex(likeness[rows, columns - 1], heights, likeness[rows, columns + 1])
    down = rows + _vertex(likeness[rows - 1, columns], heights, likeness[rows + 1, columns])
    shifts = np.stack([across, down], axis=1) - (size[::-1] - 1)
    return np.vstack([shifts, -shifts])


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """At every shift, with no shift in the middle."""
    height, width = first.shape
    padded = [cv2.getOptimalDFTSize(2 * side) for side in (height, width)]
    full = np.fft.irfft2(np.fft.rfft2(first, padded) * np.fft.rfft2(second, padded).conj(), padded)
    return np.roll(full, (height - 1, width - 1), axis=(0, 1))[: 2 * height - 1, : 2 * width - 1]


def _vertex(before: np.ndarray, peak: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Of the parabola through three neighbouring values."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-9)
