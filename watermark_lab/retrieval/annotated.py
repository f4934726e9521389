"""`data=annotated`: a user's photos with clicked bump centres, mixed with simulated patches."""

from __future__ import annotations

import math
import zlib
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb
from watermark_lab.prints.simulator import Scene, Simulator
from watermark_lab.retrieval.annotations import Annotation, read_annotations
from watermark_lab.retrieval.density import typical_spacing
from watermark_lab.sampling import Split, log_uniform, pick

_read_cached = lru_cache(maxsize=128)(read_rgb)
_LONE_PITCH = 1 / 60  # of a photo's longest side, where too few bumps give no pitch


class Annotated:
    """`val` and `test` are shares of the objects. Patches are scaled into the range `pitch`, if it is given."""

    def __init__(
        self, root: str, val: float, test: float, simulated_share: float, pitch: tuple[float, float] | None
    ) -> None:
        if test == 1:  # only scoring a model
            val = 0
        elif min(val, test) <= 0 or val + test >= 1:
            raise InputError("data.val and data.test must be shares above 0 that leave some objects to train on")
        if not 0 <= simulated_share <= 1:
            raise InputError("data.simulated_share must be from 0 to 1")
        self._splits = _split_by_object(read_annotations(Path(root)), val, test)
        self._simulated_share, self._pitch = simulated_share, pitch

    def patch(self, rng: Generator, size: int) -> Scene:
        """A random rotation, brightness and crop, as in Zhang et al. (2018)."""
        if rng.random() < self._simulated_share:
            return Simulator().patch(rng, size)
        if not (annotations := self._splits["train"]):
            raise InputError("data.test=1 leaves nothing to train on; add train=false")
        annotation = pick(rng, annotations)
        pitch, longest = _pitch_of(annotation), max(annotation.size)
        photo = _read_cached(annotation.photo, math.ceil(longest * self._pitch[1] / pitch) if self._pitch else None)
        held = max(photo.shape[:2]) / longest
        bumps = (annotation.bumps + 0.5) * held - 0.5
        zoom = log_uniform(rng, *self._pitch) / (pitch * held) if self._pitch else 1.0

        # Most of a photo is background, so most patches are cut around a bump.
        middle = rng.uniform(0, photo.shape[1::-1])
        if len(bumps) and rng.random() < 0.8:
            middle = bumps[rng.integers(len(bumps))] + rng.uniform(-0.5, 0.5, 2) * size / zoom
        matrix = np.array(cv2.getRotationMatrix2D(middle.tolist(), rng.uniform(0, 360), zoom), float)
        matrix[:, 2] += (size - 1) / 2 - middle
        # Warped at twice the size and then averaged, since a warp alone would alias.
        doubled = 2 * matrix + [0, 0, 0.5]
        picture = cv2.resize(cv2.warpAffine(photo, doubled, (2 * size,) * 2), (size,) * 2, interpolation=cv2.INTER_AREA)
        picture = cv2.convertScaleAbs(picture, alpha=log_uniform(rng, 0.6, 1.4))
        return Scene(picture, _with_pitch(bumps @ matrix[:, :2].T + matrix[:, 2], pitch * held * zoom), None)

    def count(self, split: Split) -> int:
        return len(self._splits[split])

    def photo(self, split: Split, index: int) -> Scene:
        annotation = self._splits[split][index]
        bumps = _with_pitch(annotation.bumps, _pitch_of(annotation))
        return Scene(read_rgb(annotation.photo), bumps, None, annotation.bits, annotation.filament, annotation.light)


def _pitch_of(annotation: Annotation) -> float:
    return typical_spacing(annotation.bumps) if len(annotation.bumps) > 3 else max(annotation.size) * _LONE_PITCH


def _with_pitch(points: np.ndarray, pitch: float) -> np.ndarray:
    return np.column_stack([points, np.full(len(points), pitch)])


def _split_by_object(annotations: list[Annotation], val: float, test: float) -> dict[str, list[Annotation]]:
    # Ordered by the objects' first file names, so that the split survives a move of the folder.
    first_files = {each.object_name: each.photo.name for each in reversed(annotations)}
    names = sorted(first_files, key=lambda name: zlib.crc32(first_files[name].encode()))
    tests, vals = (max(1, round(share * len(names))) if share else 0 for share in (test, val))
    if val + test < 1 and tests + vals >= len(names):
        raise InputError(
            f"the photos show {len(names)} object(s), too few for separate training, validation and test sets; "
            'name them plate1-1.jpg, plate1-2.jpg, plate2-1.jpg and so on, or give each an "object"'
        )
    chosen = {"test": names[:tests], "val": names[tests : tests + vals], "train": names[tests + vals :]}
    return {split: [each for each in annotations if each.object_name in members] for split, members in chosen.items()}
