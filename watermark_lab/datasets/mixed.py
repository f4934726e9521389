"""Photos, product shots and graphics, each with the marks that such pictures carry. The shipped models train on it."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from watermark_lab.datasets import augmentation
from watermark_lab.datasets.backgrounds import existing_folder, expect_layout, listed_in
from watermark_lab.datasets.sample import KINDS, Kind, Sample, sample_rng
from watermark_lab.datasets.splitting import split_of
from watermark_lab.datasets.wild_recipe import WildRecipe, as_published, through_jpeg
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
    ) -> None:
        """`shares` weighs the folders `KIND/NAME` of `root`. Its `fonts` and `logos` are used if they exist."""
        folder = existing_folder(root)
        self.shares, self.sizes = {name: share for name, share in shares.items() if share}, sizes
        if unknown := [name for name in self.shares if name.split("/")[0] not in KINDS]:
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
            "products": augmentation.for_plain_grounds(invert=0),
            "graphics": augmentation.for_plain_grounds(invert=0.08),
        }

    def size(self, split: Split) -> int:
        return self.sizes[split]

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        rng = sample_rng(seed, split, index)
        picture, kind = self._draw(split, rng)
        picture = scaled(picture, min(1, pick(rng, [512, 512, _LONGEST_SIDE]) / max(picture.shape)))
        return as_published(self.recipe.lay(self._varied(picture, kind, split, rng), kind, marks, split, rng), rng)

    def whole(self, index: int, seed: int, marks: int, size: tuple[int, int]) -> Sample:
        rng = sample_rng(seed, "train", index)
        picture, kind = self._draw("train", rng)
        inner = _content_size(picture.shape, size, rng)
        # As in use, some pictures are marked and compressed at a larger size, and shrunk for the detector.
        zoom = rng.uniform(1.1, 1.4) if rng.random() < 0.3 else 1
        picture = _framed(picture, round(inner[0] * zoom), round(inner[1] * zoom), rng)
        sample = self.recipe.lay(self._varied(picture, kind, "train", rng), kind, marks, "train", rng)
        sample = as_published(sample, rng, with_clean=False).resized(inner)
        return sample.padded(size, pick(rng, [255, 255, 255, 0]))

    def crop(self, index: int, seed: int, size: tuple[int, int]) -> Sample:
        picture, kind = self._draw("train", sample_rng(seed, "train", index // _CROPS_PER_PICTURE, purpose=3))
        rng = sample_rng(seed, "train", index)
        zoom = rng.uniform(0.8, 1.3) if rng.random() < 0.2 else 1  # A picture may be resized after it was marked.
        before = round(size[0] * zoom), round(size[1] * zoom)
        if (needed := np.divide(before, picture.shape[:2]).max()) > 1:
            picture = scaled(picture, needed * 1.01)
        # A remover is told where the mark is, so on a plain ground it may practise on any mark.
        marks_of: Kind = kind if kind == "photos" or rng.random() < 0.7 else "photos"
        sample = self.recipe.lay_on_crop(picture, marks_of, before, partial(self.augment[kind], rng=rng), rng)
        return as_published(sample.resized(size), rng)

    def _draw(self, split: Split, rng: np.random.Generator) -> tuple[np.ndarray, Kind]:
        name = choose(rng, self.shares)
        return _read(pick(rng, self.paths[name][split])), cast(Kind, name.split("/")[0])

    def _varied(self, picture: np.ndarray, kind: Kind, split: Split, rng: np.random.Generator) -> np.ndarray:
        if split != "train":
            return picture
        picture = self.augment[kind](picture, rng)
        if rng.random() < 0.1:  # A mark that is cleaner than its scene must not be the only kind there is.
            picture = through_jpeg(picture, int(rng.integers(40, 90)))
        return self.recipe.staged(picture, split, rng) if kind == "photos" else picture


def _split_files(folder: Path) -> dict[Split, list[str]]:
    splits: dict[Split, list[str]] = {split: [] for split in SPLITS}
    for path in find_pictures(folder):
        splits[split_of(path.name)].append(str(path))
    if empty := [split for split, paths in splits.items() if not paths]:
        raise InputError(f"{folder} has too few pictures: none falls into the {empty[0]} split")
    return splits


def _content_size(shape: tuple[int, ...], size: tuple[int, int], rng: np.random.Generator) -> tuple[int, int]:
    """`size`, or for a picture that will be padded to it, the size at which it fits."""
    if rng.random() >= (0.6 if max(size) < _SMALL else 0.05):
        return size
    height, width = np.maximum(np.divide(size, shape[:2]).min() * np.array(shape[:2]), 32).round().astype(int).tolist()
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
