"""Patches with their density maps for training, and whole photos for evaluation."""

from __future__ import annotations

from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from watermark_lab.errors import InputError
from watermark_lab.prints.simulator import Scene
from watermark_lab.retrieval.density import draw_density
from watermark_lab.retrieval.grids import turned
from watermark_lab.retrieval.network import LABEL_STRIDE
from watermark_lab.sampling import Split
from watermark_lab.training.datamodule import TaskDataModule

_ECHO_DELAY = 512  # samples between a patch and its echo


@runtime_checkable
class SceneSource(Protocol):
    """What a choice of `data=` builds for retrieval."""

    def patch(self, rng: Generator, size: int) -> Scene:
        """A random square for training. All its randomness comes from `rng`."""

    def count(self, split: Split) -> int:
        """How many photos an evaluation split has."""

    def photo(self, split: Split, index: int) -> Scene:
        """A whole photo for evaluation."""


class RetrievalDataModule(TaskDataModule):
    """Rendering a patch takes longer than learning from it, so each is used `echoes` times, turned or mirrored.

    That is data echoing (Choi et al., 2019).
    """

    def __init__(self, source: SceneSource, patch: int = 128, echoes: int = 3, **loader: Any) -> None:
        super().__init__(**loader)
        if not isinstance(source, SceneSource):
            raise InputError("data for task=retrieval must have the methods patch, count and photo")
        if patch < 32 or patch % 4 or not 1 <= echoes <= 8:
            raise InputError("task.patch must be a multiple of 4 from 32 up, and task.echoes from 1 to 8")
        self.source, self.patch, self.echoes = source, patch, echoes
        self._recent: dict[int, tuple[int, Scene, np.ndarray]] = {}

    def training_sample(self, index: int) -> dict[str, Any]:
        lap, slot = divmod(index, _ECHO_DELAY)
        generation, echo = divmod(lap, self.echoes)
        if slot not in self._recent or self._recent[slot][0] != generation:
            scene = self.source.patch(np.random.default_rng([0, self.seed, generation, slot]), self.patch)
            dots = np.zeros((0, 3)) if scene.dots is None else scene.dots
            density = np.dstack([draw_density(xy, scene.picture.shape, LABEL_STRIDE) for xy in (scene.bumps, dots)])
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
