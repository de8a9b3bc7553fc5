"""The shipped models, through the Python interface and the command, on rendered pictures."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from simulated_site import cabinet_of, lcd, wheels

from calibration.geometry import box_quad
from edge_ocr.evaluation.general_check import right_readings
from edge_ocr.evaluation.metrics import Attempt, score
from edge_ocr.inference.detector import Detection
from edge_ocr.registers import read_registers
from edge_ocr.simulation import canvas
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.cabinet import Cabinet, knocked
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.lines import line_sample
from edge_ocr.simulation.registers import register_sample

EDGE_OCR = str(Path(sys.executable).with_name("edge-ocr"))


@pytest.fixture(scope="module")
def photo():
    return cabinet_of(lcd()).photo(0)


def test_paths_bytes_and_arrays_read_alike(reader, photo, tmp_path):
    path = tmp_path / "电表.png"
    path.write_bytes(cv2.imencode(".png", photo)[1])
    result = reader.read(photo)
    assert result == reader.read(path) == reader.read(str(path)) == reader.read(path.read_bytes())
    assert (result.registers[0].text, result.registers[0].accepted) == ("004182.50", True)
    assert "No.71536290" in [line.text for line in result.lines]


@pytest.mark.parametrize("degrees", [-25, 12])
def test_a_tilted_photo(reader, photo, degrees):
    best = reader.read(knocked(photo, (0, 0), degrees)).registers[0]
    (x0, y0), (x1, y1) = best.quad[:2]
    assert best.text == "004182.50"
    assert np.degrees(np.arctan2(y0 - y1, x1 - x0)) == pytest.approx(degrees, abs=4)


def test_every_meter_of_a_cabinet_gets_its_own_register(reader):
    meters = [(wheels if n % 3 == 0 else lcd)(str(71536290 + 1111 * n), 1234.5 * (n + 1)) for n in range(8)]
    result = reader.read(Cabinet(meters, 4).photo(0))
    found = {meter.fields["serial"].text: float(meter.registers[0].text) for meter in result.meters}
    assert found == {meter.serial: meter.screens[0].start_kwh for meter in meters}


def test_a_window_found_one_digit_short_is_still_read_whole(reader):
    photo = cabinet_of(wheels(kwh=713414.2)).photo(0)
    (left, top), _, (right, bottom), _ = reader.read(photo).registers[0].quad
    short = Detection("wheel", box_quad(left + (right - left) / 6.5, top, right, bottom), 1)
    assert read_registers(reader.models.registers, photo, [short])[0].text == "713414.2"


@pytest.mark.parametrize("part", [np.s_[:, 215:], np.s_[:, :400]])
def test_a_display_that_runs_off_the_picture_is_not_accepted(reader, photo, part):
    assert not any(register.accepted for register in reader.read(photo[part]).registers)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (60, 240), (480, 640)])
def test_nothing_is_accepted_in_black_white_or_noise(reader, shape):
    for image in (np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8), Dice(1).grid(*shape, 3)):
        assert not any(register.accepted for register in reader.read(image).registers)
        assert not reader.read_register(image).accepted


def test_confidence_means_something(reader):
    attempts = []
    for seed in range(400):
        window, label = register_sample(Dice(f"test {seed}"), builtin_assets(), 192, 48)
        register = reader.read_register(window)
        attempts.append(Attempt(right_readings(label), register.text, register.accepted))
    accepted, refused = (score([a for a in attempts if a.accepted is verdict]) for verdict in (True, False))
    assert accepted.samples > 200
    assert accepted.word_accuracy_percent > 96
    assert refused.word_accuracy_percent < 75


def test_lines_of_both_scripts(reader):
    samples = [line_sample(Dice(f"test {seed}"), builtin_assets(), 256, 32, 0.3) for seed in range(150)]
    attempts = [Attempt([text], reader.read_line(line).text, True) for line, text in samples if text]
    assert score(attempts).character_accuracy_percent > 95


def test_the_command_reads_on_past_a_broken_file_and_says_so(tmp_path, photo):
    folder = tmp_path / "photos"
    folder.mkdir()
    (folder / "1[red].jpg").write_bytes(b"broken")
    cv2.imwrite(str(folder / "2.jpg"), photo)
    original = (folder / "2.jpg").read_bytes()
    result = subprocess.run(
        [EDGE_OCR, "read", folder, "--json", "--draw", folder], capture_output=True, text=True
    )
    broken, good = map(json.loads, result.stdout.splitlines())
    assert (result.returncode, broken) == (1, {"image": str(folder / "1[red].jpg"), "error": broken["error"]})
    assert {"image", "registers", "fields", "lines"} <= good.keys()
    assert good["registers"][0]["text"] == "004182.50"
    assert (folder / "2.jpg").read_bytes() == original
    assert cv2.norm(cv2.imread(str(folder / "2-2.jpg")), photo, cv2.NORM_INF) > 100
    assert "004182.50" in subprocess.check_output([EDGE_OCR, "read", folder / "2.jpg"], text=True)


def test_help_loads_no_heavy_library():
    probe = "import sys; from edge_ocr.cli.main import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"cv2", "numpy", "onnxruntime", "torch", "fastapi"} & set(loaded)


def test_a_circled_class_beside_the_wheels_is_not_read_as_a_digit(reader):
    photo = cabinet_of(wheels(kwh=713414.2)).photo(0)
    (left, top), *_, (_, bottom) = reader.read(photo).registers[0].quad
    mark = canvas.lettering(builtin_assets().chinese[0], "②", 24)
    canvas.paint(photo, mark, left - mark.shape[1] - 8, (top + bottom - len(mark)) / 2, (30, 30, 30))
    assert reader.read(photo).registers[0].text == "713414.2"
