"""The chance that a damaged small code reads as another text, and how much damage each shape survives.

python benchmarks/wrong_texts.py
"""

from __future__ import annotations

from itertools import product

import numpy as np
from scipy.signal import convolve2d
from scipy.special import comb

from watermark_lab.prints import code, decoding, small_code
from watermark_lab.prints.repeat_accumulate import REPEATS
from watermark_lab.prints.small_code import Shape

TRIALS = 50
# By value bits. The search for the seeds found no two codewords closer than this; the last is too large to search.
LEAST_DISTANCE = {22: 28, 32: 31, 49: 37, 81: 0}


def spectrum(cells: int, message_bits: int, check_bits: int) -> np.ndarray:
    """How many codewords have each weight, on average over the shuffles (Divsalar et al., 1998)."""
    edges, parity = REPEATS * message_bits, cells - message_bits
    ways = np.ones((1, 1))  # by the ones among the edges, and the ones among their sums
    for size in np.bincount(np.arange(edges) * parity // edges):
        ones = np.arange(size + 1)[:, None]
        ways = convolve2d(ways, comb(size, ones) * (ones % 2 == [0, 1]))
    before, after = np.ogrid[: parity + 1, : parity + 1]
    accumulated = comb(parity - after, before // 2) * comb(after - 1, (before - 1) // 2) / comb(parity, before)
    accumulated[0, 0] = 1
    counts = np.zeros(cells + 1)
    for weight in range(1, message_bits + 1):
        sums = ways[REPEATS * weight] / comb(edges, REPEATS * weight)
        counts[weight : weight + parity + 1] += comb(message_bits, weight) * sums @ accumulated
    return counts / 2**check_bits


def worst_chance(cells: int, payload_bits: int, counts: np.ndarray) -> float:
    """A union bound on another codeword being as likely as the true one and passing, at the worst damage."""
    needed = payload_bits + decoding.LEAST_MARGIN + 4  # the cheapest guess costs 4 bits
    chances = [0.0]
    for sureness, hidden, flipped in product((0.7, 0.8, 0.9, 0.96), range(0, cells - needed, 6), range(cells // 5)):
        right, wrong = np.log2([1 + sureness, 1 - sureness])
        clean = cells - hidden - flipped
        # The two words differ in `agreed` flipped cells, in `spoilt` clean ones, and in hidden ones.
        agreed, spoilt = np.ogrid[: flipped + 1, : flipped + 1]
        errors = flipped - agreed + spoilt
        passes = (spoilt <= agreed) & ((cells - hidden - errors) * right + errors * wrong >= needed)
        ways = np.bincount((agreed + spoilt)[passes], (comb(flipped, agreed) * comb(clean, spoilt))[passes], 1)
        ways = np.convolve(ways, comb(hidden, np.arange(hidden + 1)))[: cells + 1]
        chances.append(counts[: len(ways)] @ (ways / comb(cells, np.arange(len(ways)))))
    return max(chances)


def most_survived(shape: Shape, rng: np.random.Generator, damaged: float) -> int:
    """The most cells that may be scaled by `damaged`, so that nine in ten codes still read in any turn."""
    cells, low = shape[0] * shape[1], 0
    high = cells // 2 + 10
    while high - low > 1:
        count, read = (low + high) // 2, 0
        for turns in range(TRIALS):
            text = f"{rng.integers(10**6):06}"
            soft_bits = np.where(small_code.encode(text, shape), 0.9, -0.9)
            soft_bits[rng.permutation(cells).reshape(shape) < count] *= damaged
            found = decoding.decode(np.rot90(np.pad(soft_bits, 5, constant_values=-0.1), turns))
            assert found is None or found.text == text
            read += found is not None
        low, high = (count, high) if read >= 0.9 * TRIALS else (low, count)
    return low


def largest_margin(rng: np.random.Generator, count: int) -> float:
    """Among windows of noise, of larger codes of both versions, and of the right size but turned."""
    margins = []
    for number in range(count // 4):
        text = f"{number:06}"
        turned = np.rot90(small_code.encode(text, (11, 11)), number % 3 + 1)
        for bits in (rng.random((11, 11)) < 0.5, code.encode(text), small_code.encode(text, (17, 17)), turned):
            margins.append(small_code.best_match(np.where(bits[:11, :11], 0.55, -0.55)).margin)
    return max(margins)


def main() -> None:
    rng = np.random.default_rng(0)
    print("shape, flipped cells survived, hidden cells survived, log2 of the chance of another text")
    for shape in (shape for shape in small_code.SHAPES if shape[0] == shape[1]):
        (payload_bits, cells), size = small_code.generator_matrix(shape).shape, small_code.SHAPES[shape]
        counts = spectrum(cells, payload_bits + size.check_bits, size.check_bits)
        counts[: LEAST_DISTANCE[size.value_bits]] = 0
        chance = worst_chance(cells, payload_bits, counts)
        print(shape, most_survived(shape, rng, -1), most_survived(shape, rng, 0), f"{np.log2(chance):.1f}")
    print(f"largest margin of 4096 = 2^12 windows that are no such code: {largest_margin(rng, 4096):.1f} bits")


if __name__ == "__main__":
    main()
