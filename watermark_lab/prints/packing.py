"""A short text as one whole number, which is smaller for digits and capitals than for other characters."""

from __future__ import annotations

import string
from itertools import count

from watermark_lab.errors import InputError

MODE_BITS = 2
# By mode. The fourth mode is kept for a later version.
_ALPHABETS = (string.digits.encode(), f"{string.digits}{string.ascii_uppercase}-./ ".encode(), bytes(range(256)))


def pack(text: bytes) -> int:
    """In bijective numeration, which has no zero, so that leading zeros count."""
    alphabet, value = _alphabet(text), 0
    for byte in text:
        value = value * len(alphabet) + alphabet.index(byte) + 1
    return value << MODE_BITS | _ALPHABETS.index(alphabet)


def unpack(number: int) -> bytes:
    value, mode = divmod(number, 1 << MODE_BITS)
    if mode >= len(_ALPHABETS):
        raise InputError("this code has a later format version; upgrade watermark_lab to read it")
    text = bytearray()
    while value:
        value, index = divmod(value - 1, len(_ALPHABETS[mode]))
        text.insert(0, _ALPHABETS[mode][index])
    return bytes(text)


def capacity(value_bits: int, like: bytes) -> int:
    """The length up to which every text in the alphabet of `like` has a value of at most so many bits."""
    last = _alphabet(like)[-1:]
    return next(length for length in count() if pack(last * (length + 1)).bit_length() > value_bits + MODE_BITS)


def _alphabet(text: bytes) -> bytes:
    return next(alphabet for alphabet in _ALPHABETS if set(text) <= set(alphabet))
