"""The systematic repeat-accumulate code (Divsalar et al., 1998) that every printed code uses. It is an LDPC code.

Prints outlive software: nothing here may change what an existing name gives.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

REPEATS = 5


@dataclass(frozen=True)
class RepeatAccumulate:
    """A code that is laid out on the cells of a grid."""

    sums: sparse.csr_matrix  # which message bits enter each step of the accumulator
    cells: np.ndarray  # the cell of each codeword bit
    whitening: np.ndarray  # by cell
    checks: sparse.csr_matrix  # parity checks on the cells, once whitening is undone

    def codeword(self, message: np.ndarray) -> np.ndarray:
        """By cell, before whitening."""
        word = np.empty(len(self.cells), np.uint8)
        word[self.cells] = np.concatenate([message, np.cumsum(self.sums @ message) % 2])
        return word

    def message(self, codeword: np.ndarray) -> np.ndarray:
        return codeword[self.cells[: self.sums.shape[1]]]

    def unwhitened(self, soft_bits: np.ndarray) -> np.ndarray:
        """For each of many upright grids, by cell: from -1 where the codeword surely has a 1, to 1 for a 0."""
        return soft_bits.reshape(-1, len(self.cells)) * (2.0 * self.whitening - 1)

    def parity_score(self, soft_bits: np.ndarray) -> np.ndarray:
        """How well each of many upright grids meets the parity checks, in standard deviations above chance.

        This costs far less than decoding, so it can pick a code's size, place and turn from hundreds of guesses.
        """
        signs = self.unwhitened(soft_bits)
        met = np.multiply.reduceat(signs[:, self.checks.indices], self.checks.indptr[:-1], axis=1)
        return met.sum(1) / np.sqrt((met**2).sum(1) + 1e-9)


@cache
def repeat_accumulate(name: str, cell_count: int, message_bits: int) -> RepeatAccumulate:
    """The code whose pseudo-random choices follow from `name`."""
    parity = cell_count - message_bits
    repeated = np.concatenate([_shuffle(name, f"repeat{turn}", message_bits) for turn in range(REPEATS)])
    sums = np.zeros((parity, message_bits), np.uint8)
    np.bitwise_xor.at(sums, (np.arange(len(repeated)) * parity // len(repeated), repeated), 1)
    cells = _shuffle(name, "cells", cell_count)
    checks = np.empty((parity, cell_count), np.uint8)
    checks[:, cells] = np.hstack([sums, np.eye(parity, dtype=np.uint8) + np.eye(parity, k=-1, dtype=np.uint8)])
    whitening = random_bits(name, "whitening", cell_count)
    return RepeatAccumulate(sparse.csr_matrix(sums), cells, whitening, sparse.csr_matrix(checks))


def random_bits(name: str, purpose: str, count: int) -> np.ndarray:
    return np.frombuffer(_stream(name, purpose, count), np.uint8) & 1


def _stream(name: str, purpose: str, length: int) -> bytes:
    # A standard hash, because no library promises that its random numbers never change.
    return hashlib.shake_128(f"bumpcode/{name}/{purpose}".encode()).digest(length)


def _shuffle(name: str, purpose: str, count: int) -> np.ndarray:
    return np.argsort(np.frombuffer(_stream(name, purpose, 4 * count), ">u4"), kind="stable")
