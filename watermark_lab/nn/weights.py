"""Build, store and load the networks of every task.

A model is a file `watermark_lab/<task>/models/<family>.py` with a function `build(**options)`.
Its *spec* is the content of its YAML: `family` and those options.
"""

import itertools
import json
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from watermark_lab.errors import InputError
from watermark_lab.files import atomic
from watermark_lab.nn.devices import best_device

Spec = Mapping[str, Any]

WEIGHTS_VERSION = 1
WEIGHTS_FILE = "weights.safetensors"
SHIPPED = Path(__file__).parents[1] / "weights"


def families(task: str) -> list[str]:
    return [found.name for found in pkgutil.iter_modules([str(Path(__file__).parents[1] / task / "models")])]


def build_network(task: str, spec: Spec, *, download: bool = True) -> nn.Module:
    """`download=False` skips pretrained weights, for a network whose own are about to be loaded."""
    options = dict(spec)
    family = options.pop("family")
    # Only the package's own files can be named, so a stored spec never runs foreign code.
    if family not in families(task):
        raise InputError(f"{family!r} is not a {task} model; these are: {', '.join(families(task))}")
    if "pretrained" in options and not download:
        options["pretrained"] = False
    network = import_module(f"watermark_lab.{task}.models.{family}").build(**options)
    return network.to(memory_format=torch.channels_last)


def save_weights(path: Path, task: str, spec: Spec, state: Mapping[str, torch.Tensor]) -> None:
    about = {"version": str(WEIGHTS_VERSION), "task": task, "model": json.dumps(dict(spec))}
    with atomic(path) as partial:
        partial.write_bytes(save({name: tensor.contiguous() for name, tensor in state.items()}, about))


def read_weights(task: str, weights: str | Path | None = None) -> tuple[Spec, dict[str, torch.Tensor]]:
    """The spec and tensors of a job folder or safetensors file; by default, of the shipped model."""
    path = SHIPPED / f"{task}.safetensors" if weights is None or weights == "shipped" else Path(weights)
    if path.is_dir():
        path /= WEIGHTS_FILE
    try:
        with safe_open(path, "pt") as file:
            about = file.metadata() or {}
            state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read weights from {path}: {error}") from error
    if "model" not in about:
        raise InputError(f"{path} was not written by watermark_lab")
    if about["version"] != str(WEIGHTS_VERSION):
        raise InputError(f"{path} has format version {about['version']}; upgrade watermark_lab to read it")
    if about["task"] != task:
        raise InputError(f"{path} holds a {about['task']} model, but a {task} model is needed")
    return json.loads(about["model"]), state


def load_network(task: str, weights: str | Path | None = None) -> nn.Module:
    """A trained network, ready for inference on the best device."""
    spec, state = read_weights(task, weights)
    try:
        network = build_network(task, spec, download=False)
        network.load_state_dict(state)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"the weights in {weights} do not fit their model: {' '.join(str(error).split())}") from error
    _fold_batch_norms(network.eval())
    return network.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def _fold_batch_norms(network: nn.Module) -> None:
    """Into the convolutions before them, which saves about a tenth of the time on a CPU."""
    for module in list(network.modules()):
        if type(module) is nn.Sequential or getattr(module, "norms_follow_convolutions", False):
            for (name, convolution), (norm_name, norm) in itertools.pairwise(list(module._modules.items())):
                if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d and norm.track_running_stats:
                    setattr(module, name, nn.utils.fuse_conv_bn_eval(convolution, norm))
                    setattr(module, norm_name, nn.Identity().eval())
