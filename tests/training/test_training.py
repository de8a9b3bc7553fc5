import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from calibration.geometry import box_quad, grow
from edge_ocr import EdgeOcrError
from edge_ocr.inference.catalog import BUILTIN, find_pack
from edge_ocr.inference.detector import decode_objects
from edge_ocr.inference.text_map import line_quads
from edge_ocr.simulation import damage
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.faces import Region
from training.ctc import ctc_loss
from training.feed import Batches, feed
from training.optimizer import Optimizer
from training.recipes import BUILTIN_RECIPES, RECIPES
from training.recipes.detector import object_targets, text_targets
from training.trainer import Run, train
from training.weights import load_weights

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
# Threads that spin for each other make these small steps crawl on a busy machine.
torch.set_num_threads(1)


def test_an_interrupted_run_ends_exactly_where_an_unbroken_one_does(tmp_path):
    def run(name, report=lambda *_: None, seed=0):
        return train([RECIPES["register"]], builtin_assets(), Run(tmp_path / name, 4, seed), report)[0]

    def interrupt(step, *_):
        if step == 2:
            os.kill(os.getpid(), signal.SIGINT)

    stopped = run("broken", interrupt)
    assert (stopped.steps, stopped.finished) == (2, False)
    resumed, unbroken, other = (
        t.network.head.weight for t in (run("broken"), run("whole"), run("other", seed=1))
    )
    assert torch.equal(resumed, unbroken)
    assert not torch.equal(other, unbroken)


def test_recipes_side_by_side_see_the_same_batches_and_do_not_disturb_each_other(tmp_path):
    def run(*names):
        recipes = [RECIPES[name] for name in names]
        return train(recipes, builtin_assets(), Run(tmp_path / "+".join(names), 2), lambda *_: None)

    (alone,), (first, second) = run("crnn"), run("crnn", "res-crnn")
    assert torch.equal(alone.network.head.weight, first.network.head.weight)
    assert first.samples == second.samples == alone.samples
    with pytest.raises(EdgeOcrError, match="different pictures"):
        run("crnn", "register")


def test_a_time_limit_ends_a_run_as_finished(tmp_path):
    run = Run(tmp_path / "checkpoint", 10**9, minutes=0.01)
    (trained,) = train([RECIPES["register"]], builtin_assets(), run, lambda *_: None)
    assert trained.finished
    assert trained.steps > 0


def test_a_reused_batch_is_varied_keeps_its_labels_and_is_not_used_too_often():
    fed = feed(Batches(RECIPES["register"], builtin_assets(), "0", 0), 0, torch.device("cpu"), 0, 3)
    by_labels = {}
    for pictures, labels in itertools.islice(fed, 12):
        by_labels.setdefault(labels.numpy().tobytes(), []).append(pictures.float())
    fed.close()
    assert 4 <= len(by_labels) < 12
    for first, *repeats in by_labels.values():
        assert all(0 < (repeat - first).abs().mean() < 25 for repeat in repeats)


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_hidden_matrices_move_as_under_torchs_muon(shape):
    torch.manual_seed(0)
    ours = torch.nn.Linear(*shape)
    theirs = ours.weight.detach().clone()
    optimizer = Optimizer(ours, 0.1, torch.float32)
    reference = torch.optim.Muon([theirs], 0.05, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        theirs.grad = torch.randn_like(theirs) / 100
        ours.weight.grad, ours.bias.grad = theirs.grad.clone(), torch.zeros_like(ours.bias)
        optimizer.step(torch.tensor(0.5))
        reference.step()
    torch.testing.assert_close(ours.weight.detach(), theirs, atol=2e-3, rtol=0)


@pytest.mark.parametrize("seed", range(20))
def test_the_ctc_loss_and_its_gradient_are_torchs(seed):
    """With repeated characters, empty labels, and labels too long for their steps."""
    torch.manual_seed(seed)
    logits = (3 * torch.randn(8, 9, 4)).requires_grad_()
    lengths = torch.randint(0, 9, (8,))
    labels = torch.randint(1, 4, (8, 8)) * (torch.arange(8) < lengths[:, None])
    scores, steps = logits.log_softmax(2).transpose(0, 1), torch.full((8,), 9)
    total = torch.nn.functional.ctc_loss(scores, labels, steps, lengths, reduction="sum", zero_infinity=True)
    ours, theirs = ctc_loss(logits, labels), total / lengths.sum()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, logits), torch.autograd.grad(theirs, logits))


@pytest.mark.parametrize("name", [recipe.name for recipe in BUILTIN_RECIPES])
def test_a_recipe_learns(tmp_path, name, monkeypatch):
    recipe, losses = RECIPES[name], []
    batch = recipe.batch(Dice(0), builtin_assets(), 0)
    monkeypatch.setattr(recipe, "batch", lambda *_: batch)
    monkeypatch.setattr("training.trainer.rate_share", lambda *_: 1)
    train([recipe], builtin_assets(), Run(tmp_path / "checkpoint", 10), lambda *told: losses.extend(told[2]))
    assert losses[-1] < 0.8 * losses[0]


@pytest.mark.parametrize("name", [recipe.name for recipe in BUILTIN_RECIPES])
def test_the_shipped_graph_is_the_committed_weights(name):
    recipe, pack = RECIPES[name], find_pack(BUILTIN)
    network = load_weights(recipe, ROOT / "weights" / f"{name}.pt").network
    pictures = recipe.batch(Dice(0), builtin_assets(), 0)[0][:3]
    with torch.no_grad():
        expected = recipe.graph_outputs(network, pictures)[0].numpy()
    session = onnxruntime.InferenceSession(pack.graph_bytes(name, "fp32"))
    assert np.abs(session.run(None, {"pictures": pictures.numpy()})[0] - expected).max() < 1e-3
    assert pack.roles[name].charset == recipe.charset


def test_foreign_weights_get_a_message():
    with pytest.raises(EdgeOcrError, match="does not hold weights for this recipe"):
        load_weights(RECIPES["text"], ROOT / "weights" / "register.pt")


@pytest.mark.parametrize("degrees", [0, 20, -35])
def test_the_detectors_targets_decode_to_the_regions_that_they_came_from(degrees):
    window, line = (damage.tilted(box_quad(80, top, 240, top + 24), Dice(0), degrees, 0) for top in (90, 200))
    regions = [Region("wheel", window), Region("text", line)]
    scores, _, offsets, weights = object_targets(regions)
    (found, *_) = decode_objects(scores * (weights[0] > 0), offsets.reshape(-1, *scores.shape[1:]))
    assert found.kind == "wheel"
    assert np.abs(found.quad - window).max() < 0.1
    (quad,) = line_quads(*text_targets(regions)[:2])
    assert np.abs(quad - grow(line, 0.3, 0.3)).max() < 3


def test_the_command_runs_under_torchrun_and_its_pack_is_usable(tmp_path):
    launch = [
        BIN / "torchrun",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--standalone",
        "--no-python",
    ]
    options = ["--steps=2", f"--out={tmp_path}", f"--from={ROOT / 'weights/register.pt'}", "--device=cpu"]
    command = [*launch, "--local-addr=127.0.0.1", BIN / "edge-ocr", "train", "register", *options]
    subprocess.run(command, cwd=ROOT, check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    before = find_pack(BUILTIN).roles["register"].provenance["samples"]
    assert find_pack(tmp_path / "pack").roles["register"].provenance["samples"] == before + 2 * 2 * 40
