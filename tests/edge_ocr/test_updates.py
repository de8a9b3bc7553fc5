"""`edge-ocr models install` and `undo`."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import onnx
import pytest
from corrected_site import CorrectedSite, values
from pack_kit import command, copy_of_builtin, flip_a_bit, with_graph, with_role
from running_site import RunningSite

from edge_ocr import Reader, updates
from edge_ocr.backup import back_up, restore
from edge_ocr.errors import EdgeOcrError
from edge_ocr.evaluation import general_check
from edge_ocr.evaluation.crops import LEARNED
from edge_ocr.evaluation.site_crops import site_crops
from edge_ocr.inference.catalog import PLATE_READER, find_pack, install_folder, packs_by_role
from edge_ocr.profile.site import Site
from edge_ocr.service.eyes import Eyes
from edge_ocr.service.status import unit_status
from export.packs import NewRole, add_fp32_roles


@pytest.fixture(autouse=True)
def _home(monkeypatch, tmp_path):
    monkeypatch.setenv("EDGE_OCR_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(os, "sync", lambda: None)
    for name, count in (("_WINDOWS", 40), ("_LINES", 20), ("_SCENES", 2)):
        monkeypatch.setattr(general_check, name, count)


@pytest.fixture
def lenient(monkeypatch):
    """Lets a spoilt reader past the general check, to meet the site's."""
    monkeypatch.setattr(general_check.Figure, "fault", None)


def update(folder, **provenance):
    pack = copy_of_builtin(folder, "register", name=folder.name)
    return with_role(pack, "register", provenance={"from": folder.name} | provenance)


def misreading(folder, charset="0123456789", **provenance):
    """Sound, but it names its classes otherwise."""
    pack = update(folder, **provenance)
    return with_role(pack, "register", charset=charset + pack.roles["register"].charset[10:])


def put(pack):
    with updates.staged(str(pack.folder)) as staged:
        return updates.put_in_force(staged)


def serving(role="register", choice=None):
    return packs_by_role(choice)[role].name


def install(pack, *options):
    result = command("models", "install", getattr(pack, "folder", pack), *options)
    return result.exit_code, result.output


def test_updates_stack_and_are_undone_in_turn(tmp_path):
    first = update(tmp_path / "first")
    assert (install(first, "--dry-run")[0], serving()) == (0, "builtin")
    assert (install(first)[0], serving()) == (0, "update-1-first")
    assert "in force already" in install(first)[1]
    update(tmp_path / "zipped" / "second")
    assert install(shutil.make_archive(tmp_path / "second", "zip", tmp_path / "zipped"))[0] == 0
    assert (serving(), serving("text"), serving(choice="builtin")) == (
        "update-2-second",
        "builtin",
        "builtin",
    )
    assert serving(choice="update-1-first") == "update-1-first"
    for left in ("update-1-first", "builtin"):
        command("models", "undo")
        assert serving() == left
    with pytest.raises(EdgeOcrError, match="nothing to undo"):
        command("models", "undo")
    assert (install(install_folder("updates") / ".undone")[0], serving()) == (0, "update-1-first")


def test_every_role_is_checked_and_the_plate_reader_keeps_its_own(tmp_path):
    plates = copy_of_builtin(install_folder(PLATE_READER), "text", name=PLATE_READER)
    replace(plates, roles=plates.roles | {"line_finder": plates.roles["text"]}).save()
    pack = copy_of_builtin(tmp_path / "all", "register", "text", "detector", name="builtin")
    status, output = install(with_role(pack, "text", charset=pack.roles["text"].charset[::-1]))
    assert "text: characters right" in output
    assert status == 3
    assert install(with_role(pack, "detector", provenance={}))[0] == 0
    assert [serving(role) for role in ("detector", "line_finder")] == ["update-1-builtin", PLATE_READER]
    assert (serving("text"), "in force already" in install(pack)[1]) == (PLATE_READER, True)


def test_a_later_update_replaces_the_register_of_one_that_also_reads_plates(tmp_path):
    first = update(tmp_path / "first")
    replace(first, roles=first.roles | {"line_finder": first.roles["register"]}).save()
    put(first)
    put(update(tmp_path / "second"))
    assert (serving(), serving("line_finder")) == ("update-2-second", "update-1-first")


def test_a_detector_that_finds_nothing_is_refused(tmp_path):
    pack = copy_of_builtin(tmp_path / "blind", "detector")
    model = onnx.load_from_string(pack.graph_bytes("detector", "fp32"))
    first = next(node.input[1] for node in model.graph.node if node.op_type == "Conv")
    kernel = next(tensor for tensor in model.graph.initializer if tensor.name == first)
    kernel.raw_data = bytes(len(kernel.raw_data))
    status, output = install(add_fp32_roles(pack, {"detector": NewRole(pack.roles["detector"], model)}))
    assert (status, "windows found is 0.0%" in output) == (3, True)


UNFIT = {
    "does not match the hash": lambda pack: flip_a_bit(pack.folder / "register.fp16.onnx"),
    "register.golden.npz": lambda pack: (pack.folder / "register.golden.npz").unlink(),
    "manifest.json is damaged": lambda pack: (pack.folder / "manifest.json").write_text("{"),
    "int8: ONNX Runtime cannot": lambda pack: with_graph(
        pack, "register", "int8", find_pack("builtin").graph_bytes("text", "fp32")
    ),
    "no golden crops": lambda pack: with_role(pack, "register", golden=None),
    "cannot use it": lambda pack: with_role(pack, "register", decoder="ctc-top-k"),
    "register:": lambda pack: with_role(pack, "register", input_shape=[32, 100, 3]),
    "no roles": lambda pack: replace(pack, roles={}).save(),
    "accepted and wrong": lambda pack: misreading(pack.folder, "0123456798"),
}


@pytest.mark.parametrize("message", UNFIT)
def test_an_unfit_pack_is_refused_and_leaves_nothing(tmp_path, message):
    UNFIT[message](pack := update(tmp_path / "pack"))
    status, output = install(pack)
    assert (status, message in output) == (3, True)
    assert not list(install_folder("updates").iterdir())


def test_a_file_that_is_no_pack_is_refused(tmp_path):
    (tmp_path / "notes.zip").write_text("notes")
    assert install(tmp_path / "notes.zip")[0] == 3


@pytest.mark.usefixtures("lenient")
def test_the_units_own_site_refuses_a_pack_that_reads_it_worse(tmp_path):
    unit = CorrectedSite(tmp_path / "home" / "site")
    unit.confirm(values(8))
    status, output = install(misreading(tmp_path / "wrong", "0123756489"))
    assert (status, "is 004100.00, not 7100.00" in output) == (4, True)
    status, output = install(misreading(tmp_path / "unsure", "0123?56789"))
    assert (status, "0 of 8 read right" in output) == (4, True)
    assert (install(update(tmp_path / "equal"))[0], serving()) == (0, "update-1-equal")


@pytest.mark.usefixtures("lenient")
def test_a_meter_with_no_confirmed_crop_is_guarded_by_its_good_readings(tmp_path):
    unit = CorrectedSite(tmp_path / "site")
    unit.confirm(["1.00", "2.00"])
    unit.capture("77.00", refusal=None, meter=1)
    status, output = install(misreading(tmp_path / "pack", "0123756489"), "--site", unit.site.folder)
    assert (status, "meter2 1.8.0: 1 wrong accepted" in output) == (4, True)


def test_a_pack_is_never_judged_by_crops_that_it_has_learned_or_that_lie_among_them(tmp_path):
    unit = CorrectedSite(tmp_path / "site")
    unit.confirm(values(12)[:8])
    last_but_one = site_crops(unit.site.folder).confirmed[-2]
    pack = update(tmp_path / "pack", **{LEARNED: last_but_one.digest})
    status, output = install(pack, "--site", unit.site.folder)
    assert (status, "confirm 4 more" in output) == (4, True)
    unit.confirm(values(12)[8:])
    assert install(pack, "--site", unit.site.folder)[0] == 0


def test_an_installation_that_is_cut_short_changes_nothing_and_bars_no_other(tmp_path):
    with updates.staged(str(update(tmp_path / "first").folder)) as staged:
        assert serving() == "builtin"
        with pytest.raises(EdgeOcrError, match="another pack is being installed"):
            updates.undo()
        shutil.copytree(staged.folder, tmp_path / "as the cut left it")
    (tmp_path / "as the cut left it" / "stray").touch()
    (tmp_path / "as the cut left it").rename(staged.folder)
    assert serving() == "builtin"
    assert not (put(update(tmp_path / "second")) / "stray").exists()


def test_the_service_can_read_what_was_installed_under_a_strict_umask(tmp_path):
    pack, usual = update(tmp_path / "pack"), os.umask(0o077)
    try:
        put(pack)
    finally:
        os.umask(usual)
    assert all(path.stat().st_mode & 0o004 for path in (tmp_path / "home").rglob("*"))


def test_a_running_service_follows_an_installation_and_its_undoing(tmp_path):
    pack = misreading(tmp_path / "pack", "0123756489")
    unit = RunningSite(tmp_path, Eyes(Reader()), sources=[tmp_path / "site" / "1.jpg"])

    def state():
        (reading,) = unit.after() + unit.after()
        return unit_status(unit.runner)["backend"]["register"]["pack"], reading.raw_text

    try:
        assert state() == ("builtin", "004182.50")
        put(pack)
        assert state() == ("update-1-pack", "007182.50")
        updates.undo()
        assert state() == ("builtin", "004182.50")
        assert unit.events().count("models_changed") == 2
    finally:
        unit.close()


def test_a_restored_unit_has_the_updates_of_the_backup_and_no_others(tmp_path, monkeypatch):
    unit, backup = CorrectedSite(tmp_path / "site"), tmp_path / "backup.zip"
    for name in ("first", "second", "undone"):
        put(update(tmp_path / name))
    updates.undo()
    assert back_up(unit.site, install_folder(""), backup).packs == ["update-1-first", "update-2-second"]

    monkeypatch.setenv("EDGE_OCR_HOME", str(tmp_path / "spare"))
    for _ in range(3):
        put(update(tmp_path / "own"))
    spare = Site(Path(tmp_path, "spare", "site"))
    with pytest.raises(EdgeOcrError, match="other model updates"):
        restore(backup, spare, install_folder(""), unit.clock)
    restore(backup, spare, install_folder(""), unit.clock, replace=True)
    assert serving() == "update-2-second"
    updates.undo()
    assert serving() == "update-1-first"
