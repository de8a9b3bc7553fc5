"""8 bits for a network of channel mixers, such as PP-OCR's: each is two pointwise layers around a GELU.

They do most of its arithmetic, and on fixed grids it loses too much. So only each mixer's first layer
and the classifier become integer products, on a grid fitted to each input as it comes. The second
layer stays in float: what leaves the GELU is nearly all small, with a few large values.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from export.graphs import Rewrite, attribute, constants_of, consumers_of
from export.quantize import weight_scales

_GELU = {"Div", "Erf", "Add", "Mul"}
_FEWEST_CLASSES = 1000


def mixers(graph: onnx.GraphProto) -> Iterator[tuple[str, str]]:
    """The outputs of each mixer's first and second layer."""
    constants, consumers = constants_of(graph), consumers_of(graph)

    def is_pointwise(node: onnx.NodeProto) -> bool:
        return (
            node.op_type == "Conv"
            and [name in constants for name in node.input] == [False, True, True]
            and constants[node.input[1]].shape[2:] == (1, 1)
            and attribute(node, "group", 1) == 1
            and attribute(node, "strides", [1, 1]) == [1, 1]
            and not any(attribute(node, "pads", [0]))
        )

    for first in filter(is_pointwise, graph.node):
        inner, kinds, ends = {first.output[0]}, set(), []
        waiting = list(consumers[first.output[0]])
        for node in waiting:
            if node.op_type not in _GELU:
                ends.append(node)
            elif node.output[0] not in inner:
                inner.add(node.output[0])
                kinds.add(node.op_type)
                waiting += consumers[node.output[0]]
        if kinds == _GELU and len(ends) == 1 and is_pointwise(ends[0]):
            yield first.output[0], ends[0].output[0]


def _matrix(new: Rewrite, pointwise: onnx.NodeProto) -> NDArray[Any]:
    return new.constants[pointwise.input[1]][:, :, 0, 0].T


def _product(new: Rewrite, source: str, weights: NDArray[Any], output: str) -> str:
    """In the form that ONNX Runtime fuses into one kernel."""
    scales = weight_scales(weights, axis=1)
    steps, scale, zero = (f"{output}.{part}" for part in ("8", "scale", "zero"))
    new.copy(helper.make_node("DynamicQuantizeLinear", [], [steps, scale, zero]), [source])
    stored = new.constant(f"{output}.w.8", np.round(weights / scales).astype(np.int8))
    sums = new.add("MatMulInteger", [steps, stored, zero], f"{output}.sums")
    gain = new.add("Mul", [scale, new.constant(f"{output}.w.scale", scales[0])], f"{output}.gain")
    return new.add("Mul", [new.add("Cast", [sums], f"{output}.32", to=TensorProto.FLOAT), gain], output)


def with_8_bit_mixers(model: onnx.ModelProto) -> onnx.ModelProto:
    pairs, new = dict(mixers(model.graph)), Rewrite(model.graph)
    for node in model.graph.node:
        output = node.output[0]
        if output in pairs:
            source = new.add("Transpose", [node.input[0]], f"{output}.channels_last", perm=[0, 2, 3, 1])
            widened = _product(new, source, _matrix(new, node), f"{output}.product")
            new.add("Add", [widened, node.input[2]], output)
        elif output in pairs.values():
            weights = new.constant(f"{output}.w", _matrix(new, node))
            narrowed = new.add("MatMul", [node.input[0], weights], f"{output}.product")
            mixed = new.add("Add", [narrowed, node.input[2]], f"{output}.channels_last")
            new.add("Transpose", [mixed], output, perm=[0, 3, 1, 2])
        elif (
            node.op_type == "MatMul"
            and np.shape(new.constants.get(node.input[1], [0]))[-1] >= _FEWEST_CLASSES
        ):
            _product(new, node.input[0], new.constants[node.input[1]], output)
        else:
            new.copy(node, list(node.input))
    return new.model()
