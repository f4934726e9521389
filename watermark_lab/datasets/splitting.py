"""Dividing photos, fonts and logos between training, validation and test."""

import hashlib
from collections.abc import Callable, Iterable
from typing import TypeVar

from watermark_lab.sampling import Split

T = TypeVar("T")


def split_by_name(items: Iterable[T], name: Callable[[T], str], held_out: float = 0.1) -> dict[Split, list[T]]:
    """Validation and test get `held_out` of the items each, and at least one if there are three."""
    ordered = sorted(items, key=lambda item: _rank(name(item)))
    count = max(1, round(len(ordered) * held_out)) if len(ordered) >= 3 else 0
    return {"test": ordered[:count], "val": ordered[count : 2 * count], "train": ordered[2 * count :]}


def split_of(name: str) -> Split:
    """5% test and 10% validate. Adding pictures to a set never moves one that is there into another split."""
    rank = _rank(name)
    return "test" if rank < 0.05 else "val" if rank < 0.15 else "train"


def _rank(name: str) -> float:
    return int.from_bytes(hashlib.sha1(name.encode(errors="replace")).digest()) / 2**160
