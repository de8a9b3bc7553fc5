"""What TensorRT 10 cannot take, by the operator table of its ONNX parser.

The opsets are those of 10.3, the oldest that we support. Newer parsers accept more, so a build on
one of them proves too little.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from export.graphs import attribute, constants_of, nodes_within

_OPSETS, _NEWEST_IR, _TOP_K_LIMIT = range(9, 21), 10, 3840
_UNSUPPORTED = set(
    """
    AffineGrid Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad
    Col2Im Compress ConcatFromSequence ConvInteger Det DFT DynamicQuantizeLinear
    ImageDecoder MatMulInteger MaxRoiPool MaxUnpool MelWeightMatrix Multinomial
    NegativeLogLikelihoodLoss Optional OptionalGetElement OptionalHasElement QLinearConv QLinearMatMul
    RegexFullMatch SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength
    SequenceMap SoftmaxCrossEntropyLoss SplitToSequence StringConcat StringNormalizer StringSplit
    TfIdfVectorizer Unique
    """.split()
)


def _quantization_faults(node: onnx.NodeProto, constants: Mapping[str, NDArray[Any]]) -> Iterator[str]:
    scale, zero_point = (constants.get(name) for name in [*node.input, ""][1:3])
    if scale is None or not (np.isfinite(scale) & (scale > 0)).all():
        yield "needs constant, positive scales"
    if zero_point is None or zero_point.dtype != np.int8 or zero_point.any():
        yield "needs an int8 zero point of 0"


def _node_faults(node: onnx.NodeProto, constants: Mapping[str, NDArray[Any]]) -> Iterator[str]:
    kind = node.op_type
    if node.domain not in ("", "ai.onnx") or kind in _UNSUPPORTED:
        yield "is not supported"
    elif kind in ("QuantizeLinear", "DequantizeLinear"):
        yield from _quantization_faults(node, constants)
    elif kind == "Cast" and node.input[0] in constants and constants[node.input[0]].dtype == np.int8:
        yield "cannot take int8"
    elif kind in ("LSTM", "GRU", "RNN") and attribute(node, "layout", 0):
        yield "needs layout 0"
    elif kind == "TopK":
        if not attribute(node, "sorted", 1) or np.max(constants.get(node.input[1], 0)) >= _TOP_K_LIMIT:
            yield f"must be sorted, with K below {_TOP_K_LIMIT}"
    elif kind == "Resize" and (attribute(node, "mode", b"") == b"cubic" or attribute(node, "antialias", 0)):
        yield "must be nearest or linear, without antialiasing"


def tensorrt_faults(model: onnx.ModelProto) -> list[str]:
    faults = [
        f"opset {opset.version} is outside {_OPSETS[0]} to {_OPSETS[-1]}"
        for opset in model.opset_import
        if opset.domain in ("", "ai.onnx") and opset.version not in _OPSETS
    ]
    if model.ir_version > _NEWEST_IR:
        faults.append(f"IR version {model.ir_version} is above {_NEWEST_IR}")
    constants = constants_of(model.graph)
    pictures = {
        one.name for one in model.graph.input if one.type.tensor_type.elem_type == onnx.TensorProto.UINT8
    }
    for node in nodes_within(model.graph):
        faults += [f"{node.op_type} {node.output[0]} {fault}" for fault in _node_faults(node, constants)]
        if node.op_type != "Cast" and pictures & set(node.input):
            faults.append(f"{node.op_type} {node.output[0]} takes uint8, which must be cast first")
    return faults
