"""Decoding a low-density parity-check code: sum-product belief propagation, then ordered statistics.

PyPI's `ldpc` does the same, but installs a quantum simulator and a test runner with it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

_ITERATIONS = 60
_SUREST = 1 - 1e-15  # keeps the messages finite


def likeliest_errors(checks: sparse.csr_matrix, syndrome: np.ndarray, error_rates: np.ndarray) -> np.ndarray:
    """The bits to flip so that every check holds. `error_rates` lie strictly between 0 and 0.5."""
    prior = np.log((1 - error_rates) / error_rates)
    for posterior in islice(beliefs(checks, syndrome, prior), _ITERATIONS):
        errors = (posterior <= 0).astype(np.uint8)
        if np.array_equal(checks @ errors % 2, syndrome):
            return errors
    return _ordered_statistics(checks, syndrome, posterior)


def beliefs(checks: sparse.csr_matrix, syndrome: np.ndarray, prior: np.ndarray) -> Iterator[np.ndarray]:
    """The log odds that each bit is 0, after each round of sum-product belief propagation."""
    # One entry for each edge of the Tanner graph, in the order of the checks.
    check_of, bit_of = np.repeat(np.arange(checks.shape[0]), np.diff(checks.indptr)), checks.indices
    signs = 1 - 2.0 * syndrome
    posterior, to_bits = prior, np.zeros(len(bit_of))
    while True:
        to_checks = np.tanh((posterior[bit_of] - to_bits) / 2)
        to_checks[to_checks == 0] = 1e-30
        others = (signs * np.multiply.reduceat(to_checks, checks.indptr[:-1]))[check_of] / to_checks
        to_bits = 2 * np.arctanh(others.clip(-_SUREST, _SUREST))
        posterior = prior + np.bincount(bit_of, to_bits, len(prior))
        yield posterior


def likeliest_codewords(generator: np.ndarray, prior: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """Ordered-statistics decoding of order 2 (Fossorier and Lin, 1995). Both log odds are for a bit being 0.

    Of the codewords that differ from `posterior` in at most two of its surest independent bits, these are the
    two likeliest by `prior`.
    """
    rows, pivots = generator.astype(bool), np.full(len(generator), -1)
    for bit in np.argsort(-np.abs(posterior), kind="stable"):
        free = rows[:, bit] & (pivots < 0)
        if free[row := free.argmax()]:
            pivots[row], pivot = bit, rows[row].copy()
            rows[rows[:, bit]] ^= pivot
            rows[row] = pivot
            if pivots.min() >= 0:
                break
    nearest = np.logical_xor.reduce(rows[posterior[pivots] < 0])
    flips = np.vstack([rows, np.zeros_like(nearest)])
    # As signs, the sum of codewords is their product, so one matrix product scores every pair of flips.
    signs = 1.0 - 2 * flips
    scores = (signs * np.where(nearest, -prior, prior)) @ signs.T
    first, second = np.append(np.triu_indices(len(flips), 1), [[-1], [-1]], axis=1)
    best = np.argpartition(scores[first, second], -2)[-2:]
    return nearest ^ flips[first[best]] ^ flips[second[best]]


def _ordered_statistics(checks: sparse.csr_matrix, syndrome: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """Explain the syndrome with the most suspect bits whose columns are independent, by Gaussian elimination."""
    count = len(posterior)
    columns = np.packbits(checks.T.toarray(), axis=1)
    # A vector over GF(2) is an integer: the checks in its high bits, and in its low ones the columns that it sums.
    basis: dict[int, int] = {}  # by the highest bit

    def reduced(vector: int) -> int:
        while (pivot := vector.bit_length()) in basis:
            vector ^= basis[pivot]
        return vector

    remainder = int.from_bytes(np.packbits(syndrome)) << count
    for bit in np.argsort(posterior, kind="stable").tolist():
        vector = reduced(int.from_bytes(columns[bit]) << count | 1 << bit)
        if vector.bit_length() > count:
            basis[vector.bit_length()] = vector
            remainder = reduced(remainder)
            if remainder.bit_length() <= count:
                break
    return np.array([remainder >> bit & 1 for bit in range(count)], np.uint8)
