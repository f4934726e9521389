"""Running an exported detection network in ONNX Runtime, on the CPU and without torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from watermark_lab.nn.host import usable_cores
from watermark_lab.nn.onnx_session import OnnxSession


class OnnxRuntime:
    def __init__(self, path: Path) -> None:
        self._session = OnnxSession("detection", path, ("working_side", "threshold"))
        metadata = self._session.metadata
        self.working_side, self.threshold = int(metadata["working_side"]), float(metadata["threshold"])
        self.removal_threshold = float(metadata.get("removal_threshold", 0))

    def candidates(self, pictures: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        if (threads := min(len(pictures), usable_cores())) < 2:
            return [self._run(picture) for picture in pictures]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self._run, pictures))

    def _run(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self._session.run(["boxes", "scores"], picture)
        return boxes, scores
