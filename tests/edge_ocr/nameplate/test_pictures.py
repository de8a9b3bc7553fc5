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

from calibration.geometry import grow
from edge_ocr import Reader
from edge_ocr.nameplate.inspection import inspect
from edge_ocr.nameplate.plate import Phrase, Span
from edge_ocr.results import Line, corners_of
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
