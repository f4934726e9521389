"""Marked photos made on the fly."""

import random
from typing import Protocol

import albumentations as A
import numpy as np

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
        self.augment = A.Compose(
            [
                A.HorizontalFlip(p=0.25),  # Seldom, or mirrored letters would give natural text away.
                A.RandomBrightnessContrast(0.15, 0.2),
                A.RGBShift(p=0.3),
                A.ChannelShuffle(p=0.1),
                A.ToGray(p=0.04),
            ]
        )

    def size(self, split: Split) -> int:
        return self.sizes[split]

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        rng = sample_rng(seed, split, index)
        photo = self.photos.draw(split, rng)
        if split == "train":
            # Left to itself, albumentations repeats one sequence in every worker and rank.
            self.augment.set_random_state(rng, random.Random(int(rng.integers(2**63))))
            photo = self.augment(image=photo)["image"]
        return self.recipe.mark(np.ascontiguousarray(photo), marks, split, rng)
