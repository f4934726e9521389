"""Running an exported detection network in ONNX Runtime, on the CPU and without torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from watermark_lab.errors import InputError
from watermark_lab.nn.host import usable_cores
from watermark_lab.nn.stored import INT8_FILE, SHIPPED, digest_of, weights_file


class OnnxRuntime:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # A core for each picture is faster than all cores on one, and a session without threads survives a fork.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # which is kept for each size of picture, for ever
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no base class.
            raise InputError(f"cannot read weights from {path}: {' '.join(str(error).split())}") from error
        self.metadata = self._session.get_modelmeta().custom_metadata_map
        if not {"working_side", "threshold", "size_multiple"} <= self.metadata.keys():
            raise InputError(f"{path} was not written by `watermark-lab export detection`")
        self.working_side, self._multiple = int(self.metadata["working_side"]), int(self.metadata["size_multiple"])
        self.threshold = float(self.metadata["threshold"])
        self.removal_threshold = float(self.metadata.get("removal_threshold", 0))

    @classmethod
    def shipped(cls) -> "OnnxRuntime":
        runtime = cls(SHIPPED / INT8_FILE)
        if runtime.metadata["weights"] != digest_of(weights_file("detection")):
            raise InputError(
                "the shipped int8 detector was made from other weights; renew it with "
                f"`watermark-lab export detection --int8 --overwrite --out {SHIPPED / INT8_FILE}`"
            )
        return runtime

    def candidates(self, pictures: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        if (threads := min(len(pictures), usable_cores())) < 2:
            return [self._run(picture) for picture in pictures]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self._run, pictures))

    def _run(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self._session.run(["boxes", "scores"], as_input(picture, self._multiple))
        return boxes[0], scores[0]


def as_input(picture: np.ndarray, multiple: int) -> dict[str, np.ndarray]:
    """What `to_tensor` and `pad_to_multiple` make of one picture."""
    height, width = picture.shape[:2]
    padded = cv2.copyMakeBorder(picture, 0, -height % multiple, 0, -width % multiple, cv2.BORDER_REPLICATE)
    return {"pixels": np.divide(cv2.split(padded), 255, dtype=np.float32)[None]}
