"""Version 1 of the printed code: any text of up to 96 bytes, as a large square. docs/code-format.md specifies it.

Prints outlive software: nothing here may change what an existing size and version mean.
"""

from __future__ import annotations

import hashlib

import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.prints.ldpc import likeliest_errors
from watermark_lab.prints.repeat_accumulate import RepeatAccumulate, repeat_accumulate

VERSION = 1
# Cells along a side: bytes of text.
CAPACITIES = {16: 5, 19: 10, 22: 16, 26: 24, 30: 36, 34: 48, 39: 64, 46: 96}
_CHECKSUM_BYTES = 6
_PADDING = b"\xff"  # never occurs in UTF-8


def size_for(text: str) -> int:
    """The side of the smallest grid that holds the text."""
    length = len(to_utf8(text))
    for size, capacity in CAPACITIES.items():
        if length <= capacity:
            return size
    raise InputError(f"the text is {length} bytes of UTF-8, and the largest code holds {capacity}")


def encode(text: str, least_size: int = 0) -> np.ndarray:
    """A square boolean matrix, top row first, that is true where a bump stands."""
    size = min(size for size in CAPACITIES if size >= max(least_size, size_for(text)))
    layout = structure(size)
    body = bytes([VERSION]) + to_utf8(text).ljust(CAPACITIES[size], _PADDING)
    message = np.unpackbits(np.frombuffer(body + _checksum(body), np.uint8))
    return (layout.codeword(message) ^ layout.whitening).astype(bool).reshape(size, size)


def decode(soft_bits: np.ndarray) -> str | None:
    """The text of an upright grid of soft bits, or None if it cannot be corrected to a valid code."""
    layout = structure(len(soft_bits))
    seen = (soft_bits.ravel() > 0).astype(np.uint8) ^ layout.whitening
    error_rates = np.clip((1 - np.abs(soft_bits.ravel())) / 2, 0.001, 0.499)
    corrected = seen ^ likeliest_errors(layout.checks, layout.checks @ seen % 2, error_rates)
    message = np.packbits(layout.message(corrected)).tobytes()
    body = message[:-_CHECKSUM_BYTES]
    if message[-_CHECKSUM_BYTES:] != _checksum(body):
        return None
    if body[0] != VERSION:
        raise InputError(f"this code has format version {body[0]}; upgrade watermark_lab to read it")
    return from_utf8(body[1:].rstrip(_PADDING))


def from_utf8(stored: bytes) -> str:
    try:
        return stored.decode()
    except UnicodeDecodeError as error:
        raise InputError("this code is intact, but what it holds is not UTF-8") from error


def to_utf8(text: str) -> bytes:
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


def structure(size: int) -> RepeatAccumulate:
    return repeat_accumulate(str(size), size * size, 8 * (1 + CAPACITIES[size] + _CHECKSUM_BYTES))
