"""Marked photos made on the fly."""

from typing import Protocol

import numpy as np

from watermark_lab.datasets import augmentation
from watermark_lab.datasets.backgrounds import Photos
from watermark_lab.datasets.sample import Sample, sample_rng
from watermark_lab.errors import InputError
from watermark_lab.sampling import Split


class Recipe(Protocol):
    def mark(self, photo: np.ndarray, marks: int, split: Split, rng: np.random.Generator) -> Sample:
        """`photo` with up to that many marks, from those of the split."""


class GeneratedSource:
    def __init__(self, photos: Photos, recipe: Recipe, sizes: dict[str, int], **_: object) -> None:
        """Other keys of the config, such as `root`, only feed `photos` and `recipe`."""
        if None in sizes.values():
            raise InputError("generated data has no end, so data.sizes must be numbers")
        self.photos, self.recipe, self.sizes = photos, recipe, sizes
        self.augment = augmentation.for_photos()

    def size(self, split: Split) -> int:
        return self.sizes[split]

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        rng = sample_rng(seed, split, index)
        photo = self.photos.draw(split, rng)
        if split == "train":
            photo = self.augment(photo, rng)
        return self.recipe.mark(np.ascontiguousarray(photo), marks, split, rng)
