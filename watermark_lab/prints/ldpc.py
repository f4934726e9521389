"""Decoding a low-density parity-check code: sum-product belief propagation, then ordered statistics of order 0.

PyPI's `ldpc` does the same, but installs a quantum simulator and a test runner with it.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

_ITERATIONS = 60
_SUREST = 1 - 1e-15  # keeps the messages finite


def likeliest_errors(checks: sparse.csr_matrix, syndrome: np.ndarray, error_rates: np.ndarray) -> np.ndarray:
    """The bits to flip so that every check holds. `error_rates` lie strictly between 0 and 0.5."""
    prior = np.log((1 - error_rates) / error_rates)
    # One entry for each edge of the Tanner graph, in the order of the checks.
    check_of, bit_of = np.repeat(np.arange(checks.shape[0]), np.diff(checks.indptr)), checks.indices
    signs = 1 - 2.0 * syndrome
    posterior, to_bits = prior, np.zeros(len(bit_of))
    for _ in range(_ITERATIONS):
        to_checks = np.tanh((posterior[bit_of] - to_bits) / 2)
        to_checks[to_checks == 0] = 1e-30
        others = (signs * np.multiply.reduceat(to_checks, checks.indptr[:-1]))[check_of] / to_checks
        to_bits = 2 * np.arctanh(others.clip(-_SUREST, _SUREST))
        posterior = prior + np.bincount(bit_of, to_bits, len(prior))
        errors = (posterior <= 0).astype(np.uint8)
        if np.array_equal(checks @ errors % 2, syndrome):
            return errors
    return _ordered_statistics(checks, syndrome, posterior)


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
