"""A user's word on where the mark is: one mask, a folder of masks, or boxes."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np

from watermark_lab.errors import InputError
from watermark_lab.images import AnyPicture, Picture, PictureSource, as_source, find_pictures, upright_size

Region: TypeAlias = Sequence[float] | Sequence[Sequence[float]]
Masks: TypeAlias = Callable[[Picture], np.ndarray]  # gives a boolean mask of the upright picture's size


def masks_from(mask: AnyPicture, roots: Iterable[str | os.PathLike[str]] = ()) -> Masks:
    """A folder of masks mirrors the `roots`, the folders that the pictures are in."""
    if isinstance(mask, str | os.PathLike) and Path(mask).is_dir():
        paired = _paired(Path(mask), [Path(root) for root in roots if Path(root).is_dir()])
        return lambda picture: _fitting(picture, _read_mask(paired(picture)))
    only = _read_mask(as_source(mask))
    return lambda picture: _fitting(picture, only)


def masks_of(region: Region) -> Masks:
    """Each box is left, top, right and bottom, as shares of the picture's width and height."""
    try:
        boxes = np.atleast_2d(np.array(region, float))
    except (TypeError, ValueError):
        boxes = np.empty(0)
    if boxes.shape[1:] != (4,) or not ((boxes >= 0) & (boxes <= 1) & np.tile(boxes[:, :2] < boxes[:, 2:], 2)).all():
        raise InputError("a region is LEFT,TOP,RIGHT,BOTTOM as shares from 0 to 1, such as 0.7,0.9,1,1")

    def mask_for(picture: Picture) -> np.ndarray:
        size = upright_size(picture.source)
        mask = np.zeros(size[::-1], bool)
        for left, top, right, bottom in (boxes * np.tile(size, 2)).round(6):
            mask[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
        return mask

    return mask_for


def _paired(folder: Path, roots: list[Path]) -> Callable[[Picture], Path]:
    by_name = defaultdict[Path, list[Path]](list)
    for path in find_pictures(folder):
        by_name[path.relative_to(folder).with_suffix("")].append(path)

    def mask_path(picture: Picture) -> Path:
        if (path := picture.path) is None:
            raise InputError("a folder of masks is paired by name, so the pictures must be files")
        name = next((path.relative_to(root) for root in roots if path.is_relative_to(root)), Path(path.name))
        for key in (name, name.with_suffix(""), name.with_name(f"{name.stem}_mask")):
            match by_name.get(key, []):
                case [only]:
                    return only
                case [first, second, *_]:
                    raise InputError(f"both {first} and {second} could be its mask")
        raise InputError(f"it has no mask, such as {folder / name.with_suffix('.png')}")

    return mask_path


def _fitting(picture: Picture, mask: np.ndarray) -> np.ndarray:
    if (size := upright_size(picture.source)) != mask.shape[::-1]:
        name = f"page {picture.page.number}" if picture.page and picture.page.number else "the picture"
        raise InputError("{} is {} x {}, but the mask is {} x {}".format(name, *size, *mask.shape[::-1]))
    return mask


def _read_mask(source: PictureSource) -> np.ndarray:
    """Bright on black, or anything on a transparent background."""
    if isinstance(source, np.ndarray) and source.dtype == bool:
        source = source.view(np.uint8)
    picture = Picture(source)
    samples = np.atleast_3d(picture.pixels)
    is_cut_out = samples.shape[2] in (2, 4) and samples[..., -1].min() < samples[..., -1].max() / 2
    strength = samples[..., -1] if is_cut_out else np.maximum.reduce(cv2.split(picture.rgb()))
    if not strength.any():
        raise InputError(f"{picture.path or 'the mask'}: marks nothing; paint the watermark white on black")
    return strength > strength.max() // 8  # above a JPEG's ringing
