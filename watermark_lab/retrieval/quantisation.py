"""Quantising an exported reader, with ranges from simulated patches."""

from pathlib import Path

import numpy as np

from watermark_lab.nn.quantisation import quantise_convolutions
from watermark_lab.prints.simulator import Simulator
from watermark_lab.retrieval.density import THRESHOLD
from watermark_lab.retrieval.runtime import in_onnx

_PATCHES = 96  # half of them set the ranges


def quantise(path: Path) -> float:
    """In place. Returns the mean change of the density on the bumps of other patches than those that set the ranges."""
    pictures = [Simulator().patch(np.random.default_rng(seed), 128).picture for seed in range(_PATCHES)]
    before = _bump_maps(path, pictures[1::2])
    quantise_convolutions(path, pictures[::2])
    change = np.abs(_bump_maps(path, pictures[1::2]) - before)
    return float(change[before >= min(THRESHOLD, before.max())].mean())


def _bump_maps(path: Path, pictures: list[np.ndarray]) -> np.ndarray:
    runtime = in_onnx(path)
    return np.array([runtime(picture)[0][0] for picture in pictures])
