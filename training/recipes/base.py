"""What the trainer needs to know of a model."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping

from torch import Tensor, nn

from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice

Batch = tuple[Tensor, ...]
"""Pictures, then whatever the loss needs. The pictures' shape settles the shapes of the rest."""

Outputs = Mapping[str, Mapping[int, str]]
"""A graph's outputs, each with the axes beyond the batch that vary."""


class Recipe(ABC):
    name: str
    role: str
    data: str
    """Recipes that name the same data make the same batches, and can train side by side."""
    architecture: str = "crnn"
    decoder: str
    input_shape: tuple[int | None, int | None, int]
    outputs: Outputs
    charset: str = ""
    steps: int
    rate: float
    batch_scale: int = 1

    def enlarged(self, batch_scale: int) -> "Recipe":
        larger = copy.copy(self)
        larger.batch_scale = batch_scale
        return larger

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def batch(self, dice: Dice, assets: Assets, step: int) -> Batch: ...

    @abstractmethod
    def varied(self, batch: Batch) -> Batch:
        """The batch as it is shown another time."""

    @abstractmethod
    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """Never reads a tensor's value on the host, so that a GPU can record it."""

    def deployed(self, network: nn.Module) -> nn.Module:
        """The trained network as it ships."""
        return network

    @abstractmethod
    def graph_outputs(self, network: nn.Module, pictures: Tensor) -> tuple[Tensor, ...]:
        """What the shipped graph returns, given the deployed network."""
