"""Writes 8-bit precision into a graph as QuantizeLinear and DequantizeLinear nodes.

TensorRT wants symmetric int8 on each layer's input, float biases, and nothing between a layer and
its activation. ONNX Runtime's CPU kernels want uint8 on inputs and outputs, and int32 biases.
Neither runs the other's form fast, so a pack has both: "int8" and "uint8".
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from export.graphs import Rewrite, attribute, constants_of, consumers_of, sampling_positions
from export.ranges import Grid, Histogram

# The axis of each operator's weights that runs over its output channels.
_CHANNEL_AXES = {"Conv": 0, "MatMul": 1, "LSTM": 1}
_LEAST_WEIGHT_SCALE = 1e-8
_MOST_BIAS_STEPS = np.float32(2**30)
# 8-bit kernels take channels in fours. On a picture's three, they were five times slower than float.
_FEWEST_CHANNELS = 4


def weight_scales(weights: NDArray[Any], axis: int) -> NDArray[Any]:
    """One for each channel along `axis`."""
    others = tuple(other for other in range(weights.ndim) if other != axis)
    scales: NDArray[Any] = np.maximum(np.abs(weights).max(others, keepdims=True) / 127, _LEAST_WEIGHT_SCALE)
    return scales


def _weight_names(node: onnx.NodeProto) -> list[str]:
    return list(node.input[1 : 3 if node.op_type == "LSTM" else 2])


def _is_layer(node: onnx.NodeProto, constants: Mapping[str, NDArray[Any]]) -> bool:
    if node.op_type not in _CHANNEL_AXES or not all(name in constants for name in _weight_names(node)):
        return False
    weights = constants[node.input[1]]
    if node.op_type == "Conv":
        return bool(weights.shape[1] * attribute(node, "group", 1) >= _FEWEST_CHANNELS)
    return node.op_type == "LSTM" or weights.ndim == 2


def _is_nearest_resize(node: onnx.NodeProto) -> bool:
    return node.op_type == "Resize" and attribute(node, "mode", b"nearest") == b"nearest"


class Quantizer:
    """A layer is named by its first output."""

    def __init__(self, model: onnx.ModelProto, histograms: Mapping[str, Histogram], for_cpu: bool) -> None:
        self._graph, self._histograms, self._for_cpu = model.graph, histograms, for_cpu
        self._consumers = consumers_of(model.graph)
        self._grids: dict[str, Grid] = {}
        constants, positions = constants_of(model.graph), sampling_positions(model.graph)
        self.layers = {
            node.output[0]: sum(constants[name].size for name in _weight_names(node))
            for node in model.graph.node
            if _is_layer(node, constants) and node.output[0] not in positions
        }
        """How many weights each layer has."""

    def _grid(self, tensor: str) -> Grid:
        if tensor not in self._grids:
            self._grids[tensor] = self._histograms[tensor].best_grid(symmetric=not self._for_cpu)
        return self._grids[tensor]

    def _activated(self, tensor: str) -> str:
        followers = self._consumers[tensor]
        return followers[0].output[0] if [node.op_type for node in followers] == ["Relu"] else tensor

    def _tensor_grids(self, layers: Collection[str]) -> dict[str, Grid]:
        grids = {}
        for node in self._graph.node:
            # An LSTM keeps 8-bit weights and computes in float: its error would build up along a line.
            if node.output[0] in layers and node.op_type != "LSTM":
                grids[node.input[0]] = self._grid(node.input[0])
                if self._for_cpu and node.op_type == "Conv":
                    result = self._activated(node.output[0])
                    grids[result] = self._grid(result)
            elif self._for_cpu and _is_nearest_resize(node) and node.input[0] in grids:
                grids[node.output[0]] = grids[node.input[0]]
        return grids

    def _round_trip(self, new: Rewrite, tensor: str, grid: Grid) -> str:
        scale = new.constant(f"{tensor}.scale", np.array(grid.scale, np.float32))
        zero = new.constant(
            f"{tensor}.zero", np.array(grid.zero_point, np.uint8 if self._for_cpu else np.int8)
        )
        steps = new.add("QuantizeLinear", [tensor, scale, zero], f"{tensor}.8")
        return new.add("DequantizeLinear", [steps, scale, zero], f"{tensor}.rounded")

    def _stored(self, new: Rewrite, name: str, steps: NDArray[Any], scales: NDArray[Any], axis: int) -> str:
        inputs = [
            new.constant(f"{name}.8", steps),
            new.constant(f"{name}.scale", scales.reshape(-1)),
            new.constant(f"{name}.zero", np.zeros(scales.size, steps.dtype)),
        ]
        return new.add("DequantizeLinear", inputs, name, axis=axis)

    def _quantize_weights(
        self, new: Rewrite, node: onnx.NodeProto, inputs: list[str], grids: Mapping[str, Grid]
    ) -> None:
        axis = _CHANNEL_AXES[node.op_type]
        for place, original in enumerate(_weight_names(node), 1):
            weights, name = new.constants[original], f"{node.output[0]}.w{place}"
            scales = weight_scales(weights, axis)
            if self._for_cpu and node.op_type == "Conv" and len(inputs) > 2 and inputs[2] in new.constants:
                bias, input_scale = new.constants[inputs[2]], np.float32(grids[node.input[0]].scale)
                # A channel with next to no weights needs a coarser scale, or its bias overflows int32.
                scales = np.maximum(
                    scales, np.abs(bias).reshape(scales.shape) / input_scale / _MOST_BIAS_STEPS
                )
                bias_scales = scales.reshape(-1) * input_scale
                bias_steps = np.round(bias / bias_scales).astype(np.int32)
                inputs[2] = self._stored(new, f"{node.output[0]}.b", bias_steps, bias_scales, 0)
            steps = np.round(weights / scales).astype(np.int8)
            if self._for_cpu and node.op_type == "LSTM":
                # ONNX Runtime folds these at load, and would run a DequantizeLinear every time.
                widened = new.add(
                    "Cast", [new.constant(f"{name}.8", steps)], f"{name}.32", to=onnx.TensorProto.FLOAT
                )
                inputs[place] = new.add("Mul", [widened, new.constant(f"{name}.scale", scales)], name)
            else:
                inputs[place] = self._stored(new, name, steps, scales, axis)

    def quantized(self, layers: Collection[str]) -> onnx.ModelProto:
        """The graph with `layers` in 8 bits, and the rest in float."""
        new, grids = Rewrite(self._graph), self._tensor_grids(layers)
        rounded: dict[str, str] = {}
        for node in self._graph.node:
            inputs = [rounded.get(name, name) for name in node.input]
            if node.output[0] in layers:
                self._quantize_weights(new, node, inputs, grids)
            new.copy(node, inputs)
            for tensor in node.output:
                if tensor in grids and self._consumers[tensor]:
                    rounded[tensor] = self._round_trip(new, tensor, grids[tensor])
        return new.model()
