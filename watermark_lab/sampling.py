"""The splits of a dataset, and the random draws that both kinds of generated data use."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import numpy as np

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

T = TypeVar("T")


def pick(rng: np.random.Generator, options: Sequence[T] | np.ndarray) -> T:
    return options[int(rng.integers(len(options)))]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
