"""Dividing photos, fonts and logos between training, validation and test."""

import hashlib
from collections.abc import Callable, Iterable
from typing import TypeVar

from watermark_lab.sampling import Split

T = TypeVar("T")


def split_by_name(items: Iterable[T], name: Callable[[T], str], held_out: float = 0.1) -> dict[Split, list[T]]:
    """Validation and test get `held_out` of the items each, and at least one if there are three."""
    ordered = sorted(items, key=lambda item: hashlib.sha1(name(item).encode(errors="replace")).digest())
    count = max(1, round(len(ordered) * held_out)) if len(ordered) >= 3 else 0
    return {"test": ordered[:count], "val": ordered[count : 2 * count], "train": ordered[2 * count :]}
