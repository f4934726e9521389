"""Photos, product shots and graphics, each with the marks that such pictures carry. The shipped models train on it."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from watermark_lab.datasets import augmentation
from watermark_lab.datasets.backgrounds import existing_folder, expect_layout, listed_in
from watermark_lab.datasets.layouts import Overlay
from watermark_lab.datasets.sample import KINDS, Kind, Sample, sample_rng
from watermark_lab.datasets.splitting import split_of
from watermark_lab.datasets.wild_recipe import WildRecipe, as_published, lay, lay_on_crop, through_jpeg
from watermark_lab.errors import InputError
from watermark_lab.images import find_pictures, read_rgb
from watermark_lab.marks.placing import scaled
from watermark_lab.sampling import SPLITS, Split, choose, log_uniform, pick

_LONGEST_SIDE = 640
_CROPS_PER_PICTURE = 4  # Decoding is most of a crop's cost.
_DIFFICULT_REPEATS = 3
_SMALL = 300  # Pictures under this size are mostly thumbnails, which datasets pad to a square.

_read = lru_cache(maxsize=1)(partial(read_rgb, longest_side=_LONGEST_SIDE))


class MixedSource:
    def __init__(
        self,
        root: str | None,
        shares: Mapping[str, float],
        sizes: Mapping[str, int],
        restage: float = 0,
        difficult: str | None = None,
        reuse: int = 1,
    ) -> None:
        """`shares` weighs the folders `KIND/NAME` of `root`. Its `fonts` and `logos` are used if they exist.

        `reuse` is how many training samples share a decoded picture, and how many share a drawn mark.
        """
        if not isinstance(reuse, int) or reuse < 1:
            raise InputError(f"data.reuse must be a whole number from 1, not {reuse}")
        folder, self.reuse = existing_folder(root), reuse
        self.shares, self.sizes = {name: share for name, share in shares.items() if share}, sizes
        if unknown := [name for name in self.shares if _kind(name) not in KINDS]:
            raise InputError(f"data.shares: {unknown[0]} must lie in one of the folders {', '.join(KINDS)}")
        expect_layout(folder, [folder / name for name in self.shares])
        self.paths = {name: _split_files(folder / name) for name in self.shares}
        if difficult is not None:
            every = [path for splits in self.paths.values() for paths in splits.values() for path in paths]
            named = listed_in(Path(difficult).expanduser(), folder, every)
            for splits in self.paths.values():
                splits["train"] += [path for path in splits["train"] if path in named] * _DIFFICULT_REPEATS
        fonts, logos = (str(path) if path.is_dir() else None for path in (folder / "fonts", folder / "logos"))
        self.recipe = WildRecipe(fonts, logos, restage)
        self.augment = {
            "photos": augmentation.for_photos(),
            "products": augmentation.for_products(),
            "graphics": augmentation.for_graphics(),
        }

    def size(self, split: Split) -> int:
        return self.sizes[split]

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        rng = sample_rng(seed, split, index)
        folder = choose(rng, self.shares)
        picture, kind = _read(pick(rng, self.paths[folder][split])), _kind(folder)
        picture = scaled(picture, min(1, pick(rng, [512, 512, _LONGEST_SIDE]) / max(picture.shape)))
        return self.recipe.mark_as(self._varied(picture, kind, split, rng), kind, marks, split, rng)

    def whole(self, index: int, seed: int, marks: int, size: tuple[int, int]) -> Sample:
        picture, kind, block, own_marks = self._ingredients(index, seed, self.reuse)
        rng, inner = sample_rng(seed, "train", index), _content_size(size, block)
        # As in use, some pictures are marked and compressed at a larger size, and shrunk for the detector.
        zoom = block.uniform(1.1, 1.4) if block.random() < 0.3 else 1
        before = round(inner[0] * zoom), round(inner[1] * zoom)
        overlays = (_overlay(self.recipe, kind, before, (seed, own_marks, number)) for number in range(marks))
        sample = lay(self._varied(_framed(picture, *before, rng), kind, "train", rng), kind, overlays)
        return as_published(sample, rng, with_clean=False).resized(inner).padded(size, pick(rng, [255, 255, 255, 0]))

    def crop(self, index: int, seed: int, size: tuple[int, int], thickness: int = 0) -> Sample:
        picture, kind, _, own_mark = self._ingredients(index, seed, max(self.reuse, _CROPS_PER_PICTURE))
        overlay, place, before = _cropped_overlay(self.recipe, kind, size, thickness, (seed, own_mark))
        if (needed := np.divide(before, picture.shape[:2]).max()) > 1:
            picture = scaled(picture, needed * 1.01)
        top, left = (place * np.subtract(picture.shape[:2], before)).astype(int)
        rng = sample_rng(seed, "train", index)
        window = self.augment[kind](picture[top : top + before[0], left : left + before[1]], rng)
        return as_published(lay_on_crop(window, kind, overlay).resized(size), rng)

    def _ingredients(self, index: int, seed: int, run: int) -> tuple[np.ndarray, Kind, np.random.Generator, int]:
        """A training sample's picture, its kind, the choices that its block shares, and the number of its marks.

        A block of consecutive samples is a table: each of `reuse` pictures of one folder gets each of `run` marks.
        """
        block = sample_rng(seed, "train", index // (run * self.reuse), purpose=3)
        folder = choose(block, self.shares)
        path = pick(sample_rng(seed, "train", index // run, purpose=4), self.paths[folder]["train"])
        return _read(path), _kind(folder), block, index - index % (run * self.reuse) + index % run

    def _varied(self, picture: np.ndarray, kind: Kind, split: Split, rng: np.random.Generator) -> np.ndarray:
        if split != "train":
            return picture
        picture = self.augment[kind](picture, rng)
        if rng.random() < 0.1:  # A mark that is cleaner than its scene must not be the only kind there is.
            picture = through_jpeg(picture, int(rng.integers(40, 90)))
        return self.recipe.staged(picture, split, rng) if kind == "photos" else picture


def _kind(folder: str) -> Kind:
    return cast(Kind, folder.split("/")[0])


@lru_cache(maxsize=64)
def _overlay(recipe: WildRecipe, kind: Kind, size: tuple[int, int], key: tuple[int, int, int]) -> Overlay:
    seed, index, number = key
    return recipe.overlay(kind, size, number, "train", sample_rng(seed, "train", index, purpose=5 + number))


@lru_cache(maxsize=16)
def _cropped_overlay(
    recipe: WildRecipe, kind: Kind, size: tuple[int, int], thickness: int, key: tuple[int, int]
) -> tuple[Overlay, np.ndarray, tuple[int, int]]:
    """Also the size at which the crop is marked, since a picture may be resized afterwards."""
    rng = sample_rng(key[0], "train", key[1], purpose=5)
    zoom = rng.uniform(0.8, 1.3) if rng.random() < 0.2 else 1
    before = round(size[0] * zoom), round(size[1] * zoom)
    # A remover is told where the mark is, so on a plain ground it may practise on any mark.
    return *recipe.cropped_overlay(kind if rng.random() < 0.7 else "photos", before, thickness, rng), before


def _split_files(folder: Path) -> dict[Split, list[str]]:
    splits: dict[Split, list[str]] = {split: [] for split in SPLITS}
    for path in find_pictures(folder):
        splits[split_of(path.name)].append(str(path))
    if empty := [split for split, paths in splits.items() if not paths]:
        raise InputError(f"{folder} has too few pictures: none falls into the {empty[0]} split")
    return splits


def _content_size(size: tuple[int, int], rng: np.random.Generator) -> tuple[int, int]:
    """`size`, or that of a picture of another shape, which will be padded to it."""
    if rng.random() >= (0.6 if max(size) < _SMALL else 0.05):
        return size
    shape = np.array([1, log_uniform(rng, 0.6, 1.9)])
    height, width = np.maximum(np.divide(size, shape).min() * shape, 32).round().astype(int).tolist()
    return height, width


def _framed(picture: np.ndarray, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Brought to that size by stretching it a little and cropping the rest."""
    mismatch = (width / height) / (picture.shape[1] / picture.shape[0])
    mismatch /= np.clip(mismatch ** rng.uniform(0.3, 1), 0.7, 1 / 0.7)
    kept = np.array([min(1, 1 / mismatch), min(1, mismatch)]) * pick(rng, [1, 1, log_uniform(rng, 0.7, 1)])
    rows, columns = np.maximum(kept * picture.shape[:2], 1).astype(int)
    top, left = (np.subtract(picture.shape[:2], (rows, columns)) * rng.uniform(-0.3, 1.3, 2).clip(0, 1)).astype(int)
    part = picture[top : top + rows, left : left + columns]
    return cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA if rows > 1.3 * height else cv2.INTER_CUBIC)
