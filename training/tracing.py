"""From a torch network to ONNX graphs."""

import copy
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx
import torch
from onnx import helper
from torch import Tensor, nn

from export.graphs import OPSET, model_of, simplified
from training.networks.aa_crnn import AttendingBiLstm, attend, attend_once
from training.networks.attention import AttentionReader
from training.recipes.base import Recipe

Axes = Mapping[str, Mapping[int, str]]
"""A graph's inputs or outputs in order, each with the axes that vary."""

_EXAMPLE_SIDE = 64
_TOP_CLASSES = 8
_OUR_DOMAIN = "edge_ocr"


class _Call(nn.Module):
    def __init__(self, function: Callable[..., tuple[Tensor, ...]], network: nn.Module | None) -> None:
        super().__init__()
        # As a member, the network lends its weights' names to the graph.
        self.function, self.network = function, network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.function(*inputs)


def _traced(call: _Call, example: Sequence[Tensor], inputs: Axes, outputs: Axes) -> onnx.ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The tracing exporter keeps an LSTM as one node over a variable number of steps.
        torch.onnx.export(
            call.eval(),
            tuple(example),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={**inputs, **outputs},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


class _LoopMark(torch.autograd.Function):
    """Tracing would unroll `attend` for the example's width, so it gets one node to mark the place."""

    @staticmethod
    def forward(_: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        return attend(*inputs)

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        states, maps = graph.op(f"{_OUR_DOMAIN}::Attend", *inputs, outputs=2)
        return tuple(one.setType(inputs[0].type().with_sizes([None] * 4)) for one in (states, maps))


def _scan(mark: onnx.NodeProto, example: Sequence[Tensor]) -> onnx.NodeProto:
    """A Scan over `attend_once`, in place of the mark. `example` is what the mark was called with."""

    def once(*inputs: Tensor) -> tuple[Tensor, ...]:
        state, cell, _ = attend_once(*inputs)
        return state, cell, state.clone()

    state, cell, nearness, *fixed = example
    by_batch, by_line = {1: "batch"}, {1: "batch", 2: "steps"}
    inputs = {"state": by_batch, "cell": by_batch, "near": {1: "steps"}, "columns": by_line, "keys": by_line}
    inputs |= {name: {} for name in ("from_state", "from_input", "scorer")}
    outputs = dict.fromkeys(("next_state", "next_cell", "output"), by_batch)
    model = _traced(_Call(once, None), [state, cell.clone(), nearness[0], *fixed], inputs, outputs)
    body = onnx.compose.add_prefix_graph(simplified(model).graph, f"{mark.name}/")
    # What no step changes is read from the outer graph.
    outer = {one.name: name for one, name in zip(body.input[3:], mark.input[3:], strict=True)}
    del body.input[3:]
    for node in body.node:
        node.input[:] = [outer.get(name, name) for name in node.input]
    results = [f"{mark.name}/last_state", f"{mark.name}/last_cell", mark.output[0]]
    return helper.make_node("Scan", mark.input[:3], results, mark.name, body=body, num_scan_inputs=1)


def _example(recipe: Recipe) -> Tensor:
    return torch.zeros([1, *(side or _EXAMPLE_SIDE for side in recipe.input_shape)], dtype=torch.uint8)


def role_graph(recipe: Recipe, deployed: nn.Module) -> onnx.ModelProto:
    network, looped_on = copy.deepcopy(deployed).eval(), []

    def marked(*inputs: Tensor) -> Any:
        looped_on.append(inputs)
        return _LoopMark.apply(*inputs)  # type: ignore[no-untyped-call]

    for module in network.modules():
        if isinstance(module, AttendingBiLstm):
            module.loop = marked
    sides = enumerate(("height", "width"), 1)
    inputs = {
        "pictures": {0: "batch"} | {axis: name for axis, name in sides if not recipe.input_shape[axis - 1]}
    }
    outputs = {name: {0: "batch", **others} for name, others in recipe.outputs.items()}
    call = _Call(lambda pictures: recipe.graph_outputs(network, pictures), network)
    graph = _traced(call, [_example(recipe)], inputs, outputs).graph
    marks = [node for node in graph.node if node.domain == _OUR_DOMAIN]
    for mark, example in zip(marks, looped_on, strict=True):
        mark.CopyFrom(_scan(mark, [tensor.detach() for tensor in example]))
    return model_of(graph)


def step_graph(recipe: Recipe, network: AttentionReader) -> onnx.ModelProto:
    """What `edge_ocr.inference.attention.StepGraph` runs."""

    def step(
        vectors: Tensor, keys: Tensor, previous: Tensor, state: Tensor, cell: Tensor, focus: Tensor
    ) -> tuple[Tensor, ...]:
        # The caller starts from zeros, and need not know how the decoder begins.
        starts, (first_state, first_cell, first_focus) = (previous == 0)[:, None], network.start(vectors)
        state, cell = torch.where(starts, first_state, state), torch.where(starts, first_cell, cell)
        focus = torch.where(starts[:, None], first_focus, focus)
        scores, *after = network.step(vectors, keys, previous, state, cell, focus)
        return *scores.exp().topk(_TOP_CLASSES, 1), *after

    with torch.no_grad():
        encoded = network.eval().encode(_example(recipe))
        state, cell, focus = network.start(encoded[0])
    by_line, by_path, by_column = {0: "lines", 2: "columns"}, {0: "paths"}, {0: "paths", 2: "columns"}
    inputs = dict.fromkeys(("vectors", "keys"), by_line)
    inputs |= dict.fromkeys(("previous", "state", "cell"), by_path) | {"focus": by_column}
    outputs = dict.fromkeys(("probabilities", "classes", "next_state", "next_cell"), by_path)
    example = [*encoded, torch.zeros(1, dtype=torch.long), state, cell, focus]
    return simplified(_traced(_Call(step, network), example, inputs, outputs | {"next_focus": by_column}))
