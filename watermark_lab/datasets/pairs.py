"""Plain PyTorch datasets of marked and clean pictures, as a source for detection and removal."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Protocol

import cv2
import numpy as np

from watermark_lab.boxes import box_around
from watermark_lab.datasets.sample import VISIBLE, Sample, sample_rng
from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb
from watermark_lab.sampling import SPLITS, Split

_NOISE = 8  # of 255; a smaller difference between the two pictures is taken for compression
_JOINING = np.ones((5, 5), np.uint8)
_LEAST_HEADROOM = 16  # of 255; nearer to black or white, a difference says little about opacity


class Pairs(Protocol):
    """Item `i` is a dict with `marked` and `clean`, and optionally `mask`, `alpha`, `boxes` and `name`.

    Pictures are paths, PIL images, uint8 arrays or CHW tensors.
    """

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> Mapping[str, Any]: ...


class PairedSource:
    """`sizes` limits how many items validate and test."""

    def __init__(self, train: Pairs, val: Pairs, test: Pairs, sizes: Mapping[str, int | None] | None = None) -> None:
        self.datasets, self.sizes = dict(zip(SPLITS, (train, val, test), strict=True)), sizes or {}
        for split, dataset in self.datasets.items():
            if not len(dataset):
                raise InputError(f"the {split} split of {type(dataset).__name__} is empty")

    def size(self, split: Split) -> int:
        available = len(self.datasets[split])
        return min(available, self.sizes.get(split) or available)

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        dataset = self.datasets[split]
        if split == "train":  # Each pass takes every item once, in a new order.
            lap, index = divmod(index, len(dataset))
            index = int(_order(seed, lap, len(dataset))[index])
        try:
            item = dataset[index]
        except OSError as error:  # An unreadable file is named and skipped, as in every dataset.
            raise InputError(f"{split} item {index}: {error}") from error
        if not (isinstance(item, Mapping) and {"marked", "clean"} <= item.keys()):
            raise InputError(f"the items of {type(dataset).__name__} must be dicts with 'marked' and 'clean'")
        sample = _as_sample(item, f"{split} item {item.get('name', index)}")
        return sample if marks else Sample.unmarked(sample.clean)


def _as_sample(item: Mapping[str, Any], name: str) -> Sample:
    pictures = {key: _pixels(item[key]) for key in ("marked", "clean", "mask", "alpha") if item.get(key) is not None}
    if len({picture.shape for picture in pictures.values()}) > 1:
        raise InputError(f"{name}: its pictures differ in size")
    marked, clean = pictures["marked"], pictures["clean"]
    mask = as_mask(pictures["mask"]) if "mask" in pictures else where_they_differ(marked, clean)
    alpha = pictures["alpha"][..., 0].copy() if "alpha" in pictures else None
    sample = Sample(marked, clean, mask, alpha, box_around(mask > VISIBLE), name=_plain(item.get("name", "")))
    boxes = item.get("boxes")
    return sample if boxes is None else replace(sample, boxes=np.asarray(boxes, np.float32).reshape(-1, 4))


def _plain(name: object) -> str:
    """As a path that cannot leave the folder in which results are saved under it."""
    return "/".join(part for part in str(name).replace("\\", "/").split("/") if part.strip("."))


def as_mask(pixels: np.ndarray) -> np.ndarray:
    """From RGB, in which a mask may be stored as 0 and 1, or in any one colour."""
    mask = pixels.max(axis=2)
    return mask * np.uint8(255 if mask.max() == 1 else 1)


def where_they_differ(marked: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """The mask of a mark, even if both pictures were compressed or resized on their own.

    Those errors change sign from pixel to pixel, so a blur removes most. Of what is left, only the patches count that
    are somewhere nearly as strong as the mark.
    """
    difference = marked.astype(np.float32) - clean
    sharp, smooth = (np.abs(x).max(axis=2) for x in (difference, cv2.GaussianBlur(difference, (0, 0), 1.2)))
    noise = np.quantile(smooth[::2, ::2], 0.6)
    differs = (sharp > max(_NOISE, 3 * noise)) & (smooth > max(_NOISE / 4, min(0.15 * smooth.max(), 12 * noise)))
    _, patches = cv2.connectedComponents(cv2.dilate(differs.view(np.uint8), _JOINING))
    strong = differs & (smooth > max(_NOISE, min(0.4 * smooth.max(), 12 * noise)))
    return (differs & np.isin(patches, np.unique(patches[strong]))).astype(np.uint8) * 255


def least_alpha(marked: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """The least opacity that explains each pixel's change, as uint8. It is exact for a white or black mark."""
    change = marked.astype(np.float32) - clean
    headroom = np.where(change > 0, 255 - clean, clean).clip(min=_LEAST_HEADROOM)
    return (255 * (np.abs(change) / headroom).max(axis=2).clip(max=1)).round().astype(np.uint8)


def _pixels(picture: Any) -> np.ndarray:
    if hasattr(picture, "permute"):  # a tensor
        picture = picture.mul(255).round().clamp(0, 255).byte() if picture.is_floating_point() else picture
        picture = (picture.permute(1, 2, 0).squeeze(2) if picture.ndim == 3 else picture).numpy()
    if isinstance(picture, np.ndarray) and picture.dtype == bool:
        picture = picture.astype(np.uint8) * 255
    return read_rgb(picture)


@lru_cache(maxsize=4)
def _order(seed: int, lap: int, size: int) -> np.ndarray:
    return sample_rng(seed, "train", lap, purpose=3).permutation(size)
