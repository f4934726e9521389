"""Text as a square of bumps, and back. docs/code-format.md specifies the format.

Prints outlive software: nothing here may change what an existing size and version mean.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from watermark_lab.errors import InputError
from watermark_lab.prints.ldpc import likeliest_errors

VERSION = 1
# Cells along a side: bytes of text.
CAPACITIES = {16: 5, 19: 10, 22: 16, 26: 24, 30: 36, 34: 48, 39: 64, 46: 96}
_CHECKSUM_BYTES = 6
_PADDING = b"\xff"  # never occurs in UTF-8
_REPEATS = 5


@dataclass(frozen=True)
class _Structure:
    """A systematic repeat-accumulate code, which is a kind of LDPC code, laid out on the cells."""

    sums: sparse.csr_matrix  # which message bits enter each step of the accumulator
    cells: np.ndarray  # the cell of each codeword bit
    whitening: np.ndarray  # by cell
    checks: sparse.csr_matrix  # parity checks on the cells, once whitening is undone


def size_for(text: str) -> int:
    """The side of the smallest grid that holds the text."""
    length = len(_utf8(text))
    for size, capacity in CAPACITIES.items():
        if length <= capacity:
            return size
    raise InputError(f"the text is {length} bytes of UTF-8, and the largest code holds {capacity}")


def encode(text: str, least_size: int = 0) -> np.ndarray:
    """A square boolean matrix, top row first, that is true where a bump stands."""
    size = min(size for size in CAPACITIES if size >= max(least_size, size_for(text)))
    structure = _structure(size)
    body = bytes([VERSION]) + _utf8(text).ljust(CAPACITIES[size], _PADDING)
    message = np.unpackbits(np.frombuffer(body + _checksum(body), np.uint8))
    cells = np.empty(size * size, np.uint8)
    cells[structure.cells] = np.concatenate([message, np.cumsum(structure.sums @ message) % 2])
    return (cells ^ structure.whitening).astype(bool).reshape(size, size)


def parity_score(soft_bits: np.ndarray) -> np.ndarray:
    """How well each of many upright grids meets the parity checks, in standard deviations above chance.

    A soft bit runs from -1 (surely flat) through 0 (not seen) to 1 (surely a bump). This costs far
    less than decoding, so it can pick a code's size, place and orientation from hundreds of guesses.
    """
    structure = _structure(soft_bits.shape[-1])
    signs = soft_bits.reshape(len(soft_bits), -1) * (2.0 * structure.whitening - 1)
    met = np.multiply.reduceat(signs[:, structure.checks.indices], structure.checks.indptr[:-1], axis=1)
    return met.sum(1) / np.sqrt((met**2).sum(1) + 1e-9)


def decode(soft_bits: np.ndarray) -> str | None:
    """The text of an upright grid of soft bits, or None if it cannot be corrected to a valid code."""
    structure = _structure(len(soft_bits))
    seen = (soft_bits.ravel() > 0).astype(np.uint8) ^ structure.whitening
    error_rates = np.clip((1 - np.abs(soft_bits.ravel())) / 2, 0.001, 0.499)
    corrected = seen ^ likeliest_errors(structure.checks, structure.checks @ seen % 2, error_rates)
    message = np.packbits(corrected[structure.cells[: structure.sums.shape[1]]]).tobytes()
    body = message[:-_CHECKSUM_BYTES]
    if message[-_CHECKSUM_BYTES:] != _checksum(body):
        return None
    if body[0] != VERSION:
        raise InputError(f"this code has format version {body[0]}; upgrade watermark_lab to read it")
    try:
        return body[1:].rstrip(_PADDING).decode()
    except UnicodeDecodeError as error:
        raise InputError("this code is intact, but what it holds is not UTF-8") from error


def _utf8(text: str) -> bytes:
    if not isinstance(text, str):
        raise InputError(f"the text must be a string, and {text!r} is of type {type(text).__name__}")
    if not text:
        raise InputError("the text is empty")
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise InputError("the text is not valid Unicode; check the terminal's encoding") from error


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()[:_CHECKSUM_BYTES]


def _stream(size: int, purpose: str, length: int) -> bytes:
    # A standard hash, because no library promises that its random numbers never change.
    return hashlib.shake_128(f"bumpcode/{size}/{purpose}".encode()).digest(length)


def _shuffle(size: int, purpose: str, count: int) -> np.ndarray:
    return np.argsort(np.frombuffer(_stream(size, purpose, 4 * count), ">u4"), kind="stable")


@cache
def _structure(size: int) -> _Structure:
    total = size * size
    message = 8 * (1 + CAPACITIES[size] + _CHECKSUM_BYTES)
    parity = total - message
    repeated = np.concatenate([_shuffle(size, f"repeat{turn}", message) for turn in range(_REPEATS)])
    sums = np.zeros((parity, message), np.uint8)
    np.bitwise_xor.at(sums, (np.arange(len(repeated)) * parity // len(repeated), repeated), 1)
    cells = _shuffle(size, "cells", total)
    checks = np.empty((parity, total), np.uint8)
    checks[:, cells] = np.hstack([sums, np.eye(parity, dtype=np.uint8) + np.eye(parity, k=-1, dtype=np.uint8)])
    whitening = np.frombuffer(_stream(size, "whitening", total), np.uint8) & 1
    return _Structure(sparse.csr_matrix(sums), cells, whitening, sparse.csr_matrix(checks))
