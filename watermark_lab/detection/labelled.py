"""Real pictures for a detector, labelled with boxes or only as marked and clean."""

from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path

import numpy as np

from watermark_lab.boxes import box_area
from watermark_lab.datasets.backgrounds import existing_folder
from watermark_lab.datasets.folders import pictures_of_kind
from watermark_lab.datasets.sample import Sample, sample_rng
from watermark_lab.datasets.splitting import split_by_folder
from watermark_lab.detection.annotations import Annotation, Classes, read_coco, read_yolo
from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError
from watermark_lab.images import read_rgb
from watermark_lab.sampling import SPLITS, Split, pick

Sizes = Mapping[str, int | None]
_LONGEST_SIDE = 1024  # above any detector's working size
_ASPECT_TOLERANCE = 0.05


class LabelledSource:
    """Nothing is known of the marks' outlines or of the clean pictures, so a sample's mask is empty.

    A marked picture without boxes is taught the boxes that `teacher` finds in it, or its best one.
    """

    def __init__(
        self, pictures: Mapping[str, tuple[Path, Annotation]], sizes: Sizes, teacher: Detector | None = None
    ) -> None:
        self.pictures, self.teacher = pictures, teacher
        self._taught: dict[Path, np.ndarray] = {}
        clean = {name for name, (_, known) in pictures.items() if known.boxes is not None and not len(known.boxes)}
        if len(clean) == len(pictures):
            raise InputError(f"none of the {len(pictures)} pictures has a box, or none of data.classes")
        # Each kind is divided by itself, so that a small set has both in every split.
        kinds = split_by_folder(pictures.keys() - clean), split_by_folder(clean, needed=teacher is not None)
        self.names = {
            split: [name for pair in zip_longest(*(kind[split] for kind in kinds)) for name in pair if name]
            for split in SPLITS
        }
        self.sizes = sizes

    def size(self, split: Split) -> int:
        return len(self.names[split][: self.sizes.get(split)])

    def sample(self, split: Split, index: int, seed: int, marks: int = 1) -> Sample:
        names = self.names[split]
        path, known = self.pictures[pick(sample_rng(seed, split, index), names) if split == "train" else names[index]]
        sample = Sample.unmarked(read_rgb(path, _LONGEST_SIDE))
        height, width = sample.mask.shape
        if known.aspect and abs(known.aspect * height / width - 1) > _ASPECT_TOLERANCE:
            raise InputError(f"{path}: its boxes were drawn on a picture of another shape; has it been turned or cut?")
        if known.boxes is not None:
            boxes = (known.boxes.clip(0, 1) * [width, height, width, height]).astype(np.float32)
            sample.boxes = boxes[box_area(boxes) >= 1]
        elif split == "train":
            sample.boxes = self._teachers_boxes(path, sample.marked)
        else:
            sample.boxes, sample.located = np.array([[0, 0, width, height]], np.float32), False
        return sample

    def _teachers_boxes(self, path: Path, picture: np.ndarray) -> np.ndarray:
        assert self.teacher is not None
        if path not in self._taught:
            found = self.teacher.find([picture])[0]
            self._taught[path] = found.confident_boxes if found.watermarked else found.boxes[:1]
        if not len(self._taught[path]):
            raise InputError(f"{path}: the detector sees nothing like a mark in it, so it needs a box to learn from")
        return self._taught[path]


def boxed_pictures(root: str, file_format: str, classes: Classes, sizes: Sizes) -> LabelledSource:
    folder = existing_folder(root)
    if not isinstance(classes, list | None):
        raise InputError(f"data.classes must be a list, such as [watermark] or [0], not {classes!r}")
    found = {"coco": read_coco, "yolo": read_yolo}[file_format](folder, classes)
    names = {path: path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name for path in found}
    return LabelledSource({names[path]: (path, known) for path, known in found.items()}, sizes)


def sorted_pictures(root: str, marked: str, clean: str, teacher: str, sizes: Sizes, **_: object) -> LabelledSource:
    """Other keys of the config only feed the task."""
    folder, pictures = existing_folder(root), {}
    for kind, boxes in ((marked, None), (clean, np.zeros((0, 4)))):
        for name, path in pictures_of_kind(folder, kind).items():
            pictures[f"{name}.{'marked' if boxes is None else 'clean'}"] = path, Annotation(boxes)
    # On the CPU, because loader workers cannot share a GPU with their parent.
    return LabelledSource(pictures, sizes, Detector(teacher, device="cpu"))
