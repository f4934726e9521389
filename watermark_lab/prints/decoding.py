"""Finding a printed code of any version, size, place and turn among the cells of a lattice."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from watermark_lab.prints import code, small_code
from watermark_lab.prints.repeat_accumulate import RepeatAccumulate
from watermark_lab.prints.small_code import Shape

LEAST_MARGIN = 34  # bits: one call of `decode` gives a wrong text with a chance of at most 2⁻³⁴
MOST_CALLS = 1500  # for one photo, which keeps its chance of a wrong text under one in ten million
_LEAST_LEAD = 12  # bits: the few cells that tell two texts apart may be just the hidden ones
_SYMMETRIES = 8
_PLACES = 40  # for each shape
_SMALL_PLACES = 64  # for all the small shapes together
_EMPTY_COST = 0.16  # of a cell in a window, in bumps: a window gains by any row that is fuller than this


@dataclass(frozen=True)
class Decoded:
    """An upright code. `cells` indexes the soft bits: `soft_bits[cells]` has the shape of `bits`."""

    text: str
    bits: np.ndarray  # after error correction
    cells: tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _Guess:
    cells: np.ndarray  # flat indices, upright
    parity_score: float
    cost: float  # bits; over all guesses, 2 to the minus this adds up to less than 1


def decode(soft_bits: np.ndarray) -> Decoded | None:
    """The code in a rectangle of cells that is at least as large, in any quarter turn and also mirrored.

    A soft bit runs from -1 (surely flat) through 0 (not seen) to 1 (surely a bump).
    """
    found = _small(soft_bits) or _large(soft_bits)
    if found is None:
        return None
    text, bits, cells = found
    return Decoded(text, bits, np.divmod(cells, soft_bits.shape[1]))


def _small(soft_bits: np.ndarray) -> tuple[str, np.ndarray, np.ndarray] | None:
    guesses = _guesses(soft_bits, _windows(soft_bits, small_code.SHAPES)[:_SMALL_PLACES], small_code.structure)
    likely = [guess for guess in guesses if guess.parity_score > 1.5]
    for guess in sorted(likely, key=lambda guess: guess.cost * np.log(2) - guess.parity_score**2 / 2)[:4]:
        match = small_code.best_match(soft_bits.take(guess.cells))
        if match.margin >= LEAST_MARGIN + guess.cost and match.lead >= _LEAST_LEAD:
            return match.text, match.bits, guess.cells
    return None


def _large(soft_bits: np.ndarray) -> tuple[str, np.ndarray, np.ndarray] | None:
    windows = _windows(soft_bits, [(size, size) for size in code.CAPACITIES])
    guesses = _guesses(soft_bits, windows, lambda shape: code.structure(shape[0]))
    likely = [guess for guess in guesses if guess.parity_score > 3]
    for guess in sorted(likely, key=lambda guess: -guess.parity_score)[:2]:
        if (text := code.decode(soft_bits.take(guess.cells))) is not None:
            return text, code.encode(text, len(guess.cells)), guess.cells
    return None


def _windows(soft_bits: np.ndarray, shapes: Iterable[Shape]) -> list[tuple[Shape, int]]:
    """The extent and the first cell of the rectangles that the bumps could fill, the tightest first."""
    sums = cv2.integral((soft_bits > 0).astype(np.uint8))
    windows = []
    for rows, columns in sorted({extent for shape in shapes for extent in (shape, shape[::-1])}):
        counts = sums[rows:, columns:] - sums[:-rows, columns:] - sums[rows:, :-columns] + sums[:-rows, :-columns]
        if counts.max(initial=0) < max(0.2 * rows * columns, 0.4 * sums[-1, -1]):
            continue
        for place in np.argsort(-counts.ravel(), kind="stable")[:_PLACES]:
            top, left = divmod(int(place), counts.shape[1])
            looseness = _EMPTY_COST * rows * columns - counts[top, left]
            windows.append((looseness, (rows, columns), top * soft_bits.shape[1] + left))
    return [(extent, first) for _, extent, first in sorted(windows)]


def _guesses(
    soft_bits: np.ndarray, windows: list[tuple[Shape, int]], structure: Callable[[Shape], RepeatAccumulate]
) -> list[_Guess]:
    """The likeliest window for each extent and each way of turning it upright."""
    guesses = []
    numbers = np.arange(soft_bits.size).reshape(soft_bits.shape)
    ranked = sorted((extent, rank, first) for rank, (extent, first) in enumerate(windows, 1))
    for (rows, columns), group in groupby(ranked, key=lambda window: window[0]):
        ranks, firsts = np.array([window[1:] for window in group]).T
        corner, costs = numbers[:rows, :columns], np.log2(_SYMMETRIES * ranks * (ranks + 1))
        for offsets in (np.rot90(side, turns) for side in (corner, corner.T) for turns in range(4)):
            if offsets.shape[0] <= offsets.shape[1]:
                scores = structure(offsets.shape).parity_score(soft_bits.take(firsts[:, None, None] + offsets))
                best = np.argmax(scores.clip(0) ** 2 / 2 - costs * np.log(2))
                guesses.append(_Guess(firsts[best] + offsets, scores[best], costs[best]))
    return guesses
