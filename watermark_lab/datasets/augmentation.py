"""Changes to a training background, made before it is marked."""

import random

import albumentations as A
import cv2
import numpy as np


class Augmentation:
    def __init__(self, *transforms: A.BasicTransform) -> None:
        self.pipeline = A.Compose(list(transforms))

    def __call__(self, picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # Left to itself, albumentations repeats one sequence in every worker and rank.
        self.pipeline.set_random_state(rng, random.Random(int(rng.integers(2**63))))
        return np.ascontiguousarray(self.pipeline(image=picture)["image"])


def for_photos() -> Augmentation:
    return Augmentation(
        A.HorizontalFlip(p=0.25),  # Seldom, or mirrored letters would give natural text away.
        A.RandomBrightnessContrast(0.15, 0.2),
        A.RGBShift(p=0.3),
        A.ChannelShuffle(p=0.1),
        A.ToGray(p=0.04),
    )


def for_products() -> Augmentation:
    """White stays white. Shops leave wider margins than catalogues do, and that is where their logos go."""
    margins = A.Affine((0.6, 1), (-0.08, 0.08), keep_ratio=True, fill=(255, 255, 255), p=0.4)
    return Augmentation(A.RandomGamma((60, 220), p=0.4), A.ChannelShuffle(p=0.5), margins)


def for_graphics() -> Augmentation:
    return Augmentation(A.RandomGamma((60, 150), p=0.3), A.ChannelShuffle(p=0.5), A.InvertImg(p=0.08))


def into_new_scenes() -> Augmentation:
    """A detector learns its photos by heart. Each change here brings its false alarms on them back."""
    return Augmentation(
        A.Affine((0.5, 1.1), (-0.2, 0.2), rotate=(-12, 12), keep_ratio=True, border_mode=cv2.BORDER_REFLECT, p=0.7),
        A.HueSaturationValue(90, (-30, 50), 0, p=0.35),
        A.Sharpen((0.05, 0.25), (1, 1), p=0.3),
        A.InvertImg(p=0.1),
    )
