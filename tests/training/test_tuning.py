"""`edge-ocr train --site` and `--data`. The gain itself is measured by benchmarks/site_learning.py."""

import cv2
import numpy as np
import pytest
import torch
from corrected_site import CorrectedSite, values, window
from pack_kit import command, copy_of_builtin

from edge_ocr.errors import EdgeOcrError, ModelError
from edge_ocr.evaluation import general_check
from edge_ocr.evaluation.crops import learned_by
from edge_ocr.evaluation.site_crops import site_crops
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.catalog import BUILTIN, find_pack, packs_by_role
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from training.networks.crnn import residual_crnn
from training.packing import write_role
from training.recipes.readers import RegisterRecipe
from training.tuning import command as tuning
from training.tuning.cutting import Cutter
from training.tuning.recovery import recovered
from training.tuning.strips import scaled
from training.weights import Trained

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _small(monkeypatch, tmp_path):
    monkeypatch.setenv("EDGE_OCR_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(general_check, "_WINDOWS", 100)
    monkeypatch.setattr(tuning, "_GATE_CROPS", 16)
    monkeypatch.setattr(tuning, "_PRECISIONS", ["fp16"])


class OtherSize(RegisterRecipe):
    def network(self):
        return residual_crnn(48, 3, (8, 8, 16, 16), (2, 0, 1), 24, len(self.charset) + 1)


def test_weights_are_recovered_from_a_graph_of_any_size(tmp_path):
    recipe, pictures = OtherSize(), RegisterRecipe().batch(Dice(0), builtin_assets(), 0)[0][:8]
    network = recipe.network()
    network(pictures)  # Gives the batch norms something to fold.
    pack = write_role(recipe, Trained(network.eval(), 0, 0), tmp_path / "pack")
    assert torch.allclose(recovered(recipe, pack)(pictures), network(pictures), atol=1e-4)
    with pytest.raises(ModelError, match="not the one that this release trains"):
        recovered(RegisterRecipe(), pack)


def test_shuffled_rows_show_what_their_labels_say_and_every_digit_leads(reader):
    samples = [(scaled(window(value)), value.zfill(9)) for value in values(20)]
    cutter = Cutter(RegisterRecipe(), recovered(RegisterRecipe(), find_pack(BUILTIN)))
    shuffler = cutter.shufflers([samples])[0]
    dice = Dice(0)
    rows = [row.joined(shuffler.strips_for(row, dice)) for row in shuffler.rows * 5]
    pictures, labels = zip(*rows, strict=True)
    read = reader.models.registers.read_windows(pictures)
    same = [
        seen.text.replace(".", "") == label.replace(".", "") for seen, label in zip(read, labels, strict=True)
    ]
    assert np.mean(same) > 0.85
    assert {label[0] for label in labels} == set("0123456789")


def test_a_site_gives_a_gated_pack_that_installs(tmp_path):
    unit = CorrectedSite(tmp_path / "site")
    unit.confirm(values(20)[:19])
    with pytest.raises(EdgeOcrError, match=r"19 different value.*needs 20"):
        command("train", "--site", "site")
    unit.confirm(values(20)[19:])
    assert command("train", "--site", "site", "--steps", 4).exit_code == 0

    pack, builtin = find_pack(tmp_path / "runs" / "site"), find_pack(BUILTIN)
    assert {name: set(role.graphs) for name, role in pack.roles.items()} == {"register": {"fp32", "fp16"}}
    assert learned_by(pack.roles["register"]) == {
        c.digest for c in site_crops(unit.site.folder).confirmed[:15]
    }
    picture = cv2.resize(window("1.00"), (192, 48))[None]
    ours, theirs = (
        OnnxRuntimeSession(one.graph_bytes("register", "fp32")).run(picture) for one in (pack, builtin)
    )
    assert 1e-6 < np.abs(ours[0] - theirs[0]).max() < 0.5
    assert command("models", "install", pack.folder, "--site", "site").exit_code == 0
    assert packs_by_role(None)["register"].name == "update-1-site"


def test_a_labelled_folder_gives_a_pack_and_no_other_is_overwritten(tmp_path):
    for value in values(20):
        cv2.imwrite(f"{value}.png", window(value))
    (tmp_path / "rec_gt.txt").write_text("".join(f"{value}.png\t00{value}\n" for value in values(20)))
    other = copy_of_builtin(tmp_path / "other", "register")
    for taken in (other.folder, tmp_path):
        with pytest.raises(EdgeOcrError, match="name another --out"):
            command("train", "--data", ".", "--out", taken)
    assert command("train", "--data", ".", "--out", "pack", "--minutes", 0.01).exit_code == 0
    assert len(learned_by(find_pack(tmp_path / "pack").roles["register"])) == 15


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--site=a", "--data=b"],
        ["register", "--site=a"],
        ["register", "--models=a"],
        ["--site=a", "--from=b"],
    ],
)
def test_options_that_do_not_go_together_are_refused(options):
    assert command("train", *options).exit_code == 2
