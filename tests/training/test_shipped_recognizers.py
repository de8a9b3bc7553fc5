"""The published recognizers' packs, as they ship."""

from pathlib import Path

import numpy as np
import pytest
import torch

from calibration.geometry import box_quad, warp
from edge_ocr import Reader
from edge_ocr.evaluation.metrics import Attempt, score
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.catalog import find_pack
from edge_ocr.inference.golden import Golden
from edge_ocr.inference.preprocess import fit_line, line_input
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.lines import line_sample
from training.networks.blocks import unit_range
from training.packing import write_role
from training.recipes import RECIPES
from training.weights import load_weights

WEIGHTS = Path(__file__).parents[2] / "weights/published"
each_pack = pytest.mark.parametrize("name", ["aa-crnn", "attention", "stn-res-crnn", "src-gan"])


def lines(count):
    return [line_sample(Dice(f"test {seed}"), builtin_assets(), 192, 32, 0.3) for seed in range(count)]


@each_pack
def test_a_pack_is_small_and_every_variant_reads_the_golden_crops(name):
    pack = find_pack(name)
    assert (pack.architecture, list(pack.roles)) == (name, ["text"])
    assert sum(path.stat().st_size for path in pack.folder.iterdir()) <= 3_000_000
    assert set(pack.roles["text"].graphs) >= {"fp32", "fp16", "int8"}
    for precision in pack.roles["text"].graphs:
        Golden.load(pack, "text").check(OnnxRuntimeSession(pack.graph_bytes("text", precision)).run)


@each_pack
def test_a_pack_reads_rendered_lines(name):
    reader = Reader(name, threads=1)
    attempts = [Attempt([text], reader.read_line(line).text, True) for line, text in lines(150)]
    assert score(attempts).character_accuracy_percent > 70
    assert reader.models.status()["text"]["pack"] == name


@each_pack
def test_a_pack_holds_the_committed_weights(tmp_path, name):
    recipe, shipped = RECIPES[name], find_pack(name)
    fresh = write_role(recipe, load_weights(recipe, WEIGHTS / f"{name}.pt"), tmp_path)
    golden = Golden.load(shipped, "text")
    outputs = OnnxRuntimeSession(fresh.graph_bytes("text", "fp32")).run(golden.pictures)
    np.testing.assert_allclose(outputs[0], golden.outputs[0], atol=1e-3)
    for (ours,), (theirs,) in zip(
        golden.findings(outputs), Golden.load(fresh, "text").findings(outputs), strict=True
    ):
        assert (ours.label, ours.firmness) == (theirs.label, pytest.approx(theirs.firmness, abs=1e-3))


@pytest.mark.parametrize("fall", [-16, 16])
def test_the_shipped_transformer_follows_a_slope(fall):
    rectifier = load_weights(RECIPES["stn-res-crnn"], WEIGHTS / "stn-res-crnn.pt").network.encoder[0]
    around = box_quad(0, -8, 192, 40)
    around[:, 1] += np.array([1, -1, -1, 1]) * fall / 2
    sloping = [line_input(fit_line(warp(line, around, 192, 48), 32, 128), 128) for line, _ in lines(40)]
    heights = rectifier.control_points(unit_range(torch.from_numpy(np.stack(sloping))))[:, 1].detach()
    left, *_, right = heights.reshape(len(sloping), 2, -1).mean((0, 1))
    followed_px = (right - left) / 2 * 48
    assert followed_px / fall > 0.2
