"""Make a finished job the shipped model of its task: `python -m watermark_lab.suite.ship JOB_FOLDER`"""

import sys
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from watermark_lab.files import write_text
from watermark_lab.nn.weights import SHIPPED, read_weights, save_weights
from watermark_lab.suite.jobs import read_config

_RECORDED = ("seed", "task", "model", "loss", "data", "optim", "loader", "trainer", "weights", "compile")


def ship(folder: Path, destination: Path = SHIPPED) -> None:
    """Writes the weights, with their kernels in half precision, and beside them the config that trained them."""
    config = read_config(folder)
    task = config["task"]["name"]
    spec, state = read_weights(task, folder)
    recorded = _without_places({key: config[key] for key in _RECORDED if key in config} | {"model": spec})
    halved = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in state.items()}
    save_weights(destination / f"{task}.safetensors", task, recorded["model"], halved)
    write_text(destination / f"{task}.yaml", OmegaConf.to_yaml(recorded))


def _without_places(node: Any) -> Any:
    """Paths mean nothing on another machine."""
    if isinstance(node, dict):
        return {key: _without_places(value) for key, value in node.items()}
    return "???" if isinstance(node, str) and Path(node).is_absolute() else node


if __name__ == "__main__":
    ship(Path(sys.argv[1]))
