"""Writing the generated set to disk, in the LVW layout with COCO boxes."""

import hashlib
import json
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from watermark_lab.boxes import box_around
from watermark_lab.datasets.backgrounds import folder_photos
from watermark_lab.datasets.paper_recipe import PaperRecipe
from watermark_lab.datasets.sample import VISIBLE
from watermark_lab.datasets.stored import LVW_FOLDERS
from watermark_lab.errors import InputError
from watermark_lab.files import atomic, read_utf8, write_text
from watermark_lab.images import read_rgb
from watermark_lab.sampling import SPLITS, Split

DATASET_VERSION = 1
MANIFEST = "dataset.json"
_WRITTEN_SPLITS: tuple[Split, ...] = ("train", "test")
_ATTEMPTS = 50


class DatasetWriter:
    """A picture depends only on the settings and its number, so an interrupted run can be repeated to finish it."""

    def __init__(
        self, photos: Path, out: Path, per_mark: int, seed: int, longest_side: int, fonts: str | None, logos: str | None
    ) -> None:
        if photos.resolve() in (out.resolve(), *out.resolve().parents):
            raise InputError(f"{out} lies inside {photos}, where its marked pictures would pass for clean photos")
        self.photos, self.recipe = folder_photos(str(photos), longest_side), PaperRecipe(fonts=fonts, logos=logos)
        self.out, self.per_mark, self.seed = out, per_mark, seed
        self.skipped: set[str] = set()
        sources = hashlib.sha1()
        for split in _WRITTEN_SPLITS:
            sources.update(os.fsencode("\n".join(os.path.relpath(path, photos) for path in self.photos.paths[split])))
            sources.update(b"".join(shape.tobytes() for shape in self.recipe.shapes[split]))
        settings = {"per_mark": per_mark, "seed": seed, "longest_side": longest_side, "sources": sources.hexdigest()}
        self._claim_folder({"version": DATASET_VERSION, **settings})

    def __len__(self) -> int:
        return sum(len(self.recipe.shapes[split]) for split in _WRITTEN_SPLITS) * self.per_mark

    def write(self, workers: int | None = None) -> Generator[None, None, None]:
        """Yields once for each picture. Threads suffice, as the PNG encoder does most of the work."""
        with _joined_pool(workers) as pool:
            for split in _WRITTEN_SPLITS:
                coco: dict[str, Any] = {"info": {}, "categories": [{"id": 1, "name": "watermark"}]}
                coco |= {"images": [], "annotations": []}
                jobs = ((split, number) for number in range(len(self.recipe.shapes[split]) * self.per_mark))
                for image, annotation in pool.imap(lambda job: self._picture(*job), jobs):
                    coco["images"].append(image)
                    coco["annotations"].append(annotation)
                    yield
                write_text(self.out / split / "boxes.json", json.dumps(coco))

    def _claim_folder(self, manifest: dict[str, Any]) -> None:
        path = self.out / MANIFEST
        if not path.exists():
            if any(self.out.glob("*")):
                raise InputError(f"{self.out} is not empty; choose another --out")
            write_text(path, json.dumps(manifest, indent=2))
            return
        try:
            stored = json.loads(read_utf8(path))
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is empty or damaged, so it cannot be resumed; choose another --out") from error
        if stored != manifest:
            raise InputError(f"{self.out} holds a dataset made from other photos or settings; choose another --out")

    def _picture(self, split: Split, number: int) -> tuple[dict[str, Any], dict[str, Any]]:
        name, mark = f"{number + 1:06d}.png", number % len(self.recipe.shapes[split])
        paths = {folder: self.out / split / folder / name for folder in LVW_FOLDERS}
        if all(path.exists() for path in paths.values()):
            mask = read_rgb(paths["mask"])[..., 0]
        else:
            rng = np.random.default_rng([self.seed, SPLITS.index(split), number])
            sample = self.recipe.lay(self._photo(split, rng), [self.recipe.shapes[split][mark]], rng)
            planes, mask = (sample.marked[..., ::-1], sample.clean[..., ::-1], sample.mask, sample.alpha), sample.mask
            for path, plane in zip(paths.values(), planes, strict=True):
                with atomic(path) as partial:
                    partial.write_bytes(cv2.imencode(".png", np.ascontiguousarray(plane))[1].tobytes())
        x0, y0, x1, y1 = box_around(mask > VISIBLE)[0].tolist()
        height, width = mask.shape
        box = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "iscrowd": 0, "category_id": 1}
        return (
            {"id": number + 1, "file_name": f"image/{name}", "width": width, "height": height},
            {"id": number + 1, "image_id": number + 1, "mark": mark, **box},
        )

    def _photo(self, split: Split, rng: np.random.Generator) -> np.ndarray:
        for _ in range(_ATTEMPTS):
            try:
                return self.photos.draw(split, rng)
            except InputError as error:
                self.skipped.add(str(error))
        raise InputError(f"the {split} photos cannot be read, for example {min(self.skipped)}")


@contextmanager
def _joined_pool(workers: int | None) -> Iterator[ThreadPool]:
    """Waits for the pictures in hand. A thread that is still inside OpenCV when Python exits aborts the process."""
    pool = ThreadPool(workers)
    try:
        yield pool
    finally:
        pool.terminate()
        pool.join()
