"""Running an exported network in ONNX Runtime, on the CPU and without torch."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from watermark_lab.errors import InputError
from watermark_lab.nn.stored import digest_of, int8_file, weights_file


class OnnxSession:
    """`needed` names the metadata that a network of this task has."""

    def __init__(self, task: str, path: Path, needed: Collection[str]) -> None:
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
        if not {"size_multiple", *needed} <= self.metadata.keys():
            raise InputError(f"{path} was not written by `watermark-lab export {task}`")
        if path == int8_file(task) and self.metadata["weights"] != digest_of(weights_file(task)):
            raise InputError(
                f"the shipped int8 {task} model was made from other weights; renew it with "
                f"`watermark-lab export {task} --int8 --overwrite --out {path}`"
            )

    def run(self, outputs: list[str], picture: np.ndarray) -> list[np.ndarray]:
        """For one uint8 RGB picture."""
        batches = self._session.run(outputs, as_input(picture, int(self.metadata["size_multiple"])))
        return [batch[0] for batch in batches]


def as_input(picture: np.ndarray, multiple: int) -> dict[str, np.ndarray]:
    """What `to_tensor` and `pad_to_multiple` make of one picture."""
    height, width = picture.shape[:2]
    padded = cv2.copyMakeBorder(picture, 0, -height % multiple, 0, -width % multiple, cv2.BORDER_REPLICATE)
    return {"pixels": np.divide(cv2.split(padded), 255, dtype=np.float32)[None]}
