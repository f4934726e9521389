"""Scoring any method's restored pictures with the suite's own metrics."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from watermark_lab.datasets.folders import pictures_by_name
from watermark_lab.datasets.pairs import as_mask
from watermark_lab.datasets.sample import resized_plane
from watermark_lab.errors import InputError
from watermark_lab.files import write_text
from watermark_lab.images import read_rgb
from watermark_lab.removal import metrics, saved

Folder = str | os.PathLike[str]
_LEAST_SIDE, _LARGEST_SIDE = 16, 4096
# With no patch to tell them from, the whole picture's scores need no prefix.
_SUMMARY = {
    **{"image_psnr": "psnr", "image_ssim": "ssim", "input_image_psnr": "input_psnr"},
    **{name: name for name in ("rmse", "rmsew", "lpips", "mask_f1", "mask_iou")},
}


@dataclass
class FolderScores:
    pictures: pd.DataFrame  # a row for each picture, with the columns of a job's scores.csv
    failures: list[tuple[Path, str]]  # each picture that could not be scored, and why

    @property
    def summary(self) -> dict[str, float]:
        """`count`, and the mean of each score."""
        means = {short: self.pictures[name].mean() for name, short in _SUMMARY.items() if name in self.pictures}
        return {"count": len(self.pictures), **{name: float(mean) for name, mean in means.items()}}


def evaluate(
    results: Folder,
    truth: Folder,
    *,
    masks: Folder | None = None,
    marked: Folder | None = None,
    found_masks: Folder | None = None,
    side: int | None = None,
    lpips: bool = False,
    out: Folder | None = None,
    overwrite: bool = False,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> FolderScores:
    """Compare each picture in `results` with the one of its name in `truth`, whatever their suffixes.

    `masks` are the true masks, `marked` the method's inputs, and `found_masks` the masks that it predicted. With
    `side`, all pictures are first resized to that square. `out` gets the files from which a report reads the scores.
    """
    if side is not None and not (isinstance(side, int) and _LEAST_SIDE <= side <= _LARGEST_SIDE):
        raise InputError(f"the side is a whole number from {_LEAST_SIDE} to {_LARGEST_SIDE}, not {side!r}")
    if found_masks is not None and masks is None:
        raise InputError("predicted masks can only be scored against true ones; give those too")
    given = {"restored": results, "clean": truth, "mask": masks, "marked": marked, "found": found_masks}
    folders = {kind: Path(folder) for kind, folder in given.items() if folder is not None}
    if out is not None:
        _check_out(Path(out), folders.values(), overwrite)
    files, distance = _Files(folders), _lpips() if lpips else None
    rows: list[dict[str, Any]] = []
    failures = []
    for name in progress(files.names):
        try:
            pictures = files.read(name, side)
        except InputError as error:
            failures.append((files.path(name), str(error)))
            continue
        rows.append({"picture": name, **_scores(pictures, distance)})
        if out is not None and len(rows) <= saved.COMPARED_PICTURES:
            saved.save_pictures(
                Path(out), name, **{kind: pictures.get(kind) for kind in ("marked", "restored", "clean")}
            )
    scores = FolderScores(pd.DataFrame(rows), failures)
    if out is not None and rows:
        _write(Path(out), scores)
    return scores


class _Files:
    def __init__(self, folders: dict[str, Path]) -> None:
        for folder in folders.values():
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder")
        self.folders, self.paths = folders, {kind: pictures_by_name(folder) for kind, folder in folders.items()}
        restored, clean = self.paths["restored"], self.paths["clean"]
        # LOGO marks one photo several times, as PHOTO-LOGO-N, and keeps the photos of all splits in one folder.
        photos = {name: name.partition("-")[0] for name in restored if name.startswith("COCO_") and name not in clean}
        expected = self.paths.get("marked") or self.paths.get("mask") or ({} if photos else clean)
        self.names = sorted(restored.keys() | expected.keys())  # A method gains nothing by leaving out a hard picture.
        clean |= {name: clean[photo] for name, photo in photos.items() if photo in clean}
        if not restored.keys() & clean.keys():
            raise InputError(
                f"no picture in {folders['restored']} has the name of one in {folders['clean']}: "
                f"the first are {min(restored)} and {min(clean)}"
            )

    def path(self, name: str) -> Path:
        return next(paths[name] for paths in self.paths.values() if name in paths)

    def read(self, name: str, side: int | None) -> dict[str, np.ndarray]:
        for kind, paths in self.paths.items():
            if name not in paths:
                raise InputError(f"{self.path(name)}: no picture of its name in {self.folders[kind]}")
        pictures = {kind: read_rgb(paths[name]) for kind, paths in self.paths.items()}
        pictures |= {kind: as_mask(pictures[kind]) for kind in pictures.keys() & {"mask", "found"}}
        if side is not None:
            return {kind: resized_plane(pixels, (side, side)) for kind, pixels in pictures.items()}
        height, width = pictures["restored"].shape[:2]
        for kind, pixels in pictures.items():
            if pixels.shape[:2] != (height, width):
                raise InputError(
                    f"{self.path(name)}: it is {width}×{height}, but {self.paths[kind][name]} is "
                    f"{pixels.shape[1]}×{len(pixels)}; --side 256 scores both at 256×256"
                )
        if min(height, width) < _LEAST_SIDE:
            raise InputError(f"{self.path(name)}: under {_LEAST_SIDE} px on a side, which is too small to score")
        return pictures


def _scores(pictures: dict[str, np.ndarray], distance: Callable[..., float] | None) -> dict[str, Any]:
    restored, clean, mask, marked = (
        pictures["restored"],
        pictures["clean"],
        pictures.get("mask"),
        pictures.get("marked"),
    )
    scores = metrics.blind_scores(restored, clean, mask, marked)
    if mask is not None and "found" in pictures:
        scores |= metrics.mask_scores(pictures["found"] > 127, mask)
    if distance is not None:
        scores["lpips"] = distance(restored, clean)
    return scores | metrics.about_picture(clean, mask, marked)


def _lpips() -> Callable[..., float]:
    """Only LPIPS needs torch."""
    from watermark_lab.nn.devices import usable_device
    from watermark_lab.removal.lpips import Lpips

    distance = Lpips()
    return lambda first, second: distance(first, second, usable_device())


def _check_out(out: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    for folder in inputs:
        if out.resolve().is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{out} and {folder} lie within each other; choose another --out")
    if (out / saved.EVALUATION_FILE).exists():
        if not overwrite:
            raise InputError(f"{out} holds an earlier evaluation; --overwrite replaces it")
    elif any(path.name != saved.PICTURES_FOLDER or not overwrite for path in out.glob("*")):
        raise InputError(f"{out} is not empty; choose another --out")


def _write(out: Path, scores: FolderScores) -> None:
    saved.write_scores(out, scores.pictures)
    means = {f"test/{name}": mean for name, mean in metrics.mean_scores(scores.pictures).items()}
    write_text(out / saved.EVALUATION_FILE, json.dumps(means | {"data/skipped": len(scores.failures)}, indent=2) + "\n")
