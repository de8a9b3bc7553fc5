"""Trained networks as files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from edge_ocr.errors import EdgeOcrError
from training.recipes.base import Recipe


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    steps: int
    samples: int
    """Over the weights' whole life, earlier runs included."""
    finished: bool = True


@contextmanager
def reading_state(path: Path) -> Iterator[dict[str, Any]]:
    try:
        yield torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # A damaged or foreign file raises half a dozen unrelated types.
        raise EdgeOcrError(f"{path} does not hold weights for this recipe: {error}") from error


def write_state(state: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def load_weights(recipe: Recipe, path: Path) -> Trained:
    network = recipe.network()
    with reading_state(path) as state:
        network.load_state_dict(state["network"])
        return Trained(network.eval(), state["step"], state["samples"])


def save_weights(trained: Trained, path: Path) -> None:
    """Matrices are kept in FP16, which halves the file and is still finer than the training was."""
    tensors = trained.network.state_dict()
    network = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in tensors.items()}
    write_state({"network": network, "step": trained.steps, "samples": trained.samples}, path)
