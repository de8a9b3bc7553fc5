"""From a trained network to a role of an FP32 pack."""

from dataclasses import replace
from pathlib import Path

from edge_ocr.inference.pack import MANIFEST, Pack, Role
from export.packs import NewRole, add_fp32_roles
from training.networks.attention import AttentionReader
from training.recipes.base import Recipe
from training.tracing import role_graph, step_graph
from training.weights import Trained


def write_role(recipe: Recipe, trained: Trained, folder: Path) -> Pack:
    """Add or replace the recipe's role in the pack at `folder`, dropping variants of its old weights."""
    exists = (folder / MANIFEST).exists()
    pack = Pack.load(folder) if exists else Pack(folder, folder.resolve().name, "", "Apache-2.0", {})
    # A pack's architecture is that of its text reader, if it has one.
    if recipe.role == "text" or not exists:
        pack = replace(pack, architecture=recipe.architecture)
    network = recipe.deployed(trained.network)
    provenance = {
        "recipe": recipe.name,
        "samples": trained.samples,
        "parameters": sum(weight.numel() for weight in network.parameters()),
    }
    role = Role(recipe.decoder, list(recipe.input_shape), {}, recipe.charset, provenance)
    step = step_graph(recipe, network) if isinstance(network, AttentionReader) else None
    return add_fp32_roles(pack, {recipe.role: NewRole(role, role_graph(recipe, network), step)})
