"""The splits of a dataset, and the random draws that both kinds of generated data use."""

import bisect
import itertools
from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar

import numpy as np

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

T = TypeVar("T")


def pick(rng: np.random.Generator, options: Sequence[T] | np.ndarray) -> T:
    return options[int(rng.integers(len(options)))]


def choose(rng: np.random.Generator, weights: Mapping[T, float]) -> T:
    """Several times quicker than `rng.choice`."""
    totals = list(itertools.accumulate(weights.values()))
    return list(weights)[bisect.bisect(totals, rng.random() * totals[-1])]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
