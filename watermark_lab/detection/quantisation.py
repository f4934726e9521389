"""Quantising an exported detector, with ranges from the built-in photos."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from watermark_lab.datasets.backgrounds import BuiltinPhotos
from watermark_lab.datasets.generated import GeneratedSource
from watermark_lab.datasets.wild_recipe import WildRecipe
from watermark_lab.detection.inference import Detector
from watermark_lab.nn.quantisation import quantise_convolutions
from watermark_lab.sampling import Split

_PICTURES = {"train": 48, "val": 24}  # to set the ranges, and to check the result
_SIDE = 256


def quantise(path: Path) -> float:
    """In place. Returns the mean change in the scores of other pictures than those that set the ranges."""
    source = GeneratedSource(BuiltinPhotos(_SIDE), WildRecipe(), {})
    held_out = list(_pictures(source, "val"))
    before = _scores(path, held_out)
    quantise_convolutions(path, _pictures(source, "train"))
    return float(np.abs(_scores(path, held_out) - before).mean())


def _scores(path: Path, pictures: list[np.ndarray]) -> np.ndarray:
    return np.array([found.score for found in Detector(path).find(pictures)])


def _pictures(source: GeneratedSource, split: Split) -> Iterator[np.ndarray]:
    """Two in three are marked. Some have white borders, as img2dataset adds them."""
    for index in range(_PICTURES[split]):
        picture = source.sample(split, index, 0, index % 3).marked
        if index % 4 == 0:
            picture = np.array(ImageOps.pad(Image.fromarray(picture[: 2 * _SIDE // 3]), (_SIDE, _SIDE), color="white"))
        yield picture
