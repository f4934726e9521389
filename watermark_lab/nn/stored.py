"""Where weights are stored. Importing this loads no library."""

import hashlib
from pathlib import Path

from watermark_lab.errors import InputError
from watermark_lab.nn.host import is_cpu

WEIGHTS_FILE = "weights.safetensors"
SHIPPED = Path(__file__).parents[1] / "weights"


def weights_file(task: str, weights: str | Path | None = None) -> Path:
    """The file that a job folder or file name stands for; by default, that of the shipped model."""
    path = SHIPPED / f"{task}.safetensors" if weights is None or weights == "shipped" else Path(weights)
    return path / WEIGHTS_FILE if path.is_dir() else path


def int8_file(task: str, folder: Path = SHIPPED) -> Path:
    return folder / f"{task}.int8.onnx"


def onnx_file(task: str, weights: object, device: str, int8: bool) -> Path | None:
    """What ONNX Runtime should run: an `.onnx` file, or on a CPU the shipped model in int8. None is for torch."""
    if isinstance(weights, str | Path) and Path(weights).suffix.lower() == ".onnx":
        if device not in ("auto", "cpu"):
            raise InputError(f"an ONNX file runs on the CPU, not on {device}")
        return Path(weights)
    return int8_file(task) if weights is None and int8 and is_cpu(device) else None


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
