"""Patches to train a remover on, and whole pictures to test it on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from watermark_lab.datasets.pairs import least_alpha
from watermark_lab.datasets.sample import FramingSource, Sample, Source, sample_rng
from watermark_lab.datasets.stored import StoredSource
from watermark_lab.errors import InputError
from watermark_lab.nn.weights import load_network
from watermark_lab.removal.guide import as_detected, box_guide
from watermark_lab.removal.patches import is_tiled, patch_around
from watermark_lab.sampling import Split
from watermark_lab.training.datamodule import TaskDataModule

_LARGE_EVERY = 3  # batches
_THICK = 64  # pixels, from which a mark is worth a large crop
_TRIES = 8  # at finding such a mark
_UNGUIDED = 0.12  # of the crops, since a user's mask and an exported network come without a box
_PUBLISHED_SIDE = 256  # at which papers test on CLWD, LVW and LOGO


@dataclass
class RemovalCase:
    """A test picture, for the test with boxes and for the blind one."""

    index: int
    sample: Sample
    boxes: np.ndarray  # true or detected
    blind: Sample  # the same, resized if the blind test asks for that
    detected: np.ndarray | None  # the detector's boxes in `blind`, if there is a detector

    @property
    def name(self) -> str:
        return self.sample.name or f"{self.index:05d}"


class RemovalDataModule(TaskDataModule):
    def __init__(
        self,
        source: Source,
        enlarge: float,
        crop: Sequence[int] | None,
        crops_per_photo: int,
        detector: str | None = None,
        large_crop: Sequence[int] | None = None,
        blind_side: int | None = None,
        **loader: Any,
    ) -> None:
        super().__init__(**loader)
        if crop is None and self.batch_size > 1:
            raise InputError("whole patches differ in size, so task.crop=null needs loader.batch_size=1")
        self.source, self.enlarge, self.crop = source, enlarge, crop
        self.crops_per_photo, self.large_crop = crops_per_photo, large_crop
        self.blind_side = blind_side or (_PUBLISHED_SIDE if isinstance(source, StoredSource) else None)
        self._recent: dict[int, tuple[Sample, np.ndarray]] = {}
        self.detector = None
        if detector is not None:
            from watermark_lab.detection.inference import Detector

            # On the CPU until `setup`, and for good if there are loader workers, which cannot share a GPU.
            self.detector = Detector(load_network("detection", detector, "cpu"))

    def setup(self, stage: str) -> None:
        if self.detector is not None and self.trainer is not None and not self.workers:
            self.detector.network.to(self.trainer.strategy.root_device)

    def training_sample(self, index: int) -> dict[str, np.ndarray]:
        rng = sample_rng(self.seed, "train", index, purpose=1)
        large = self.large_crop is not None and index // self.batch_size % _LARGE_EVERY == _LARGE_EVERY - 1
        crop = self.large_crop if large else self.crop
        if crop and self.detector is None and isinstance(self.source, FramingSource):
            sample = self.source.crop(index, self.seed, (crop[0], crop[1]), _THICK * large)
            boxes, tiled, (rows, columns) = sample.boxes, sample.tiled, map(np.arange, crop)
        else:
            sample, boxes, box = self._thick_mark(rng) if large else self._mark(index)
            tiled, size = is_tiled(box, sample.mask.shape), sample.mask.shape
            window = patch_around(box, size, 1 if large else self.enlarge)
            if crop is None:
                rows, columns = (np.arange(span.start, span.stop) for span in window)
            else:
                rows, columns = (_crop_within(*axis, rng) for axis in zip(window, crop, size, strict=True))
        alpha = (
            np.minimum(least_alpha(sample.marked, sample.clean), sample.mask) if sample.alpha is None else sample.alpha
        )
        planes = {
            "marked": sample.marked,
            "clean": sample.clean,
            "mask": sample.mask[..., None],
            "alpha": alpha[..., None],
        }
        if tiled or rng.random() < _UNGUIDED:
            boxes = boxes[:0]
        elif self.detector is None:
            boxes = np.array([as_detected(one, rng) for one in boxes])
        cropped = {name: plane.take(rows, axis=0).take(columns, axis=1) for name, plane in planes.items()}
        return cropped | {"guide": box_guide(boxes, rows, columns)}

    def _mark(self, index: int) -> tuple[Sample, np.ndarray, np.ndarray]:
        """Neighbouring indices take different boxes of one photo, since decoding it is most of the work."""
        photo, turn = divmod(index, self.crops_per_photo)
        if photo not in self._recent:
            self._recent = {photo: self._marked("train", photo, self.crops_per_photo)}
        sample, boxes = self._recent[photo]
        # A mark that the detector misses still has something to teach.
        boxes = boxes if len(boxes) else sample.boxes
        return sample, boxes, boxes[turn % len(boxes)]

    def _thick_mark(self, rng: np.random.Generator) -> tuple[Sample, np.ndarray, np.ndarray]:
        """Or any mark, if a few photos have no thick one."""
        for index in rng.integers(2**62, size=_TRIES).tolist():
            sample, boxes, first = self._mark(index)
            for box in boxes:
                if (box[2:] - box[:2]).min() >= _THICK and not is_tiled(box, sample.mask.shape):
                    return sample, boxes, box
        return sample, boxes, first

    def evaluation_size(self, split: Split) -> int:
        return self.source.size(split)

    def evaluation_sample(self, split: Split, index: int) -> RemovalCase:
        sample, boxes = self._marked(split, index, marks=1)
        blind = sample.resized((self.blind_side,) * 2) if self.blind_side else sample
        detected = None
        if self.detector is not None:
            detected = boxes if blind is sample else self.detector.find([blind.marked])[0].confident_boxes
        return RemovalCase(index, sample, boxes, blind, detected)

    def _marked(self, split: Split, index: int, marks: int) -> tuple[Sample, np.ndarray]:
        """The sample, and the boxes that the remover is given."""
        sample = self.source.sample(split, index, self.seed, marks)
        if not len(sample.boxes):
            raise InputError(f"{split} sample {sample.name or index} has no visible mark")
        if self.detector is None:
            return sample, sample.boxes
        return sample, self.detector.find([sample.marked])[0].confident_boxes


def _crop_within(span: slice, side: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """`side` indices inside the span, or around it if it is shorter. A picture that is too small repeats its edge."""
    low, high = sorted((span.start, span.stop - side))
    first = np.clip(rng.integers(low, high + 1), 0, max(limit - side, 0))
    return np.arange(first, first + side).clip(max=limit - 1)
