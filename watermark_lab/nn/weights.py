"""Build, store and load the networks of every task.

A model's *spec* is the content of its YAML: what to build, and the options to build it with. For the package's own
models that is `family`, a module in `watermark_lab/<task>/models/` with a function `build`. For a user's it is
`_target_`; see `user_models.py`.
"""

import itertools
import json
import pkgutil
import warnings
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
from watermark_lab.nn.devices import usable_device
from watermark_lab.nn.stored import weights_file
from watermark_lab.nn.user_models import build_user_network

Spec = Mapping[str, Any]

WEIGHTS_VERSION = 1


def families(task: str) -> list[str]:
    return [found.name for found in pkgutil.iter_modules([str(Path(__file__).parents[1] / task / "models")])]


def model_name(spec: Spec) -> str:
    return str(spec.get("_target_") or spec.get("family"))


def without_download(spec: Spec) -> Spec:
    """The spec of a network whose own weights are about to be loaded, so that it needs no pretrained ones."""
    return {key: False if key == "pretrained" else value for key, value in spec.items()}


def build_network(task: str, spec: Spec, *, download: bool = True) -> nn.Module:
    options = dict(spec if download else without_download(spec))
    family = options.pop("family", None)
    try:
        if "_target_" not in options:
            return _build_family(task, family, options)
        network = build_user_network(options)
    except InputError:
        raise
    except (TypeError, ValueError, LookupError, ArithmeticError, AssertionError, RuntimeError) as error:
        raise InputError(f"wrong model config for {model_name(spec)}: {_one_line(error)}") from error
    # A detector's defaults include its threshold, which is stored with the weights.
    return import_module("watermark_lab.detection.network").with_defaults(network) if task == "detection" else network


def _build_family(task: str, family: str | None, options: Spec) -> nn.Module:
    # Only the package's own files can be named, so a stored spec never runs foreign code.
    if family not in families(task):
        raise InputError(f"{family!r} is not a {task} model; these are: {', '.join(families(task))}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Initializing zero-element tensors")
        network = import_module(f"watermark_lab.{task}.models.{family}").build(**options)
    if not all(parameter.numel() for parameter in network.parameters()):
        raise ValueError(f"a layer has no channels with {dict(options)}")
    return network.to(memory_format=torch.channels_last)


def save_weights(path: Path, task: str, spec: Spec, state: Mapping[str, torch.Tensor]) -> None:
    about = {"version": str(WEIGHTS_VERSION), "task": task, "model": json.dumps(dict(spec))}
    # Copies, since safetensors refuses tensors that share their memory, as tied weights do.
    tensors = {name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in state.items()}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, about))


def read_weights(task: str, weights: str | Path | None = None) -> tuple[Spec, dict[str, torch.Tensor]]:
    """The spec and tensors of a job folder or safetensors file; by default, of the shipped model."""
    path = weights_file(task, weights)
    try:
        with safe_open(path, "pt") as file:
            spec = _stored_spec(task, path, file.metadata() or {})
            state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read weights from {path}: {error}") from error
    check_finite(path, spec, state)
    return spec, state


def _stored_spec(task: str, path: Path, about: Mapping[str, str]) -> Spec:
    foreign = InputError(f"{path} was not written by watermark_lab")
    if not {"version", "task", "model"} <= about.keys() or not about["version"].isdecimal():
        raise foreign
    if about["version"] != str(WEIGHTS_VERSION):
        raise InputError(f"{path} has format version {about['version']}; upgrade watermark_lab to read it")
    if about["task"] != task:
        raise InputError(f"{path} holds a {about['task']} model, but a {task} model is needed")
    try:
        spec = json.loads(about["model"])
    except (ValueError, RecursionError) as error:
        raise foreign from error
    if not (isinstance(spec, dict) and spec.keys() & {"family", "_target_"}):
        raise foreign
    return spec


def check_finite(path: Path, spec: Spec, state: Mapping[str, torch.Tensor]) -> None:
    """A network with such weights still answers, and calls every picture clean."""
    for name, tensor in state.items():
        # A user's network may hold infinities on purpose, as in an attention mask.
        if (tensor.isnan() if "_target_" in spec else ~tensor.isfinite()).any():
            raise InputError(f"{path} holds NaN or infinity in {name}: its training diverged, or the file is damaged")


def load_state(network: nn.Module, state: Mapping[str, torch.Tensor], origin: object) -> None:
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(f"the weights in {origin} do not fit their model: {_one_line(error)}") from error


def load_network(task: str, weights: str | Path | None = None, device: str = "auto") -> nn.Module:
    """A trained network, ready for inference on that device."""
    spec, state = read_weights(task, weights)
    network = build_network(task, spec, download=False).eval()
    load_state(network, state, weights)
    if "_target_" in spec:  # Its `forward` may use the layers in ways that folding would break.
        return network.to(usable_device(device))
    _fold_batch_norms(network)
    return network.to(usable_device(device), memory_format=torch.channels_last)  # type: ignore[call-overload]


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def _fold_batch_norms(network: nn.Module) -> None:
    """Into the convolutions before them, which saves about a tenth of the time on a CPU."""
    for module in list(network.modules()):
        if type(module) is nn.Sequential or getattr(module, "norms_follow_convolutions", False):
            for (name, convolution), (norm_name, norm) in itertools.pairwise(list(module.named_children())):
                if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d and norm.track_running_stats:
                    setattr(module, name, nn.utils.fuse_conv_bn_eval(convolution, norm))
                    setattr(module, norm_name, nn.Identity().eval())
