"""Each part of the published recognizers does its job, in torch and as a graph."""

import cv2
import numpy as np
import onnx
import pytest
import torch
from pack_kit import printed
from torch import nn

from edge_ocr.inference import attention
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.pack import Pack
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from training.ctc import ctc_loss
from training.networks.aa_crnn import AsymmetricConvolution, AttendingBiLstm
from training.networks.blocks import unit_range
from training.networks.stn import Rectifier
from training.packing import write_role
from training.recipes import RECIPES
from training.recipes.published import PAPER_SIZED
from training.weights import Trained


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def batch():
    """Two short lines, the same damaged, and their labels."""
    batches = (RECIPES["crnn"].batch(Dice(seed), builtin_assets(), 0) for seed in range(50))
    return tuple(part[:2] for part in next(one for one in batches if one[0].shape[2] <= 96))


def unsettled(network):
    """With every weight and norm away from where it starts, so that none can be left out unnoticed."""
    with torch.no_grad():
        for name, tensor in network.state_dict().items():
            if tensor.is_floating_point():
                tensor += 0.3 * torch.rand_like(tensor) if "_var" in name else 0.05 * torch.randn_like(tensor)
    return network.eval()


def noise(count, width):
    return torch.randint(0, 256, (count, 32, width, 1), dtype=torch.uint8)


def test_folded_kernels_compute_what_their_branches_did():
    recipe, pictures = RECIPES["aa-crnn"], unit_range(noise(2, 64))
    network = unsettled(recipe.network())
    folded = recipe.deployed(network)
    kinds = [{type(module) for module in one.modules()} for one in (network, folded)]
    assert kinds[0] - kinds[1] >= {AsymmetricConvolution}
    torch.testing.assert_close(folded.encoder(pictures), network.encoder(pictures), atol=1e-4, rtol=1e-4)


def test_with_all_attention_on_its_own_column_the_attending_lstm_is_torchs():
    attending, plain, columns = AttendingBiLstm(8, 3), nn.LSTM(8, 4, bidirectional=True), torch.randn(6, 2, 8)
    weights = {}
    for suffix, from_state, from_input in zip(
        ("l0", "l0_reverse"),
        attending.from_state.weight.chunk(2),
        attending.from_input.weight.chunk(2),
        strict=True,
    ):
        # Torch has the output gate last.
        order = torch.arange(16).view(4, 4)[[0, 1, 3, 2]].flatten()
        weights |= {f"weight_hh_{suffix}": from_state[3:][order], f"bias_hh_{suffix}": torch.zeros(16)}
        weights |= {f"weight_ih_{suffix}": from_input[order, :-1], f"bias_ih_{suffix}": from_input[order, -1]}
    plain.load_state_dict(weights)
    assert not torch.allclose(attending(columns), plain(columns)[0], atol=1e-3)
    attending.falloff.data.fill_(50)
    torch.testing.assert_close(attending(columns), plain(columns)[0])


def test_the_transformer_learns_to_straighten_a_known_warp():
    straight = cv2.GaussianBlur(cv2.resize(printed("DDS 238", 192)[..., 0], (96, 32)), (0, 0), 1.5)
    rows, columns = np.mgrid[:32, :96].astype(np.float32)
    across = columns / 47.5 - 1
    bent = [
        cv2.remap(straight, columns, rows + drop, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for drop in (4 * across, 4 * across**2 - 2, -4 * across)
    ]
    target, pixels = (unit_range(torch.from_numpy(np.stack(one)[..., None])) for one in ([straight], bent))
    rectifier = Rectifier(4)
    torch.testing.assert_close(rectifier(pixels), pixels, atol=1e-3, rtol=0)
    optimizer = torch.optim.Adam(rectifier.parameters(), 3e-3)
    for _ in range(120):
        optimizer.zero_grad()
        (errors := (rectifier(pixels) - target).square().mean((1, 2, 3))).sum().backward()
        optimizer.step()
    assert (errors < (pixels - target).square().mean((1, 2, 3)) / 20).all()


def reached(loss, *parts):
    def is_reached(part):
        gradients = torch.autograd.grad(loss, list(part.parameters()), retain_graph=True, allow_unused=True)
        return any(gradient is not None and gradient.abs().max() > 0 for gradient in gradients)

    return [is_reached(part) for part in parts]


def test_the_ctc_loss_reaches_the_transformer(batch):
    recipe = RECIPES["stn-res-crnn"]
    network = recipe.network()
    assert reached(recipe.loss(network, batch), network.encoder[0]) == [True]


@pytest.mark.parametrize(("name", "joint"), [("src-gan", True), ("two-stage", False)])
def test_only_joint_training_gives_the_shared_features_and_the_restorer_both_losses(batch, name, joint):
    network = RECIPES[name].network()
    logits, losses = network(*batch[:2])
    parts = network.recognizer.encoder, network.restorer
    assert reached(ctc_loss(logits, batch[2]), *parts) == [True, joint]
    assert reached(losses["judges"] + losses["generators"], *parts) == [joint, True]


@pytest.mark.parametrize("recipe", PAPER_SIZED, ids=lambda recipe: recipe.name)
def test_a_paper_sized_recipe_takes_a_step_downhill(batch, recipe):
    network = recipe.network()
    assert sum(weight.numel() for weight in network.parameters()) > 3e6
    before = recipe.loss(network, batch)
    before.backward()
    assert all(weight.grad is not None for weight in network.parameters())
    nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    torch.optim.SGD(network.parameters(), 0.002).step()
    assert recipe.loss(network, batch) < before


@pytest.mark.parametrize("name", ["aa-crnn", "stn-res-crnn", "src-gan"])
def test_a_graph_gives_what_its_network_does_at_any_width(tmp_path, name):
    recipe = RECIPES[name]
    network = unsettled(recipe.network())
    pack = write_role(recipe, Trained(network, 0, 0), tmp_path)
    graph = pack.graph_bytes("text", "fp32")
    assert Pack.load(tmp_path).architecture == name
    # No restored picture can be stored or shown, as none comes out.
    assert all(len(one.type.tensor_type.shape.dim) == 3 for one in onnx.load_from_string(graph).graph.output)
    for pictures in (noise(1, 32), noise(3, 224)):
        expected = recipe.graph_outputs(recipe.deployed(network), pictures)[0].detach()
        np.testing.assert_allclose(OnnxRuntimeSession(graph).run(pictures.numpy())[0], expected, rtol=2e-3)


@pytest.mark.parametrize("name", ["attention", "no-attention"])
def test_the_step_graph_spells_what_the_network_would(tmp_path, name):
    recipe, pictures = RECIPES[name], noise(2, 96)
    network = unsettled(recipe.network())
    pack = write_role(recipe, Trained(network, 0, 0), tmp_path)
    encoded = OnnxRuntimeSession(pack.graph_bytes("text", "fp32")).run(pictures.numpy())
    spellings = attention.greedy(attention.StepGraph.of(pack, "text"), encoded, recipe.charset)
    labels = torch.tensor([[recipe.charset.index(c) + 1 for c in one.characters[:10]] for one in spellings])
    top = network(pictures, labels)[0].softmax(2).max(2)
    assert torch.equal(top.indices, labels)
    np.testing.assert_allclose([one.probabilities[:10] for one in spellings], top.values.detach(), rtol=1e-3)
