"""Version 2 of the printed code: a short text as a small square or oblong. docs/code-format.md specifies it.

Prints outlive software: nothing here may change what an existing shape means.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from watermark_lab.errors import InputError
from watermark_lab.prints import packing
from watermark_lab.prints.code import from_utf8, to_utf8
from watermark_lab.prints.ldpc import beliefs, likeliest_codewords
from watermark_lab.prints.repeat_accumulate import RepeatAccumulate, random_bits, repeat_accumulate

Shape = tuple[int, int]  # rows, columns


class Size(NamedTuple):
    value_bits: int  # of the text
    check_bits: int
    seed: int  # of those tried, the one whose codewords lie furthest apart


SHAPES: dict[Shape, Size] = {
    (11, 11): Size(22, 20, 8),
    (8, 15): Size(22, 20, 21),
    (6, 20): Size(22, 20, 0),
    (12, 12): Size(32, 24, 94),
    (9, 16): Size(32, 24, 99),
    (7, 21): Size(32, 24, 98),
    (14, 14): Size(49, 32, 0),
    (11, 18): Size(49, 32, 1),
    (8, 25): Size(49, 32, 4),
    (17, 17): Size(81, 40, 1),
    (12, 24): Size(81, 40, 2),
    (9, 32): Size(81, 40, 2),
}
_VARIANT_BITS = 3
_ROUNDS = 12  # of belief propagation
_SUREST = 0.96  # a surer soft bit adds almost nothing when it is right, and takes much away when it is wrong


@dataclass(frozen=True)
class Match:
    """A grid that some text gives, and how well the soft bits support it.

    Soft bits that owe nothing to this code reach a `margin` of m with a chance of at most 2⁻ᵐ.
    """

    bits: np.ndarray
    margin: float
    lead: float  # over the next likeliest grid that was tried, also in bits

    @property
    def text(self) -> str:
        shape = self.bits.shape
        message = structure(shape).message(self.bits.ravel() ^ structure(shape).whitening)
        number = message[_VARIANT_BITS : _payload_bits(shape)]
        return from_utf8(packing.unpack(int("".join(map(str, number)), 2)))


def capacity(shape: Shape, like: str) -> int:
    """How many bytes the shape holds of a text with characters like these."""
    return packing.capacity(SHAPES[shape].value_bits, to_utf8(like))


def encode(text: str, shape: Shape) -> np.ndarray:
    """A boolean matrix, top row first, that is true where a bump stands."""
    if len(to_utf8(text)) > capacity(shape, text):
        raise InputError(f"{text!r} is too long for {shape[0]} × {shape[1]} cells")
    generator, number = generator_matrix(shape), packing.pack(to_utf8(text))
    payloads = [
        list(map(int, f"{variant:0{_VARIANT_BITS}b}{number:0{len(generator) - _VARIANT_BITS}b}"))
        for variant in range(1 << _VARIANT_BITS)
    ]
    variants = (np.array(payloads) @ generator % 2 != structure(shape).whitening).reshape(-1, *shape)
    return min(variants, key=_penalty)


def best_match(soft_bits: np.ndarray) -> Match:
    """The likeliest code for an upright grid of soft bits. There always is one: its margin says whether to trust it."""
    shape = soft_bits.shape
    layout, generator = structure(shape), generator_matrix(shape)
    signs = layout.unwhitened(soft_bits.clip(-_SUREST, _SUREST))[0]
    prior = 2 * np.arctanh(signs)
    # Where belief propagation swings without converging, its sum over the rounds ranks the bits better than its end.
    posterior = np.sum(list(islice(beliefs(layout.checks, np.zeros(layout.checks.shape[0]), prior), _ROUNDS)), 0)
    words = np.unique(np.vstack([likeliest_codewords(generator, prior, each) for each in (posterior, prior)]), axis=0)
    # The likelihood ratio against fair coins has a mean of 1 for a random word, so Markov's inequality bounds it.
    support = np.log2(1 + np.where(words, -signs, signs)).sum(1)
    second, best = np.argsort(support)[-2:]
    bits = (words[best] != layout.whitening).reshape(shape)
    return Match(bits, support[best] - len(generator), support[best] - support[second])


def structure(shape: Shape) -> RepeatAccumulate:
    return repeat_accumulate(_name(shape), shape[0] * shape[1], _payload_bits(shape) + SHAPES[shape].check_bits)


def _name(shape: Shape) -> str:
    return f"{shape[0]}x{shape[1]}.{SHAPES[shape].seed}"


def _payload_bits(shape: Shape) -> int:
    return _VARIANT_BITS + SHAPES[shape].value_bits + packing.MODE_BITS


@cache
def generator_matrix(shape: Shape) -> np.ndarray:
    """The codeword of each payload bit. Dense check bits rid the sparse code of its lightest words."""
    count = _payload_bits(shape)
    checks = random_bits(_name(shape), "checks", count * SHAPES[shape].check_bits).reshape(count, -1)
    return np.array([structure(shape).codeword(row) for row in np.hstack([np.eye(count, dtype=np.uint8), checks])])


def _penalty(bits: np.ndarray) -> int:
    """Low where half of the cells have a bump, each edge shows, and no area looks hidden."""
    edges = (bits[0], bits[-1], bits[:, 0], bits[:, -1])
    missing = sum(max(0, len(edge) // 3 - edge.sum()) for edge in edges)
    blanks = np.count_nonzero(~sliding_window_view(bits, (3, 3)).any((2, 3)))
    return int(abs(2 * bits.sum() - bits.size) + 8 * (missing + blanks))
