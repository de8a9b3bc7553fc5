"""From a pack's FP32 graph back to a network that can be trained, so that no weights file need ship."""

from collections.abc import Mapping, Sequence

import onnx
import torch
from torch import Tensor, nn

from edge_ocr.errors import ModelError
from edge_ocr.inference.golden import Golden
from edge_ocr.inference.pack import Pack
from export.graphs import constants_of, consumers_of
from training.recipes.base import Recipe

_MOST_DIFFERENCE = 1e-3
# ONNX orders an LSTM's gates input, output, forget, cell, and torch input, forget, cell, output.
_GATE_ORDER = [0, 2, 3, 1]


def _drop_batch_norms(network: nn.Module) -> None:
    """The graph has them folded into its convolutions. A few dozen crops would only skew their statistics."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.BatchNorm2d):
                setattr(parent, name, nn.Identity())


def _layers_as_run(network: nn.Module, pictures: Tensor) -> list[nn.Module]:
    """Those with weights, in the order that the exporter met them."""
    layers: list[nn.Module] = []
    hooks = [
        layer.register_forward_pre_hook(lambda layer, _: layers.append(layer))
        for layer in network.modules()
        if list(layer.parameters(recurse=False))
    ]
    network(pictures)
    for hook in hooks:
        hook.remove()
    return layers


def _lstm_state(weights: Sequence[Tensor]) -> dict[str, Tensor]:
    inputs, recurrent, biases = weights
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    return {
        f"{name}_l0{ending}": torch.cat([tensor[direction].chunk(4)[gate] for gate in _GATE_ORDER])
        for name, tensor in zip(names, (inputs, recurrent, *biases.chunk(2, 1)), strict=True)
        for direction, ending in enumerate(("", "_reverse"))
    }


def _states(graph: onnx.GraphProto) -> list[Mapping[str, Tensor]]:
    constants, consumers = constants_of(graph), consumers_of(graph)

    def weights(node: onnx.NodeProto) -> list[Tensor]:
        return [torch.tensor(constants[name]) for name in node.input if name in constants]

    states: list[Mapping[str, Tensor]] = []
    for node in graph.node:
        if node.op_type == "Conv":
            states.append(dict(zip(("weight", "bias"), weights(node), strict=True)))
        elif node.op_type == "LSTM":
            states.append(_lstm_state(weights(node)))
        elif node.op_type == "MatMul":
            (matrix,), (bias,) = weights(node), weights(consumers[node.output[0]][0])
            states.append({"weight": matrix.T, "bias": bias})
    return states


@torch.no_grad()
def recovered(recipe: Recipe, pack: Pack) -> nn.Module:
    """The recipe's network with the weights of the pack's role, proved on its golden crops."""
    if recipe.role not in pack.roles:
        raise ModelError(f"the pack {pack.name} has no {recipe.role} role to learn from")
    golden, network = Golden.load(pack, recipe.role), recipe.network().eval()
    graph = onnx.load_from_string(pack.graph_bytes(recipe.role, "fp32")).graph
    pictures = torch.tensor(golden.pictures)
    _drop_batch_norms(network)
    try:
        for layer, state in zip(_layers_as_run(network, pictures[:1]), _states(graph), strict=True):
            if isinstance(layer, nn.Conv2d):
                layer.bias = nn.Parameter(torch.empty(layer.out_channels))
            layer.load_state_dict(state)
        difference = recipe.graph_outputs(network, pictures)[0] - torch.tensor(golden.outputs[0])
        is_same = golden.role.charset == recipe.charset and difference.abs().max() < _MOST_DIFFERENCE
    except (ValueError, RuntimeError):
        is_same = False
    if not is_same:
        raise ModelError(f"the {recipe.role} network of {pack.name} is not the one that this release trains")
    return network.train()
