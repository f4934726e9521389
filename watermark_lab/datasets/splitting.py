"""Dividing photos, fonts and logos between training, validation and test."""

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from watermark_lab.errors import InputError
from watermark_lab.sampling import SPLITS, Split

T = TypeVar("T")
_FOLDERS: dict[Split, str] = {"train": r"train(ing)?", "val": r"val(id(ation)?)?", "test": r"test(ing)?"}


def split_by_name(items: Iterable[T], name: Callable[[T], str], held_out: float = 0.1) -> dict[Split, list[T]]:
    """Validation and test get `held_out` of the items each, and at least one if there are three."""
    ordered = sorted(items, key=lambda item: _rank(name(item)))
    count = max(1, round(len(ordered) * held_out)) if len(ordered) >= 3 else 0
    return {"test": ordered[:count], "val": ordered[count : 2 * count], "train": ordered[2 * count :]}


def split_by_folder(names: Iterable[str], needed: bool = True) -> dict[Split, list[str]]:
    """Paths in a folder such as `train`, `valid` or `test2017` keep to it. A missing split is taken from training."""
    splits: dict[Split, list[str]] = {split: [] for split in SPLITS}
    for name in sorted(names, key=_rank):
        named = (split for split, word in _FOLDERS.items() if re.search(rf"(^|/){word}\d*(_images)?/", name.lower()))
        splits[next(named, "train")].append(name)
    for split, spare in split_by_name(splits["train"], str).items():
        if not splits[split]:
            splits[split], taken = spare, set(spare)
            splits["train"] = [name for name in splits["train"] if name not in taken]
    if needed and not all(splits.values()):
        counts = ", ".join(f"{len(names)} for {split}" for split, names in splits.items())
        raise InputError(f"too few pictures of one kind: {counts}; each needs at least one")
    return splits


def split_of(name: str) -> Split:
    """5% test and 10% validate. Adding pictures to a set never moves one that is there into another split."""
    rank = _rank(name)
    return "test" if rank < 0.05 else "val" if rank < 0.15 else "train"


def _rank(name: str) -> float:
    return int.from_bytes(hashlib.sha1(name.encode(errors="replace")).digest()) / 2**160
