"""From a trained network to a role of an FP32 pack."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from edge_ocr.inference.pack import MANIFEST, Pack, Role
from export.graphs import OPSET
from export.packs import NewRole, add_fp32_roles
from training.recipes.base import Recipe
from training.weights import Trained


class _Deployed(nn.Module):
    def __init__(self, recipe: Recipe, network: nn.Module) -> None:
        super().__init__()
        self.recipe, self.network = recipe, network

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        return self.recipe.graph_outputs(self.network, pictures)


def _to_onnx(recipe: Recipe, network: nn.Module) -> onnx.ModelProto:
    example = torch.zeros([1, *(side or 64 for side in recipe.input_shape)], dtype=torch.uint8)
    varying = {
        axis: name for axis, name in enumerate(("height", "width"), 1) if not recipe.input_shape[axis - 1]
    }
    axes = {"pictures": {0: "batch"} | varying}
    axes |= {name: {0: "batch"} | others for name, others in recipe.outputs.items()}
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The tracing exporter keeps an LSTM as one node over a variable number of steps.
        torch.onnx.export(
            _Deployed(recipe, network).eval(),
            (example,),
            file,  # type: ignore[arg-type]
            input_names=["pictures"],
            output_names=list(recipe.outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def write_role(recipe: Recipe, trained: Trained, folder: Path) -> Pack:
    """Add or replace the recipe's role in the pack at `folder`, dropping variants of its old weights."""
    exists = (folder / MANIFEST).exists()
    pack = Pack.load(folder) if exists else Pack(folder, folder.resolve().name, "crnn", "Apache-2.0", {})
    provenance = {
        "recipe": recipe.role,
        "samples": trained.samples,
        "parameters": sum(weight.numel() for weight in trained.network.parameters()),
    }
    role = Role(recipe.decoder, list(recipe.input_shape), {}, recipe.charset, provenance)
    return add_fp32_roles(pack, {recipe.role: NewRole(role, _to_onnx(recipe, trained.network))})
