"""Writes FP16 into a graph, with FP32 kept wherever FP16 could overflow."""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import TensorProto

from export.graphs import Rewrite, bodies_of, float_tensors, names_read_by, sampling_positions
from export.ranges import Histogram

# Sums over many values, and positions, lose too much in FP16. The rest name their own type.
_KEPT_IN_FP32 = {
    *("GlobalAveragePool", "LayerNormalization", "Pow", "ReduceMean", "ReduceSum", "Softmax", "Sqrt", "TopK"),
    "GridSample",
    *("Cast", "ConstantOfShape", "Range"),
}
# FP16 ends at 65,504, and a real picture may go well past what the samples showed.
_LARGEST_SAFE_VALUE = 8000.0


def halved(model: onnx.ModelProto, histograms: Mapping[str, Histogram]) -> onnx.ModelProto:
    """Inputs and outputs keep their types."""
    new, floats = Rewrite(model.graph), float_tensors(model)
    peaks = {name: histogram.peak for name, histogram in histograms.items()}
    peaks |= {name: float(np.abs(value).max(initial=0)) for name, value in new.constants.items()}
    positions = sampling_positions(model.graph)
    halves: dict[str, str] = {}
    only_half: set[str] = set()

    def as_half(name: str) -> str:
        if name in floats and name not in halves:
            halves[name] = (
                new.constant(f"{name}.16", new.constants[name].astype(np.float16))
                if name in new.constants
                else new.add("Cast", [name], f"{name}.16", to=TensorProto.FLOAT16)
            )
        return halves.get(name, name)

    def as_full(name: str) -> str:
        if name in only_half:
            only_half.remove(name)
            new.add("Cast", [halves[name]], name, to=TensorProto.FLOAT)
        return name

    for node in model.graph.node:
        peak = max((peaks[name] for name in floats & {*node.input, *node.output}), default=0.0)
        # The values inside a loop are not measured, and its error would build up along a line.
        is_delicate = node.op_type in _KEPT_IN_FP32 or bodies_of(node) or node.output[0] in positions
        if is_delicate or not peak < _LARGEST_SAFE_VALUE:
            for name in names_read_by(node):
                as_full(name)
            new.copy(node, list(node.input))
            continue
        # Resize takes its scales in FP32, whatever it resizes.
        data = 1 if node.op_type == "Resize" else len(node.input)
        inputs = [*map(as_half, node.input[:data]), *map(as_full, node.input[data:])]
        made = {name: f"{name}.16" for name in node.output if name in floats}
        new.copy(node, inputs, [made.get(name, name) for name in node.output])
        halves |= made
        only_half.update(made)
    for output in model.graph.output:
        as_full(output.name)
    return new.model()
