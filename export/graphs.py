"""Small tools for looking into and editing ONNX graphs."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

# The newest that both TensorRT 10.3 and the ONNX Runtime of JetPack 6 take.
OPSET, IR_VERSION = 19, 9


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """Constants become initializers, and biases and batch norms become part of their convolutions."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "model.onnx")
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        graph = onnx.load(options.optimized_model_filepath).graph
    del graph.value_info[:]
    return model_of(graph)


def bodies_of(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    """The graphs inside a loop or a branch."""
    return [one.g for one in node.attribute if one.type == onnx.AttributeProto.GRAPH]


def nodes_within(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for body in bodies_of(node):
            yield from nodes_within(body)


def names_read_by(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and those of the nodes in its bodies, which reach the outer graph's tensors by name."""
    inner = (name for body in bodies_of(node) for one in nodes_within(body) for name in one.input)
    return [*node.input, *inner]


def sampling_positions(graph: onnx.GraphProto) -> set[str]:
    """What a GridSample's grid and a Scan's steps are worked out from, back to the convolutions.

    They stay in FP32: on a long line, FP16 puts a position a third of a pixel off, and 8 bits six pixels.
    """
    wanted = {node.input[1] for node in graph.node if node.op_type == "GridSample"}
    # TensorRT also fails to build a Scan over a tensor that was cast from FP16.
    wanted |= {name for node in graph.node if node.op_type == "Scan" for name in node.input}
    positions = set()
    for node in reversed(graph.node):
        if node.op_type not in ("Conv", "Shape") and wanted.intersection(node.output):
            positions.update(node.output)
            wanted.update(node.input)
    return positions


def constants_of(graph: onnx.GraphProto) -> dict[str, NDArray[Any]]:
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            tensors[node.output[0]] = node.attribute[0].t
    return {name: numpy_helper.to_array(tensor) for name, tensor in tensors.items()}


def consumers_of(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    consumers = defaultdict(list)
    for node in graph.node:
        for name in names_read_by(node):
            consumers[name].append(node)
    return consumers


def float_tensors(model: onnx.ModelProto) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = [*graph.input, *graph.value_info, *graph.output]
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    return {name for name, kind in types.items() if kind == onnx.TensorProto.FLOAT}


def attribute(node: onnx.NodeProto, name: str, default: object) -> Any:
    return next((helper.get_attribute_value(one) for one in node.attribute if one.name == name), default)


class Rewrite:
    """A new graph with the inputs and outputs of an old one, built a node at a time."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._nodes: list[onnx.NodeProto] = []
        self.constants = constants_of(graph)

    def constant(self, name: str, value: NDArray[Any]) -> str:
        self.constants[name] = value
        return name

    def add(self, op_type: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def copy(self, node: onnx.NodeProto, inputs: list[str], outputs: list[str] | None = None) -> None:
        copied = helper.make_node(node.op_type, inputs, outputs or node.output, node.name)
        copied.attribute.extend(node.attribute)
        self._nodes.append(copied)

    def model(self) -> onnx.ModelProto:
        used = {name for node in self._nodes for name in names_read_by(node)}
        kept = [
            numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in used
        ]
        old = self._graph
        return model_of(helper.make_graph(self._nodes, old.name, old.input, old.output, kept))
