"""Patches with their density maps for training, and whole photos for evaluation."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from watermark_lab.errors import InputError
from watermark_lab.prints.simulator import Scene
from watermark_lab.retrieval.density import draw_density
from watermark_lab.retrieval.grids import turned
from watermark_lab.sampling import Split
from watermark_lab.training.datamodule import TaskDataModule

_ECHO_DELAY = 512  # samples between a patch and its echo


class Source(Protocol):
    def patch(self, rng: Generator, size: int) -> Scene: ...

    def count(self, split: Split) -> int: ...

    def photo(self, split: Split, index: int) -> Scene: ...


class RetrievalDataModule(TaskDataModule):
    """Each patch is used `echoes` times, turned or mirrored: rendering one takes longer than learning from it."""

    def __init__(self, source: Source, batch_size: int, workers: int, seed: int, patch: int, echoes: int) -> None:
        super().__init__(batch_size, workers)
        if patch < 32 or patch % 4 or not 1 <= echoes <= 8:
            raise InputError("task.patch must be a multiple of 4 from 32 up, and task.echoes from 1 to 8")
        self.source, self.seed, self.patch, self.echoes = source, seed, patch, echoes
        self._recent: dict[int, tuple[int, Scene, np.ndarray]] = {}

    def training_sample(self, index: int) -> dict[str, Any]:
        lap, slot = divmod(index, _ECHO_DELAY)
        generation, echo = divmod(lap, self.echoes)
        if slot not in self._recent or self._recent[slot][0] != generation:
            scene = self.source.patch(np.random.default_rng([0, self.seed, generation, slot]), self.patch)
            dots = np.zeros((0, 3)) if scene.dots is None else scene.dots
            density = np.dstack([draw_density(points, scene.picture.shape, 2) for points in (scene.bumps, dots)])
            self._recent[slot] = generation, scene, density
        _, scene, density = self._recent[slot]
        symmetry = (0, 7)[echo % 2] if scene.upright else 3 * echo % 8
        return {
            "picture": turned(scene.picture, symmetry).copy(),
            "density": turned(density, symmetry).transpose(2, 0, 1).copy(),
            "dots_labelled": np.float32(scene.dots is not None),
        }

    def evaluation_size(self, split: Split) -> int:
        return self.source.count(split)

    def evaluation_sample(self, split: Split, index: int) -> Scene:
        return self.source.photo(split, index)
