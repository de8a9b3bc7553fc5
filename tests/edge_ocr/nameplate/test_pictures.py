"""Drawn plates through the built-in models."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from calibration.geometry import grow, rectify, warp
from edge_ocr import Reader
from edge_ocr.inference.line_finder import spare_lines
from edge_ocr.lines import LineReader
from edge_ocr.nameplate.inspection import inspect
from edge_ocr.nameplate.plate import Phrase, Span
from edge_ocr.results import Line, corners_of, quad_of
from edge_ocr.simulation import barcodes, canvas
from edge_ocr.simulation.assets import builtin_assets

CODE, SERIAL = "1130001000000123456788", "20457781"
PAPER, INK = (190, 190, 190), (20, 20, 20)


@pytest.fixture(scope="module")
def reader():
    return Reader("builtin", threads=1)


def write(picture, text, x, y, height=18):
    return canvas.write(picture, canvas.lettering(builtin_assets().latin[0], text, height), x, y, INK)


def plate(square=False):
    picture = canvas.solid(640, 480, PAPER)
    for row, text in enumerate(["Type DDS238", "220V   5(60)A   50Hz", "1600imp/kWh", f"No. {SERIAL}"]):
        write(picture, text, 90, 50 + 55 * row)
    barcodes.barcode(picture, (90, 280, 240, 430) if square else (60, 300, 560, 360), CODE, square)
    return picture


@pytest.mark.parametrize("square", [False, True])
def test_a_plate_gives_typed_fields(reader, square):
    result = reader.read(plate(square))
    assert {name: field.text for name, field in result.fields.items()} == {
        "model": "DDS238",
        "serial": SERIAL,
        "asset_code": CODE,
        "voltage": "220V",
        "current": "5(60)A",
        "frequency": "50Hz",
        "constant": "1600imp/kWh",
    }
    assert result.fields["asset_code"].accepted
    assert [meter.fields for meter in result.meters] == [result.fields]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_photo_gives_the_same_fields_in_its_own_pixels(reader, quarters):
    level, picture = reader.read(plate()), np.rot90(plate(), quarters)
    result = reader.read(picture)
    assert [(f.text, f.accepted) for f in result.fields.values()] == [
        (f.text, f.accepted) for f in level.fields.values()
    ]
    for one, other in zip([*result.lines, *result.meters], [*level.lines, *level.meters], strict=True):
        cut, expected = warp(picture, quad_of(one.quad), 64, 16), warp(plate(), quad_of(other.quad), 64, 16)
        assert cv2.absdiff(cut, expected).mean() < 2


@pytest.mark.parametrize("quarters", range(4))
def test_a_line_is_read_whichever_way_up_it_is(reader, quarters):
    crop = canvas.solid(260, 40, PAPER)
    write(crop, "Relay 47-KA3", 8, 8, 24)
    crop = crop[:, : np.flatnonzero((crop < 100).any(axis=(0, 2)))[-1] + 8]
    line = reader.read_line(np.rot90(crop, quarters))
    assert line.text == "Relay 47-KA3"
    assert np.array_equal(rectify(np.rot90(crop, quarters).copy(), quad_of(line.quad)), crop)


def test_a_small_plate_in_a_large_photo(reader):
    photo = cv2.copyMakeBorder(plate(), 1500, 1020, 800, 2560, cv2.BORDER_CONSTANT, value=PAPER)
    fields = reader.read(photo).fields
    assert {name: field.text for name, field in fields.items()} == {
        name: field.text for name, field in reader.read(plate()).fields.items()
    }


def test_a_spare_box_stands_in_for_pieces_but_not_for_a_whole_line(reader):
    picture = canvas.solid(400, 100, PAPER)
    whole = grow(write(picture, "No. 20457781", 40, 40), 0.3, 0.3)
    piece = whole.copy()
    piece[[1, 2], 0] -= 60
    lines = LineReader(reader.models.text)
    assert (len(spare_lines([piece], [whole])), len(spare_lines([whole], [piece, whole]))) == (1, 0)
    for boxes, spares in (([piece], [whole]), ([whole], [piece]), ([], [whole])):
        assert [line.text.replace(" ", "") for line in lines.read(picture, boxes, spares)] == ["No.20457781"]


def test_a_blank_picture_has_no_meter(reader):
    assert reader.read(canvas.solid(320, 240, PAPER)).meters == []


def doubt_of(reader, spoil=lambda picture: picture, printed=SERIAL, read=SERIAL):
    picture = canvas.solid(300, 100, PAPER)
    quad = write(picture, printed, 60, 40)
    quad[[1, 2], 0] -= (quad[1, 0] - quad[0, 0]) * (1 - len(read) / len(printed))
    phrase = Phrase([Line(read, 0.99, corners_of(grow(quad, 0, 0.15)))])
    return inspect(spoil(picture), reader.models.text.read, Span(phrase, 0, len(read)))


def glare_at(x):
    rows, columns = np.mgrid[:100, :300]
    light = 500 * np.exp(-((columns - x) ** 2 + (rows - 49) ** 2) / 14**2)
    return lambda picture: (picture + light[..., None]).clip(0, 255).astype(np.uint8)


def test_a_closer_look_passes_clean_print(reader):
    assert doubt_of(reader) is None


@pytest.mark.parametrize("x", [55, 90, 120, 170])
def test_a_closer_look_sees_glare_that_may_hide_a_digit(reader, x):
    assert doubt_of(reader, glare_at(x)) == "obscured"


def test_a_closer_look_sees_a_seal_wire_across_the_digits(reader):
    assert (
        doubt_of(reader, lambda picture: cv2.line(picture, (100, 0), (125, 99), (60, 60, 60), 4))
        == "obscured"
    )


def test_a_closer_look_sees_the_edge_of_the_picture(reader):
    assert doubt_of(reader, lambda picture: picture[:, :178]) == "cut_off"


def test_a_closer_look_sees_a_digit_that_was_left_out_or_misread(reader):
    assert doubt_of(reader, read=SERIAL[:-1]) == "unsteady"
    assert doubt_of(reader, read="20457731") == "unsteady"


def run_read(folder, *arguments):
    command = [Path(sys.executable).with_name("edge-ocr"), "read", "--models", "builtin", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, check=False)


def test_the_command_prints_fields_as_json_and_as_an_inventory(tmp_path):
    for name in ("=电表.png", "again.png"):
        cv2.imencode(".png", plate())[1].tofile(tmp_path / name)
    (tmp_path / "broken.jpg").write_text("not a picture")

    printed = json.loads(run_read(tmp_path, "--json", "again.png").stdout)
    assert printed["fields"]["asset_code"]["parsed"]["address"] == "000012345678"

    done = run_read(tmp_path, "--csv", "=电表.png", "broken.jpg", "again.png")
    first, broken, again = csv.DictReader(io.StringIO(done.stdout.decode("utf-8-sig")))
    assert done.returncode == 1
    assert (first["image"], first["asset_code"]) == ("'=电表.png", f"{CODE}\t")
    assert "asset_code as in again.png" in first["duplicate"]
    assert broken["error"]
    assert not again["error"]

    assert run_read(tmp_path, "--csv", "--json", "again.png").returncode == 2
