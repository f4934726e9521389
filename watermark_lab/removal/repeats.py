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
_PLAIN_LEVELS = 3


def agreed(matte: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A float32 H×W×C matte of `pixels`, coverage first and then paint, as the repeats of each pixel agree on it."""
    own = np.ascontiguousarray(matte[..., 0])
    shifts = repeat_shifts(own)
    if not len(shifts) or np.linalg.matrix_rank(shifts, tol=_LEAST_SHIFT) < 2:  # Letters repeat along one line only.
        return matte
    moves = [np.array([[1.0, 0, across], [0, 1, down]]) for across, down in [(0, 0), *shifts]]
    coverage = _quantile(own, moves)
    # A stroke would show on a plain area, so that is a border or a caption bar which the tiling does not reach.
    coverage = np.where(_plain(pixels), np.minimum(coverage, own), coverage)
    apart = cv2.dilate(cv2.medianBlur((own - coverage > _OWN_MARK).view(np.uint8), 3), np.ones((5, 5)))[..., None]

    weight = own[..., None] * (1 - apart)
    weighted = np.dstack([weight, matte[..., 1:] * weight])
    total = np.zeros_like(weighted)
    for move in moves:
        total += cv2.warpAffine(weighted, move, own.shape[::-1])
    return np.where(apart, matte, np.dstack([coverage, total[..., 1:] / (total[..., :1] + 1e-6)]))


def _quantile(coverage: np.ndarray, moves: list[np.ndarray]) -> np.ndarray:
    ranked = np.empty((*coverage.shape, len(moves)), np.float32)
    for number, move in enumerate(moves):
        moved = cv2.warpAffine(coverage, move, coverage.shape[::-1], flags=cv2.INTER_CUBIC, borderValue=(np.nan,))
        ranked[..., number] = moved if number else coverage
    ranked.sort()  # What was moved in from outside sorts last.
    rank = np.rint(_QUANTILE * (np.isfinite(ranked).sum(axis=2, keepdims=True) - 1)).astype(int)
    return np.take_along_axis(ranked, rank, axis=2)[..., 0].clip(0, 1)


def _plain(pixels: np.ndarray) -> np.ndarray:
    window = np.ones((9, 9))
    even = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, window).max(axis=2) <= _PLAIN_LEVELS
    return cv2.dilate(even.view(np.uint8), window)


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
