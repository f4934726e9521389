"""Checkpoint files that survive a kill, a full disk and a move of their folder."""

import io
import os
import zipfile
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.utilities import rank_zero_warn

from watermark_lab.files import atomic
from watermark_lab.training.checkpoints import READING_ERRORS, DamagedCheckpointError


class PortableCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        """Staged beside the target. Lightning stages in $TMPDIR, and across file systems its move copies in place."""
        torch.save(checkpoint, content := io.BytesIO())  # Written to a file, it would hide the system's error.
        with atomic(Path(path)) as partial, partial.open("wb") as file:
            file.write(content.getbuffer())
            file.flush()
            os.fsync(file.fileno())  # A shared file system may only now say that it is full.

    def load_checkpoint(self, path: str | Path, *arguments: Any, **options: Any) -> dict[str, Any]:
        """A `ModelCheckpoint` stores absolute paths. They are moved to where the file lies now."""
        try:
            checkpoint = super().load_checkpoint(path, *arguments, **options)
        except READING_ERRORS as error:
            raise DamagedCheckpointError(path) from error
        folder, states = Path(path).parent.resolve(), checkpoint.get("callbacks", {})
        for name, state in list(states.items()):
            if name.startswith("ModelCheckpoint") and Path(state["dirpath"]).name == folder.name:
                states[name] = _moved(state, state["dirpath"], str(folder))
                if (best := states[name]["best_model_path"]) and not zipfile.is_zipfile(best):
                    rank_zero_warn(f"{best} is damaged or missing, so the best checkpoint is chosen anew")
                    del states[name]
        return checkpoint


def _moved(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {_moved(key, old, new): _moved(inner, old, new) for key, inner in value.items()}
    return new + value.removeprefix(old) if isinstance(value, str) and value.startswith(old) else value
