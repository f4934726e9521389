"""Make a finished job the shipped model of its task: `python -m watermark_lab.suite.ship JOB_FOLDER`"""

import sys
from pathlib import Path
from typing import Any

from hydra.utils import instantiate
from omegaconf import OmegaConf
from torch import Tensor

from watermark_lab.datasets.mixed import MixedSource
from watermark_lab.detection.calibration import calibrate
from watermark_lab.detection.models.mark_net import MarkNet
from watermark_lab.files import write_text
from watermark_lab.nn.stored import SHIPPED, int8_file
from watermark_lab.nn.weights import Spec, build_network, read_weights, save_weights
from watermark_lab.suite.job_folder import read_config
from watermark_lab.tools.export import export

_RECORDED = (
    *("seed", "task", "model", "loss", "data", "optim", "scheduler"),
    *("loader", "trainer", "callbacks", "weights", "compile"),
)


def ship(folder: Path, destination: Path = SHIPPED) -> None:
    """Writes the weights, with their kernels in half precision, and beside them the config that trained them.

    A detector or a reader also gets the int8 file that the tools run on a CPU.
    """
    config = read_config(folder)
    task = config["task"]["name"]
    spec, state = read_weights(task, folder)
    recorded = _without_places({key: config[key] for key in _RECORDED if key in config} | {"model": spec})
    halved = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in state.items()}
    if spec.get("global_context"):
        halved |= _calibrated(spec, halved, config["data"])
    save_weights(weights := destination / f"{task}.safetensors", task, recorded["model"], halved)
    write_text(destination / f"{task}.yaml", OmegaConf.to_yaml(recorded))
    if task != "removal":
        change = export(task, int8_file(task, destination), weights=weights, int8=True, overwrite=True)
        print(f"int8 moves a score by {change:.3f} on average")


def _calibrated(spec: Spec, state: dict[str, Tensor], data: dict[str, Any]) -> dict[str, Tensor]:
    """The detector's buffers that calibration sets. One that trained on other data keeps its validation's threshold."""
    network, source = build_network("detection", spec, download=False), instantiate(data, _convert_="all")
    if not (isinstance(network, MarkNet) and isinstance(source, MixedSource)):
        return {}
    network.load_state_dict(state)
    print(calibrate(network, source))
    return dict(network.named_buffers(recurse=False))


def _without_places(node: Any) -> Any:
    """Paths mean nothing on another machine."""
    if isinstance(node, dict):
        return {key: _without_places(value) for key, value in node.items()}
    return "???" if isinstance(node, str) and Path(node).is_absolute() else node


if __name__ == "__main__":
    ship(Path(sys.argv[1]))
