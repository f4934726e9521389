"""The clean photos that marks are put on."""

from functools import cache
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from watermark_lab.datasets import voc
from watermark_lab.datasets.splitting import split_by_name
from watermark_lab.errors import InputError
from watermark_lab.files import read_utf8
from watermark_lab.images import find_pictures, read_rgb
from watermark_lab.marks.fonts import package_folder
from watermark_lab.marks.placing import scaled
from watermark_lab.sampling import Split, pick

_SMALLEST_SIDE = 64
_DIFFICULT_REPEATS = 3
_BUILTIN: dict[Split, str] = {
    "train": """skimage/data/astronaut.png skimage/data/motorcycle_left.png skimage/data/brick.png
        skimage/data/grass.png skimage/data/gravel.png skimage/data/camera.png skimage/data/ihc.png
        skimage/data/hubble_deep_field.jpg skimage/data/retina.jpg sklearn/datasets/images/china.jpg""",
    "val": "matplotlib/mpl-data/sample_data/grace_hopper.jpg sklearn/datasets/images/flower.jpg skimage/data/coins.png",
    "test": "skimage/data/chelsea.png skimage/data/coffee.png skimage/data/rocket.jpg",
}


class Photos(Protocol):
    def draw(self, split: Split, rng: np.random.Generator) -> np.ndarray:
        """A uint8 RGB photo of that split. The caller does not write to it."""


class PhotoFiles:
    """Holds paths only, so memory does not follow the number of photos."""

    def __init__(self, paths: dict[Split, list[str]], longest_side: int) -> None:
        self.paths, self.longest_side = paths, longest_side

    def draw(self, split: Split, rng: np.random.Generator) -> np.ndarray:
        path = pick(rng, self.paths[split])
        photo = read_rgb(path, self.longest_side)
        if min(photo.shape[:2]) < _SMALLEST_SIDE:
            raise InputError(f"{path}: under {_SMALLEST_SIDE} px on a side, which is too small to mark")
        return photo


def existing_folder(root: str | Path | None) -> Path:
    if root is None:
        raise InputError("this dataset needs data.root=FOLDER")
    if not (folder := Path(str(root)).expanduser()).is_dir():
        raise InputError(f"data.root is not a folder: {folder.absolute()}")
    return folder


def folder_photos(root: str | None, longest_side: int, difficult: str | None = None) -> PhotoFiles:
    """`difficult` is a text file of names within `root`. Training draws those photos more often."""
    folder = existing_folder(root)
    paths = [str(path) for path in find_pictures(folder)]
    if len(paths) < 3:
        raise InputError(f"{folder} holds {len(paths)} pictures; training, validation and test need one each")
    splits = split_by_name(paths, lambda path: Path(path).relative_to(folder).as_posix())
    if difficult is not None:
        named = listed_in(Path(difficult).expanduser(), folder, paths)
        splits["train"] += [path for path in splits["train"] if path in named] * _DIFFICULT_REPEATS
    return PhotoFiles(splits, longest_side)


def listed_in(listing: Path, folder: Path, paths: list[str]) -> set[str]:
    named = {str(folder / name) for name in map(str.strip, read_utf8(listing).splitlines()) if name}
    if unknown := named.difference(paths):
        raise InputError(f"data.difficult: {listing} names {min(unknown)!r}, which is not a photo in data.root")
    return named


def voc_photos(root: str | None, longest_side: int, download: bool) -> PhotoFiles:
    """VOC2012's `train` list trains. Its `val` list is halved, as the test images are a separate archive."""
    if download and root is not None:
        voc.ensure_downloaded(Path(root))
    folder = existing_folder(root)
    year = folder / voc.FOLDER
    expect_layout(folder, [year / voc.PHOTOS, *(year / name for name in voc.LISTS)])
    if missing := voc.missing_photos(year):
        raise InputError(f"{year} lacks {len(missing)} of its photos, such as {min(missing)}; set data.download=true")
    train, val = ([str(year / voc.PHOTOS / photo) for photo in voc.listed(year / name)] for name in voc.LISTS)
    return PhotoFiles({"train": train, "val": val[::2], "test": val[1::2]}, longest_side)


def expect_layout(root: Path, paths: list[Path]) -> None:
    if missing := [path.relative_to(root).as_posix() for path in paths if not path.exists()]:
        found = sorted(path.relative_to(root).as_posix() for path in [*root.glob("*"), *root.glob("*/*/")])
        raise InputError(f"{root}: expected {', '.join(missing)}; found {', '.join(found[:12]) or 'nothing'}")


class BuiltinPhotos:
    """Crops of the photos that installed packages ship. Training adds generated scenes, as there are only ten."""

    def __init__(self, side: int = 320) -> None:
        self.side = side

    def draw(self, split: Split, rng: np.random.Generator) -> np.ndarray:
        if split == "train" and rng.random() < 0.4:
            return self._scattered_shapes(rng)
        return self._crop(split, rng)

    def _crop(self, split: Split, rng: np.random.Generator) -> np.ndarray:
        photo = _shipped_photo(pick(rng, _BUILTIN[split].split()), self.side, int(rng.integers(3)))
        y, x = (rng.integers(side - self.side + 1) for side in photo.shape[:2])
        return photo[y : y + self.side, x : x + self.side]

    def _scattered_shapes(self, rng: np.random.Generator) -> np.ndarray:
        """Overlapping shapes whose sizes follow a power law, as in natural scenes, with a photo's texture."""
        scene = np.zeros((self.side, self.side, 3), np.uint8)
        radii = np.sort(8 / rng.uniform(0.01, 1, 40))[::-1, None, None]
        corners = rng.uniform(0, self.side, (40, 1, 2)) + radii * rng.normal(size=(40, 4, 2))
        colours = np.clip(rng.uniform(0, 255, (40, 1)) + rng.normal(0, 40, (40, 3)), 0, 255)
        for polygon, colour in zip(corners.astype(np.int32), colours.tolist(), strict=True):
            cv2.fillConvexPoly(scene, polygon, colour)
        soft = cv2.GaussianBlur(scene, (5, 5), rng.uniform(0.5, 1.5))
        return cv2.addWeighted(soft, 0.7, self._crop("train", rng), rng.uniform(0.1, 0.6), -10)


@cache
def _shipped_photo(name: str, side: int, zoom: int) -> np.ndarray:
    package, _, path = name.partition("/")
    photo = read_rgb(package_folder(package) / path)
    return scaled(photo, side * 1.25**zoom / min(photo.shape[:2]))
