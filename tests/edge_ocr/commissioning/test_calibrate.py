import json
import re
import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import cv2
import numpy as np
import pytest
from browser import browser_page
from playwright.sync_api import expect
from pydantic import TypeAdapter
from simulated_site import START, SimulatedSite, cabinet_of, lcd, wheels

from edge_ocr.capture.frames import turned
from edge_ocr.clock import SimulatedClock
from edge_ocr.commissioning.commission import Commission
from edge_ocr.profile.schema import Corners
from edge_ocr.profile.site import Site
from edge_ocr.results import Field, Meter
from edge_ocr.service.view import identity_line
from edge_ocr.simulation.cabinet import Cabinet, Screen, SimulatedMeter, knocked

EDGE_OCR = str(Path(sys.executable).with_name("edge-ocr"))


def edge_ocr(*arguments, answers=""):
    return subprocess.run([EDGE_OCR, *map(str, arguments)], input=answers, capture_output=True, text=True)


def save(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(".png", image)[1])
    return path


def test_calibrate_then_replay_gives_the_true_readings_and_leaves_the_site_alone(tmp_path):
    cabinet, site = cabinet_of(wheels()), tmp_path / "变电站"
    frames = [save(tmp_path / "frames" / f"{hour}.png", cabinet.photo(3600 * hour)) for hour in range(8, 12)]
    (tmp_path / "frames" / "12.png").write_bytes(b"torn")
    assert edge_ocr("calibrate", "--site", site, "--source", frames[0], "--yes").returncode == 0
    assert "data:image/jpeg" in (site / "calibration-report.html").read_text(encoding="utf-8")
    before = sorted(site.rglob("*"))
    output = edge_ocr("replay", tmp_path / "frames", "--site", site, "--step", "1h", "--json").stdout
    assert [(r["frame"], r["value"], r["quality"]) for r in map(json.loads, output.splitlines())] == [
        ("8.png", "13430.2", "good"),
        ("9.png", "13432.2", "good"),
        ("10.png", "13434.2", "good"),
        ("11.png", "13436.2", "good"),
        ("12.png", None, "unreadable_file"),
    ]
    assert sorted(site.rglob("*")) == before


def test_the_interview_takes_the_installers_answers_and_asks_again_after_a_slip(tmp_path):
    photo = save(tmp_path / "a.png", cabinet_of(lcd()).photo(0))
    answers = "y\n1号进线\n4182,5O\n4182,50\n\n161\n200/5\n\ny\n"
    assert edge_ocr("calibrate", "--site", tmp_path, "--source", photo, answers=answers).returncode == 0
    (meter,) = Site(tmp_path).load().profile.meters
    (register,) = meter.registers
    assert (meter.name, meter.address, meter.ratios[0].multiplier) == ("1号进线", "000000000161", 40)
    assert (register.confirmed_value, register.digits, register.decimals) == ("004182.50", 8, 2)
    assert meter.max_power_kw == Decimal("15.8")


@pytest.mark.parametrize("reading", ["004782.50", "004182.40", "0041825.0", "4182"])
def test_a_reading_that_the_display_contradicts_fails_and_writes_no_profile(tmp_path, reading):
    photo = save(tmp_path / "a.png", cabinet_of(lcd()).photo(0))
    result = edge_ocr("calibrate", "--site", tmp_path, "--source", photo, "--yes", "--reading", reading)
    assert (result.returncode, "FAIL" in result.stdout) == (1, True)
    assert not Site(tmp_path).profile_path.exists()


@pytest.mark.parametrize(
    ("name", "message"), [("wall.png", "no meter could be read"), ("absent", "there is no")]
)
def test_a_source_with_no_meter_gets_a_message(tmp_path, name, message):
    save(tmp_path / "wall.png", np.full((300, 400, 3), 140, np.uint8))
    result = edge_ocr("calibrate", "--site", tmp_path, "--source", tmp_path / name, "--yes")
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (1, True, False)


@pytest.mark.parametrize("mount", [90, 180, 270])
def test_a_rotated_mount(tmp_path, eyes, mount):
    site = SimulatedSite(tmp_path, eyes, lcd())
    site.camera.photo = lambda: turned(site.photo(), mount)
    assert site.calibrate().loop.profile.cameras[0].rotation == 360 - mount
    assert site.qualities() == ["good"]


def test_every_meter_of_a_4k_view_is_found_with_its_own_serial_number_also_upside_down(tmp_path, eyes):
    meters = [(wheels if n % 3 else lcd)(str(71536290 + 104729 * n), 1341.2 * (n + 1)) for n in range(24)]
    photo = save(tmp_path / "a.png", turned(Cabinet(meters, 6, (3840, 2160)).photo(0), 180))
    camera = Commission(Site(tmp_path), eyes, SimulatedClock(START)).add_camera(str(photo))
    assert camera.rotation == 180
    assert [meter.nameplate.get("serial") for meter in camera.meters] == [meter.serial for meter in meters]


@pytest.mark.parametrize(
    ("corners", "is_kept"),
    [([(90, 0), (0, 0), (0, 20), (90, 20)], True), ([(0, 5), (90, 5), (90, 5), (0, 5)], False)],
    ids=["backwards", "one row"],
)
def test_a_barcodes_odd_corners_never_make_a_profile_invalid(corners, is_kept):
    line = identity_line(Meter(corners, [], {"serial": Field("71536290", 1.0, True, corners)}))
    assert (line is not None) == is_kept
    assert not is_kept or TypeAdapter(Corners).validate_python(line.tolist())


def test_several_cameras_in_one_go_or_one_by_one(tmp_path):
    photos = [
        save(tmp_path / f"{n}.png", cabinet_of(m).photo(0))
        for n, m in enumerate([lcd(), wheels(), lcd("90417753")])
    ]
    edge_ocr("calibrate", "--site", tmp_path, "--source", photos[0], "--source", photos[1], "--yes")
    edge_ocr("calibrate", "--site", tmp_path, "--source", photos[2], "--yes")
    meters = Site(tmp_path).load().profile.meters
    assert [(m.id, m.camera, m.address) for m in meters] == [
        ("meter1", "camera1", "000071536290"),
        ("meter2", "camera2", "000048029375"),
        ("meter3", "camera3", "000090417753"),
    ]


def test_calibrating_again_keeps_ids_hand_edits_and_terminals_and_dates_a_new_ratio(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd(), wheels()).calibrate()
    path = site.site.profile_path
    edited = path.read_text(encoding="utf-8").replace(
        'address = "000071536290"', "# Ask the depot\nADDRESS = 0161"
    )
    edited = edited.replace("max_power_kw = 15.8", "max_power_kw = 22", 1).replace('"1.8.0"', '"2.8.0"', 1)
    path.write_text(edited + "\n[[terminals.dlt645]]\ndevice = /dev/ttyUSB0\n", encoding="utf-8")
    before = site.site.load().profile

    site.cabinet.meters.reverse()
    commission = site.commission()
    commission.meters[1].ct = "400/5"
    assert re.search(r'^\+ct = "400/5"', commission.changes(), re.MULTILINE)
    commission.save()

    after = site.site.load().profile
    meter = after.meters[0]
    assert (meter.id, meter.address, meter.max_power_kw, meter.series) == ("meter1", "000000000161", 22, 1)
    assert meter.window[0][0] > before.meters[0].window[0][0] + 400
    assert (meter.registers, after.terminals) == (before.meters[0].registers, before.terminals)
    assert [(ratio.since is None, ratio.multiplier) for ratio in meter.ratios] == [(True, 1), (False, 80)]
    assert "# Ask the depot" in path.read_text(encoding="utf-8")
    assert all((tmp_path / profile.cameras[0].reference).exists() for profile in (before, after))


def test_corners_placed_by_hand_move_with_the_camera(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd())
    commission = site.commission()
    commission.meters[0].window[[0, 3], 0] -= 17
    placed = commission.meters[0].window.copy()
    commission.save()
    site.camera.photo = lambda: knocked(site.photo(), (20, 10), 0)
    window = site.calibrate().loop.profile.meters[0].window
    assert np.abs(window - placed - (20, 10)).max() < 1.5


def test_the_report_says_what_to_change_and_shows_names_as_text(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd())
    site.camera.photo = lambda: site.photo() // 5
    commission = site.commission()
    commission.meters[0].name = "<script>alert(1)</script>"
    commission.trial()
    report = commission.report_path.read_text(encoding="utf-8")
    assert "Add light" in report
    assert "<script>" not in report


@contextmanager
def calibrating_in_browser(site, photo):
    """Gives the page, and then saves."""
    command = [EDGE_OCR, "calibrate", "--site", site, "--source", photo, "--web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process, browser_page() as page:
        try:
            url = process.stdout.readline().split()[1]
            assert page.request.get(url.rsplit("/", 2)[0] + "/cameras").status == 404
            page.goto(url)
            yield page
            page.get_by_role("button", name="Save").click()
            expect(page.locator("#message")).to_contain_text("passed. Saved", timeout=20_000)
            assert process.wait(20) == 0
        finally:
            process.kill()


@pytest.mark.parametrize("is_same", [True, False])
def test_a_suspected_swap_starts_a_new_series_unless_it_is_denied_in_the_browser(tmp_path, eyes, is_same):
    SimulatedSite(tmp_path, eyes, lcd("90417753")).calibrate()
    profile, photo = Site(tmp_path).profile_path, save(tmp_path / "a.png", cabinet_of(lcd()).photo(0))
    profile.write_text(profile.read_text("utf-8").replace('"simulated"', f'"{photo}"'), "utf-8")
    with calibrating_in_browser(tmp_path, photo) as page:
        denial = page.get_by_role("button", name="This is the same meter")
        expect(denial).to_be_visible()
        if is_same:
            denial.click()
            expect(denial).to_be_hidden()
    (meter,) = Site(tmp_path).load().profile.meters
    assert (meter.series, meter.nameplate["serial"]) == ((1, "90417753") if is_same else (2, "71536290"))


def test_dragging_corners_in_a_browser_changes_the_read_and_is_saved(tmp_path):
    photo = save(tmp_path / "a.png", cabinet_of(lcd()).photo(0))
    with calibrating_in_browser(tmp_path, photo) as page:
        read = page.locator("output")
        expect(read).to_contain_text("004182.50")

        def drag_left_side(by_px):
            for corner in (0, 3):
                box = page.locator("circle").nth(corner).bounding_box()
                x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
                page.mouse.move(x, y)
                page.mouse.down()
                page.mouse.move(x + by_px, y, steps=3)
                page.mouse.up()

        drag_left_side(150)
        expect(read).not_to_contain_text("004182.50", timeout=20_000)
        drag_left_side(-160)
        expect(read).to_contain_text("004182.50", timeout=20_000)
        page.get_by_label("CT ratio").fill("lots")
        page.get_by_text("Trial run").click()
        expect(page.locator("#message")).to_contain_text("meter1 ct", timeout=20_000)
        page.get_by_label("CT ratio").fill("200/5")
        page.get_by_label("It shows").fill("004182.50")
    (meter,) = Site(tmp_path).load().profile.meters
    assert (meter.ratios[0].ct, meter.registers[0].confirmed_value) == ("200/5", "004182.50")


def test_a_display_that_cycles_with_no_legend_is_not_taken_for_one_register(tmp_path, eyes):
    screens = [Screen("", 950.7, 1), Screen("", 27310.2, 1)]
    site = SimulatedSite(tmp_path, eyes, SimulatedMeter("90417753", screens, dwell_s=10), wheels())
    commission = site.commission()
    assert not commission.trial().report.passed
    commission.save()
    assert [meter.kind for meter in site.site.load().profile.meters] == ["wheel"]


def test_a_live_trial_fails_when_the_camera_contradicts_the_installer(tmp_path, eyes):
    commission = SimulatedSite(tmp_path, eyes, lcd(kwh=1308)).commission()
    commission.confirm("001305.00")
    assert not commission.trial().reads_something


def test_pressing_enter_keeps_a_corrected_point(tmp_path):
    photo = save(tmp_path / "a.png", cabinet_of(wheels()).photo(0))
    edge_ocr("calibrate", "--site", tmp_path, "--source", photo, "--yes", "--reading", "01341.42")
    assert edge_ocr("calibrate", "--site", tmp_path, "--source", photo, answers="\n" * 9).returncode == 0
    (register,) = Site(tmp_path).load().profile.meters[0].registers
    assert (register.decimals, register.confirmed_value) == (2, "01341.42")


def test_a_meter_that_is_not_detected_again_keeps_its_id_and_place(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd(), wheels()).calibrate()
    before = site.loop.profile.meters[1]
    site.camera.photo = lambda: cv2.rectangle(
        site.photo(), (580, 30), (1100, 260), (200, 200, 200), cv2.FILLED
    )
    after = site.calibrate().loop.profile.meters[1]
    assert (after.id, after.active, after.window) == (before.id, True, before.window)
