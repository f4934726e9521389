"""Write a model as ONNX, and check it against torch."""

from __future__ import annotations

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from watermark_lab.errors import InputError
from watermark_lab.files import atomic
from watermark_lab.nn.stored import digest_of, weights_file
from watermark_lab.nn.weights import load_network
from watermark_lab.removal.network import RemovalModel
from watermark_lab.retrieval.network import as_retrieval_network

# What each task's networks give that is of use outside training.
_OUTPUTS = {
    "detection": ("boxes", "scores"),
    "removal": ("image", "alpha"),
    "retrieval": ("density",),
}
_TOLERANCE = 1e-3  # relative to each output's range
_MATCHED_SHARE = 0.75  # of a detector's candidates
# (batch, height, width), the sides in units of the network's size multiple.
_TRACED_SHAPE, _CHECKED_SHAPES = (2, 6, 8), ((1, 9, 5), (3, 4, 7))


def export(
    task: str,
    out: str | os.PathLike[str],
    *,
    weights: str | Path | None = None,
    int8: bool = False,
    overwrite: bool = False,
) -> float:
    """Write the network of a task to one ONNX file that takes any picture size.

    Returns the largest relative difference between ONNX Runtime and torch. A file that disagrees is not written.
    With `int8`, a detector or a reader is then quantised, and the mean change in its scores is returned.
    """
    out = Path(out)
    if task not in _OUTPUTS:
        raise InputError(f"the task is one of {', '.join(_OUTPUTS)}, not {task!r}")
    if int8 and task == "removal":
        raise InputError("only a detector or a reader can be exported in int8")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; --overwrite replaces it")
    if not all(map(find_spec, ("onnx", "onnxscript"))):
        raise InputError("export needs ONNX: pip install 'watermark-lab[export]'")
    network = _WithNamedOutputs(load_network(task, weights, "cpu"), task).eval()
    with atomic(out) as partial:
        program = _exported(network)
        program.model.metadata_props["weights"] = digest_of(weights_file(task, weights))
        program.save(partial, external_data=False)
        difference = _largest_difference(network, partial)
        if not difference <= _TOLERANCE:
            raise InputError(f"ONNX cannot express this model: its results differ from torch's by {difference:.1e}")
        if int8:
            quantisation = import_module(f"watermark_lab.{task}.quantisation")  # which needs the optional `onnx`
            with _quiet():
                difference = quantisation.quantise(partial)
    return difference


def _metadata(network: nn.Module, task: str) -> dict[str, float]:
    """What a program must know to use the network as the tools do."""
    if task == "detection":
        names = "size_multiple", "working_side", "threshold", "removal_threshold"
        return {name: float(getattr(network, name)) for name in names}
    if task == "removal":
        model = RemovalModel.of(network)
        return {"size_multiple": model.size_multiple, "margin": model.margin}
    reader = as_retrieval_network(network)
    side = 4 * reader.size_multiple
    with torch.no_grad():
        return {"size_multiple": reader.size_multiple, "stride": side / reader(torch.zeros(1, 3, side, side)).shape[3]}


class _WithNamedOutputs(nn.Module):
    def __init__(self, network: nn.Module, task: str) -> None:
        super().__init__()
        self.network, self.names = network.to(memory_format=torch.contiguous_format), _OUTPUTS[task]
        self.metadata = _metadata(network, task)
        self.multiple = int(self.metadata["size_multiple"])

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        output = self.network(pixels)
        if isinstance(output, Tensor):
            return {self.names[0]: output}
        return {name: output[name] for name in self.names if name in output}

    def example(self, batch: int, rows: int, columns: int) -> Tensor:
        unit = self.multiple * -(-15 // self.multiple)  # odd, for a network that takes any size
        return torch.rand(batch, 3, rows * unit, columns * unit, generator=torch.Generator().manual_seed(0))


def _exported(network: _WithNamedOutputs) -> torch.onnx.ONNXProgram:
    with suppress(torch.onnx.OnnxExporterError):
        return _traced(network, any_batch=True)
    try:  # torchvision's detectors loop over their batch
        return _traced(network, any_batch=False)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"torch cannot export this model to ONNX: {cause}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter prints whole graphs when it fails."""
    earlier = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(earlier)


def _traced(network: _WithNamedOutputs, *, any_batch: bool) -> torch.onnx.ONNXProgram:
    example = network.example(*_TRACED_SHAPE)[: None if any_batch else 1]
    with torch.no_grad(), _quiet():
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["pixels"],
            output_names=list(network(example)),
            dynamic_shapes=(dict.fromkeys((0, 2, 3) if any_batch else (2, 3), torch.export.Dim.DYNAMIC),),
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props.update({name: f"{value:g}" for name, value in network.metadata.items()})
    return program


def _largest_difference(network: _WithNamedOutputs, path: Path) -> float:
    """At other shapes than the traced one, which shows that none was baked in."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    batch = session.get_inputs()[0].shape[0]  # a name where it is free
    differences: list[float] = []
    for shape in _CHECKED_SHAPES:
        example = network.example(*shape)[: batch if isinstance(batch, int) else None]
        with torch.no_grad():
            expected = network(example)
        wanted = [values.numpy() for values in expected.values()]
        got = session.run(list(expected), {"pixels": example.numpy()})
        ranges = [max(1.0, float(np.abs(values).max())) for values in wanted]
        wanted, got = ([values / scale for values, scale in zip(side, ranges, strict=True)] for side in (wanted, got))
        if "boxes" in expected:
            differences += map(_between_candidates, np.dstack(wanted), np.dstack(got))
        else:
            differences += [np.abs(first - second).max() for first, second in zip(wanted, got, strict=True)]
    return float(np.max(differences))


def _between_candidates(wanted: np.ndarray, got: np.ndarray) -> float:
    """Each row is a box and its score. Where scores nearly tie, runtimes order them differently and swap a few."""
    if not np.isfinite([wanted, got]).all():
        return np.inf
    nearest, _ = KDTree(got).query(wanted, p=np.inf)
    return float(max(np.quantile(nearest, _MATCHED_SHARE), abs(wanted[:, 4].max() - got[:, 4].max())))
