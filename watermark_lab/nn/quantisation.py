"""Static int8 quantisation of an exported network's convolutions."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

from watermark_lab.errors import InputError
from watermark_lab.nn.onnx_session import as_input

_WEIGHT_LEVELS = 64  # on each side of zero, with `reduce_range`
_BETWEEN_CONVOLUTIONS = ("Relu", "Add", "MaxPool")


def quantise_convolutions(path: Path, pictures: Iterable[np.ndarray]) -> None:
    """In place. The uint8 RGB pictures set the activations' ranges."""
    model = onnx.load(path)
    graph = model.graph
    for part in (*graph.node, *graph.value_info, *graph.initializer, *graph.input, *graph.output, graph):
        part.ClearField("metadata_props")  # stack traces, with this machine's paths
    trunk = _trunk(graph)
    _prepare_kernels(graph, [node for node in trunk if node.op_type == "Conv"])
    multiple = next(int(entry.value) for entry in model.metadata_props if entry.key == "size_multiple")
    quantization.quantize_static(
        model,
        path,
        _Inputs(as_input(picture, multiple) for picture in pictures),
        op_types_to_quantize=["Conv", *_BETWEEN_CONVOLUTIONS],
        nodes_to_quantize=[node.name for node in trunk],
        per_channel=True,
        reduce_range=True,  # With 8-bit weights, sums overflow on CPUs without VNNI, and their scores would differ.
        activation_type=quantization.QuantType.QUInt8,
    )


class _Inputs(quantization.CalibrationDataReader):
    def __init__(self, inputs: Iterable[dict[str, np.ndarray]]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def _trunk(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The convolutions that make features, and what joins them. One that predicts needs its precision."""
    joined = {name for node in graph.node if node.op_type in _BETWEEN_CONVOLUTIONS for name in node.input}
    stored = {tensor.name for tensor in graph.initializer}
    nodes, tensors = [], set[str]()
    for node in graph.node:
        makes_features = node.op_type == "Conv" and node.output[0] in joined and node.input[1] in stored
        if makes_features or (node.op_type in _BETWEEN_CONVOLUTIONS and tensors.issuperset(node.input)):
            nodes.append(node)
            tensors.update(node.output)
    if not nodes:
        raise InputError("this model has no convolutions that can be quantised")
    return nodes


def _prepare_kernels(graph: onnx.GraphProto, convolutions: list[onnx.NodeProto]) -> None:
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in convolutions:
        kernels = _rounded(numpy_helper.to_array(stored[node.input[1]]))
        if node is convolutions[0] and kernels.shape[1] == 3:  # The fast routines take channels in fours.
            kernels = np.pad(kernels, ((0, 0), (0, 1), (0, 0), (0, 0)))
            graph.initializer.append(numpy_helper.from_array(np.array([0, 0, 0, 0, 0, 1, 0, 0]), "rgbx_pads"))
            padding = onnx.helper.make_node("Pad", [node.input[0], "rgbx_pads"], ["rgbx"], "pad_rgb")
            graph.node.insert(list(graph.node).index(node), padding)
            node.input[0] = "rgbx"
        stored[node.input[1]].CopyFrom(numpy_helper.from_array(kernels, node.input[1]))
    graph.ClearField("value_info")  # which holds the old shapes


def _rounded(kernels: np.ndarray) -> np.ndarray:
    """To the values that int8 will hold, keeping each kernel's sum, so that a flat area gets no bias.

    Where rounding to the nearest changes the sum, the weights that were nearest to a tie go the other way.
    """
    step = np.abs(kernels).max(axis=(1, 2, 3), keepdims=True) / _WEIGHT_LEVELS + 1e-20
    window = kernels[0, 0].size
    exact = (kernels / step).reshape(len(kernels), -1, window if window > 1 else kernels.shape[1])
    levels = exact.round()
    missing = (exact - levels).sum(axis=2, keepdims=True).round()
    rank = ((levels - exact) * np.sign(missing)).argsort(axis=2).argsort(axis=2)
    levels += np.sign(missing) * (rank < np.abs(missing))
    return (levels.clip(-_WEIGHT_LEVELS, _WEIGHT_LEVELS).reshape(kernels.shape) * step).astype(np.float32)
