"""Trains only the change to a network's weights, in proportion to each layer's own.

With batch norms folded in, layers differ severalfold in size, and one rate would wreck the small ones.
Weight decay then also pulls back to the weights that the run began with, and not towards zero.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

_UNIT_OF_BIASES = 0.1


class _Anchored(nn.Module):
    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self._start = start.detach().clone()
        self._unit = float(self._start.std()) if start.ndim > 1 else _UNIT_OF_BIASES

    def forward(self, change: Tensor) -> Tensor:
        return torch.add(self._start, change, alpha=self._unit)

    def right_inverse(self, weight: Tensor) -> Tensor:
        return (weight - self._start) / self._unit


@contextmanager
def anchored(network: nn.Module) -> Iterator[None]:
    """Afterwards it is a plain network again, with the change added in."""
    places = [
        (layer, name) for layer in network.modules() for name, _ in layer.named_parameters(recurse=False)
    ]
    for layer, name in places:
        parametrize.register_parametrization(layer, name, _Anchored(getattr(layer, name)))
    try:
        yield
    finally:
        for layer, name in places:
            parametrize.remove_parametrizations(layer, name)
