"""Building a job's LightningModule and DataModule from its config."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from watermark_lab.errors import InputError
from watermark_lab.nn.weights import Spec, read_weights
from watermark_lab.suite.checks import Config
from watermark_lab.training.datamodule import TaskDataModule
from watermark_lab.training.module import CHECKPOINT_VERSION, TaskModule

_BUILDING_ERRORS = (InstantiationException, MisconfigurationException, TypeError, ValueError)


def assemble(config: Config) -> tuple[TaskModule, TaskDataModule]:
    """A stored model, from `ckpt_path` or `weights`, brings its own spec."""
    task, state = config["task"]["name"], None
    if stored := config["ckpt_path"] or config["weights"]:
        spec, state = read_checkpoint(task, Path(stored)) if config["ckpt_path"] else read_weights(task, stored)
        spec = _without_download(spec)
        chosen = any(word.lstrip("+").startswith(("model=", "model.")) for word in config["job"]["overrides"])
        if chosen and spec != _without_download(config["model"]):
            raise InputError(f"{stored} holds another model than the one asked for: {spec}")
        config["model"] = config["module"]["model"] = spec
        # What the data takes from the model, such as a detector's working size.
        config["datamodule"] |= {key: spec[key] for key in spec.keys() & config["datamodule"].keys()}
    if not config["train"] and "loss" in config["module"]:
        config["module"]["loss"]["pretrained"] = False  # Testing computes no loss, so needs no download.
    with as_input_errors("data"):
        data = instantiate(config["datamodule"], _convert_="all")
    with as_input_errors("model or loss"):
        module = instantiate(config["module"], _convert_="all")
    if state is not None:
        module.network.load_state_dict(state)
    return module, data


def read_checkpoint(task: str, path: Path) -> tuple[Spec, dict[str, torch.Tensor]]:
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        about, spec = checkpoint["watermark_lab"], checkpoint["hyper_parameters"]["model"]
    except (OSError, RuntimeError, EOFError, LookupError, TypeError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path} is not a whole watermark_lab checkpoint, such as JOB/checkpoints/last.ckpt"
        ) from error
    if about["version"] != CHECKPOINT_VERSION:
        raise InputError(f"{path} has format version {about['version']}; upgrade watermark_lab to read it")
    if about["task"] != task:
        raise InputError(f"{path} holds a {about['task']} model; add task={about['task']}")
    state = checkpoint["state_dict"]
    return spec, {name.removeprefix("network."): state[name] for name in state if name.startswith("network.")}


@contextmanager
def as_input_errors(part: str, kinds: tuple[type[Exception], ...] = _BUILDING_ERRORS) -> Iterator[None]:
    """An object that cannot be built from its config is the config's fault, and is reported in one line."""
    try:
        yield
    except kinds as error:
        cause: BaseException = error
        while isinstance(cause, InstantiationException) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, InputError):
            raise cause from None
        raise InputError(f"wrong {part} config: {' '.join(str(cause).split())}") from error


def _without_download(spec: Spec) -> dict[str, object]:
    return {key: False if key == "pretrained" else value for key, value in spec.items()}
