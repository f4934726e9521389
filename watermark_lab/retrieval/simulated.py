"""`data=simulated`: endless rendered patches, and fixed sets of whole plates."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from watermark_lab.errors import InputError
from watermark_lab.images import find_pictures
from watermark_lab.prints.paper_layout import GRID
from watermark_lab.prints.simulator import Scene, Simulator
from watermark_lab.sampling import SPLITS, Split


class Simulated:
    """`root` is an optional folder of any photos without bumps, which become clutter."""

    def __init__(
        self, root: str | None, pitch: tuple[float, float], max_tilt: float, plate_size: int, sizes: dict[str, int]
    ) -> None:
        if not (4 <= pitch[0] <= pitch[1] and 0 <= max_tilt <= 55):
            raise InputError("data.pitch must be a range from 4 px up, and data.max_tilt from 0 to 55")
        photos = list(find_pictures(root)) if root else []
        if root and not photos:
            raise InputError(f"{root}: no pictures in this folder")
        self._simulator = Simulator((pitch[0], pitch[1]), max_tilt, photos)
        self._plate_size, self._counts = plate_size, sizes

    def patch(self, rng: Generator, size: int) -> Scene:
        return self._simulator.patch(rng, size)

    def count(self, split: Split) -> int:
        return self._counts[split]

    def photo(self, split: Split, index: int) -> Scene:
        # The run's seed plays no part, so that all runs are scored on the same plates.
        rng = np.random.default_rng([SPLITS.index(split), index])
        return self._simulator.plate(rng, rng.random((GRID, GRID)) < 0.5, self._plate_size)
