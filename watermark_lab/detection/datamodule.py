"""Clean and marked pictures for a detector."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
import torch

from watermark_lab.boxes import box_area
from watermark_lab.datasets.sample import FramingSource, Sample, Source, sample_rng
from watermark_lab.detection.labelled import LabelledSource
from watermark_lab.detection.network import COVERAGE, IGNORED, KIND, MAPS, NEARNESS, TILED, edge_nearness
from watermark_lab.errors import InputError
from watermark_lab.images.reading import shrink
from watermark_lab.sampling import Split, pick
from watermark_lab.training.datamodule import TaskDataModule

_MOST_PER_CANVAS = 16
_LEAST_PIECE = 32
_LEAST_VISIBLE = 0.15  # of a box that a crop cuts, to keep its label


class DetectionDataModule(TaskDataModule):
    def __init__(
        self,
        source: Source,
        marks_per_photo: Mapping[str, Sequence[float]],
        canvases: Sequence[Sequence[int]],
        working_side: int,
        mosaic: bool | None = True,
        **loader: Any,
    ) -> None:
        super().__init__(**loader)
        if any(side < _LEAST_PIECE for canvas in canvases for side in canvas):
            raise InputError(f"the sides of task.canvases must be at least {_LEAST_PIECE}, not {canvases}")
        self.mosaic = mosaic is not False
        if not self.mosaic and not isinstance(source, FramingSource):
            raise InputError("task.mosaic=false needs data=mixed")
        self.source, self.canvases, self.working_side = source, canvases, working_side
        self.marks_per_photo = {use: np.divide(shares, sum(shares)) for use, shares in marks_per_photo.items()}

    def training_sample(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A canvas: its pixels, boxes and maps."""
        height, width = self.canvases[index // self.batch_size % len(self.canvases)]
        if self.mosaic:
            return self._mosaic(index, height, width)
        sample = cast(FramingSource, self.source).whole(index, self.seed, self._marks("train", index), (height, width))
        return sample.marked, sample.boxes, _maps(sample, sample.mask)

    def _mosaic(self, index: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Crops side by side, so that no work goes to padding."""
        pixels, maps = np.zeros((height, width, 3), np.uint8), np.zeros((height, width, MAPS), np.uint8)
        boxes, x = [], 0
        rng = sample_rng(self.seed, "train", index, purpose=1)
        for piece in range(_MOST_PER_CANVAS):
            sample = self.evaluation_sample("train", index * _MOST_PER_CANVAS + piece)
            picture, mask = shrink(sample.marked, self.working_side), shrink(sample.mask, self.working_side)
            size = np.array(mask.shape[::-1])
            true = sample.boxes * np.tile(size / sample.mask.shape[::-1], 2)
            extent = np.minimum(size, (width - x, height))
            corner = _crop_corner(true, size, extent, rng)
            source, target = tuple(map(slice, corner, corner + extent))[::-1], np.s_[: extent[1], x : x + extent[0]]
            cut = (true - np.tile(corner, 2)).clip(0, np.tile(extent, 2))
            pixels[target], own = picture[source], maps[target]
            own[:] = _maps(sample, mask)[source]
            kept = box_area(cut) > _LEAST_VISIBLE * np.minimum(box_area(true), extent.prod())
            for x0, y0, x1, y1 in cut[~kept | _are_slivers(cut, true)].round().astype(int):
                own[y0:y1, x0:x1, IGNORED] = 255
            boxes.append(cut[kept] + [x, 0, x, 0])
            x += extent[0]
            if width - x < _LEAST_PIECE:
                break
        return pixels, np.vstack(boxes).astype(np.float32), maps

    def collate(self, samples: list[Any]) -> dict[str, Any]:
        pixels, boxes, maps = ([torch.from_numpy(part) for part in parts] for parts in zip(*samples, strict=True))
        outlined = not isinstance(self.source, LabelledSource)
        return {"pixels": torch.stack(pixels), "boxes": boxes, "maps": torch.stack(maps), "outlined": outlined}

    def evaluation_size(self, split: Split) -> int:
        return self.source.size(split)

    def evaluation_sample(self, split: Split, index: int) -> Sample:
        return self.source.sample(split, index, self.seed, self._marks(split, index))

    def _marks(self, split: Split, index: int) -> int:
        shares = self.marks_per_photo["train" if split == "train" else "test"]
        return int(sample_rng(self.seed, split, index, purpose=2).choice(len(shares), p=shares))


def _maps(sample: Sample, mask: np.ndarray) -> np.ndarray:
    """At the size of `mask`, which is the sample's own or a shrunk copy."""
    tiled = sample.tiled or bool((box_area(sample.boxes) > 0.98 * sample.mask.size).any())
    maps = _constant_maps(*mask.shape, sample.kind, tiled).copy()
    maps[..., COVERAGE] = mask
    return maps


@lru_cache(maxsize=64)
def _constant_maps(height: int, width: int, kind: str, tiled: bool) -> np.ndarray:
    maps = np.zeros((height, width, MAPS), np.uint8)
    maps[..., TILED] = maps[..., IGNORED] = 255 * tiled
    maps[..., NEARNESS] = edge_nearness(height, width).permute(1, 2, 0).numpy() * 255
    maps[..., KIND] = 255 * (kind == "products"), 255 * (kind == "graphics")
    return maps


def _are_slivers(cut: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Too little is left of these to know them by. Learnt as marks, they would be seen at every picture's edge."""
    left, sides = cut[:, 2:] - cut[:, :2], whole[:, 2:] - whole[:, :2]
    return (left < np.minimum(0.6 * sides, _LEAST_PIECE)).any(axis=1)


def _crop_corner(boxes: np.ndarray, size: np.ndarray, extent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A top left (x, y) from which the crop holds as much of one of the boxes as it can."""
    box = pick(rng, boxes) if len(boxes) else np.array([0, 0, *size])
    low, high = np.sort([box[:2], box[2:] - extent], axis=0).clip(0, size - extent).astype(int)
    return rng.integers(low, high + 1)
