"""What a checkpoint holds beside Lightning's own entries. It is primitives only, so loading one runs no code."""

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.optim import Optimizer

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import Spec, check_finite, without_download

CHECKPOINT_VERSION = 1
READING_ERRORS = (OSError, RuntimeError, EOFError, pickle.UnpicklingError)


class DamagedCheckpointError(InputError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} is not a whole watermark_lab checkpoint, such as JOB/checkpoints/last.ckpt")


def describe(checkpoint: dict[str, Any], task: str, spec: Spec | None, optimizers: Sequence[Optimizer]) -> None:
    checkpoint["watermark_lab"] = {"version": CHECKPOINT_VERSION, "task": task}
    if optimizers:
        checkpoint["watermark_lab"]["optimizer"] = _name(optimizers[0])
    if spec is not None:  # `load_from_checkpoint` passes these to the constructor.
        checkpoint["hyper_parameters"] = {"model": without_download(spec)}


def read_checkpoint(task: str, path: Path) -> tuple[Spec, dict[str, torch.Tensor]]:
    """The spec and tensors of its network."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        about, spec = checkpoint["watermark_lab"], checkpoint["hyper_parameters"]["model"]
    except (*READING_ERRORS, LookupError, TypeError) as error:
        raise DamagedCheckpointError(path) from error
    if about["version"] != CHECKPOINT_VERSION:
        raise InputError(f"{path} has format version {about['version']}; upgrade watermark_lab to read it")
    if about["task"] != task:
        raise InputError(f"{path} holds a {about['task']} model; add task={about['task']}")
    stored = checkpoint["state_dict"]
    state = {name.removeprefix("network."): stored[name] for name in stored if name.startswith("network.")}
    check_finite(path, spec, state)
    return spec, state


def optimizer_name(checkpoint: dict[str, Any]) -> str:
    """Checkpoints of release 0.1 have it among their hyperparameters, or name none and used AdamW."""
    older = checkpoint.get("hyper_parameters", {}).get("optim", {}).get("method")
    return checkpoint["watermark_lab"].get("optimizer") or older or "adamw"


def keep_settings_on_resume(optimizer: Optimizer, stored_name: Callable[[], str | None]) -> None:
    """A checkpoint then restores the optimiser's moments and current rate, but not its weight decay and the like."""

    def before_loading(optimizer: Optimizer, state: dict[str, Any]) -> None:
        if (stored := stored_name()) not in (None, _name(optimizer)):
            how = f"add optim.method={stored}" if stored in ("adamw", "muon") else f"choose {stored}"
            raise InputError(f"the checkpoint holds another optimiser; to go on from it, {how}")
        for stored_group, group in zip(state["param_groups"], optimizer.param_groups, strict=False):
            stored_group.update({key: value for key, value in group.items() if key not in ("params", "lr")})

    optimizer.register_load_state_dict_pre_hook(before_loading)


def _name(optimizer: Optimizer) -> str:
    return type(optimizer).__name__.lower()
