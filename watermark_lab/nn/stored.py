"""Where weights are stored. Importing this loads no library."""

import hashlib
from pathlib import Path

WEIGHTS_FILE = "weights.safetensors"
INT8_FILE = "detection.int8.onnx"
SHIPPED = Path(__file__).parents[1] / "weights"


def weights_file(task: str, weights: str | Path | None = None) -> Path:
    """The file that a job folder or file name stands for; by default, that of the shipped model."""
    path = SHIPPED / f"{task}.safetensors" if weights is None or weights == "shipped" else Path(weights)
    return path / WEIGHTS_FILE if path.is_dir() else path


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
