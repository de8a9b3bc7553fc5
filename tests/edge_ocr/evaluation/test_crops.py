"""Which crops there are to learn from and to judge by, and what they are labelled."""

import json
import zipfile
from datetime import timedelta

import cv2
import pytest
from corrected_site import CorrectedSite, values, window
from hypothesis import given
from hypothesis import strategies as st
from simulated_site import cabinet_of, lcd

from edge_ocr.backup import back_up
from edge_ocr.errors import EdgeOcrError
from edge_ocr.evaluation.crops import Crop, newer_than, split_by_time
from edge_ocr.evaluation.folder_crops import FolderCrops
from edge_ocr.evaluation.labels import load_labels
from edge_ocr.evaluation.site_crops import site_crops


@pytest.fixture
def unit(tmp_path):
    return CorrectedSite(tmp_path / "site")


def labels_of(unit):
    return [crop.text for crop in site_crops(unit.site.folder).confirmed]


def test_a_label_is_the_last_word_on_what_the_display_shows(unit):
    unit.edit(("max_power_kw = 15", 'max_power_kw = 15\nratios = [{ct = "200/5"}]'))
    first, second = unit.capture("4100.10"), unit.capture("4101.20", refusal=None)
    unit.capture("4102.30", refusal=None)
    confirmed = unit.correct(second, "004101.20")
    assert confirmed.primary_value == 40 * confirmed.value
    unit.correct(unit.correct(first, "4100.70"), "4100.10")
    unit.clock.advance(timedelta(hours=1))
    unit.ledger.redate([confirmed], unit.timeline.now())
    assert labels_of(unit) == ["004100.10", "004101.20"]


def test_zeros_are_supplied_only_where_the_display_has_them(unit):
    unit.edit(("decimals = 2", "decimals = 2\ncumulative = false"))
    unit.confirm(["-41.50"])
    assert labels_of(unit) == ["-41.50"]
    unit.confirm(["000007.00"])
    assert labels_of(unit) == ["-000041.50", "000007.00"]


def test_what_cannot_be_trusted_is_left_out_with_its_reason(unit):
    unit.correct(unit.capture("1.00", "glare"), "1.00")
    unit.correct(unit.capture("2.00", "covered", raw_text=""), "2.00")
    unit.correct(unit.capture("3.00", "covered", raw_text="0?"), "3.00")
    unit.correct(unit.capture("4.00"), "0000004.00")
    gone, damaged = unit.confirm(["5.00", "6.00"])
    unit.store.crop_path(gone.id).unlink()
    unit.store.crop_path(damaged.id).write_bytes(b"")
    crops = site_crops(unit.site.folder)
    assert [crop.text for crop in crops.confirmed] == ["000003.00"]
    assert sorted(crops.left_out.values()) == [1, 1, 1, 2]
    unit.edit(('kind = "lcd"', 'kind = "lcd"\nseries = 2'))
    assert site_crops(unit.site.folder).left_out == {"the meter is no longer in the profile": 6}


def test_a_backup_gives_the_same_crops_and_the_units_guesses_stay_apart(unit, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sync", lambda: None)
    unit.confirm(values(3))
    unit.capture("77.00", refusal=None, meter=1)
    back_up(unit.site, tmp_path / "packs", tmp_path / "backup.zip")
    crops = site_crops(tmp_path / "backup.zip")
    assert crops == site_crops(unit.site.folder)
    assert (len(crops.confirmed), [crop.text for crop in crops.unconfirmed]) == (3, ["77.00"])
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    with pytest.raises(EdgeOcrError, match="no sound backup"):
        site_crops(tmp_path / "other.zip")


@given(st.lists(st.sampled_from("abcdefgh"), min_size=20, max_size=60))
def test_what_training_holds_back_is_what_installing_judges_by(displays):
    crops = [Crop("", display, bytes([index]), "1", False) for index, display in enumerate(displays)]
    split = split_by_time(crops)
    assert len(split.held_back) >= 5
    assert newer_than({crop.digest for crop in split.to_learn}, crops) == split.held_back


def write(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), picture)


def texts(crops):
    return [crop.text for crop in crops]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_paddles_recognition_lists(tmp_path, reader, encoding):
    for name in "123":
        write(tmp_path / "电表" / f"{name}.jpg", window(name))
    train = (
        'rec/电表/1.jpg\t000001,00\r\n\r\n["电表/2.jpg", "电表/2b.jpg"]\t000002.00\r\n电表/1.jpg\t"220V\r\n'
    )
    (tmp_path / "rec_gt_train.txt").write_bytes(train.encode(encoding))
    (tmp_path / "rec_gt_test.txt").write_bytes("电表\\3.jpg\t000003.00".encode(encoding))
    (tmp_path / "fileState.txt").write_text("电表/1.jpg\t1\n", encoding="utf-8")
    (tmp_path / "dict.txt").write_text("0\n1\n")
    folder = FolderCrops(reader.models, are_windows=False)
    split = folder.split(load_labels(tmp_path), 60)
    assert (texts(split.to_learn), texts(split.held_back)) == (["000001.00", "000002.00"], ["000003.00"])
    assert folder.left_out == {"the text is no reading": 1}


def test_windows_are_cut_from_photos_with_boxes_or_without(tmp_path, reader):
    write(tmp_path / "a.png", photo := cabinet_of(lcd()).photo(0))
    seen = reader.read(photo)
    boxes = [
        {"transcription": "004182.50", "points": seen.registers[0].quad},
        {"transcription": "71536290", "points": seen.fields["serial"].quad},
        {"transcription": "###", "points": seen.registers[0].quad},
    ]
    (tmp_path / "Label.txt").write_text(f"photos/a.png\t{json.dumps(boxes)}\n")
    (tmp_path / "own.csv").write_text("a.png,004182.50\n")
    for source in (tmp_path, tmp_path / "own.csv"):
        (crop,) = FolderCrops(reader.models, False).split(load_labels(source, with_boxes=True), 60).to_learn
        assert reader.read_register(crop.picture).text == crop.text == "004182.50"
    with pytest.raises(EdgeOcrError, match="labels boxes"):
        load_labels(tmp_path)
    (tmp_path / "Label.txt").write_text('a.png\t[]\na.png\t[{"transcription": "1", "points": [[1, 2]]}]')
    with pytest.raises(EdgeOcrError, match="line 2: expected a picture, a tab, and a list of boxes"):
        load_labels(tmp_path, with_boxes=True)
