"""Faults that users of similar systems have reported, played through the real loop and models."""

from dataclasses import replace
from decimal import Decimal

import cv2
import numpy as np
import pytest
from simulated_site import SimulatedSite, cabinet_of, lcd, wheels

from edge_ocr.capture.frames import Frame
from edge_ocr.simulation.cabinet import Screen, SimulatedMeter, knocked
from edge_ocr.validation.baseline import MEMORY


@pytest.fixture
def one(tmp_path, eyes):
    return SimulatedSite(tmp_path, eyes, lcd()).calibrate()


def over_window(site, colour, left=0.0, right=1.0):
    (x0, y0), _, (x1, y1), _ = site.loop.profile.meters[0].window
    corners = (round(x0 + (x1 - x0) * left), round(y0)), (round(x0 + (x1 - x0) * right), round(y1))
    return lambda image: cv2.rectangle(image.copy(), *corners, colour, cv2.FILLED)


def test_a_reading_keeps_its_evidence_and_its_primary_value(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd())
    commission = site.commission()
    commission.meters[0].ct, commission.meters[0].pt = "200/5", "10000/100"
    commission.save()
    (reading,) = site.restart().read()
    assert Decimal(reading.raw_text) == reading.value
    assert reading.raw_text.startswith("004184.")
    assert reading.primary_value == reading.value * 4000
    assert reading.model_sha256 == eyes.models.registers.graph.sha256
    assert (reading.profile_version, reading.clock) == (site.site.load().version, "simulated")


def test_each_kind_of_unfit_frame_has_its_own_reason_and_the_next_clean_one_is_good(one):
    faults = {
        "dark": lambda image: image // 20,
        "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 7),
        "glare": over_window(one, (255, 255, 255), 0.4, 0.6),
        "covered": over_window(one, (90, 110, 140), -0.1, 1.1),
    }
    for reason, fault in faults.items():
        assert one.qualities(fault) == [reason]
        assert one.qualities() == ["good"]


def test_a_black_frame_never_becomes_a_number(one):
    assert {one.qualities(np.zeros_like)[0] for _ in range(30)} == {"dark"}


@pytest.mark.parametrize("part", [(0.05, 0.3), (0.45, 0.6), (0.72, 0.98)])
def test_hidden_digits_are_not_filled_in_from_history(one, part):
    assert one.qualities() == ["good"]
    (reading,) = one.read(over_window(one, (150, 185, 168), *part))
    assert reading.value is None


def test_glare_on_some_frames_of_a_burst_is_left_out(one):
    glared = over_window(one, (255, 255, 255), 0.3, 0.7)(one.photo())
    frames = [Frame(glared, None, 0.0), Frame(one.photo(), None, 0.2), Frame(glared, None, 0.4)]
    assert one.loop.read("camera1", frames)[0].quality == "good"


def test_a_burst_defeats_a_display_that_lights_its_digits_in_turn(one):
    ground = (150, 185, 168)
    thirds = [over_window(one, ground, start, start + 0.33)(one.photo()) for start in (0.02, 0.34, 0.66)]
    assert all(one.loop.read("camera1", [Frame(image)])[0].value is None for image in thirds)
    (reading,) = one.loop.read("camera1", [Frame(image, None, 0.2 * n) for n, image in enumerate(thirds)])
    assert reading.value == one.cabinet.meters[0].value(
        one.cabinet.meters[0].screens[0], one.clock.monotonic_s()
    )


def test_wheels_are_never_a_whole_unit_off_through_a_carry(tmp_path, eyes):
    meter = replace(wheels(), screens=[Screen("", 13499.72, 0.02)])
    site = SimulatedSite(tmp_path, eyes, meter).calibrate()
    qualities = [site.qualities(lambda image: image)[0] for _ in range(22)]
    assert qualities.count("good") >= 17


def test_a_small_knock_is_followed_and_reported(one):
    assert one.qualities(lambda image: knocked(image, (19, -12), 2)) == ["good"]
    alignment = one.loop.watchers["camera1"].view.alignment
    assert 25 < alignment.drift_px < 45
    assert alignment.turn_degrees == pytest.approx(-2, abs=0.3)


def test_after_a_hard_knock_the_plate_proves_the_meter(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd(), wheels())
    site.cabinet.size = (1700, 700)
    site.calibrate().cabinet.shift_px = (260, 10)
    assert site.qualities() == site.qualities() == ["good", "good"]
    assert site.events() == ["view_recovered"]


def test_after_a_hard_knock_a_hidden_plate_asks_for_calibration(one):
    def knock(image):
        return knocked(cv2.rectangle(image, (150, 370), (500, 470), (200, 200, 200), cv2.FILLED), (95, 0), 0)

    assert one.read(knock)[0].value is None
    assert one.events() == ["view_lost"]
    assert one.qualities() == ["good"]


def test_a_neighbour_that_slides_into_a_meters_place_is_not_read_as_it(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd(), lcd("90417753", 4183.4), lcd("26681045", 4184.3)).calibrate()
    site.cabinet.shift_px = (-505, 0)
    assert site.qualities()[0] != "good"


@pytest.mark.parametrize("serial", ["90417753", "71536291"])
def test_a_swapped_meter_starts_a_new_series_once_it_is_confirmed(one, serial):
    assert one.qualities() == ["good"]
    # Its value follows on so well that only the plate gives it away.
    one.cabinet.meters[0] = lcd(serial)
    for _ in range(2):
        (reading,) = one.read()
        assert (reading.quality, reading.value, reading.series) == ("meter_swap_unconfirmed", None, 2)
        one.restart()
    assert one.events() == ["meter_swap"]
    one.cabinet.meters[0] = lcd(serial, 0.04)
    (reading,) = one.calibrate().read()
    assert (reading.meter, reading.series, reading.quality) == ("meter1", 2, "good")


def test_another_meters_frame_is_refused_and_forgotten(one):
    assert one.qualities() == ["good"]
    for other in (wheels(), lcd("90417753", 4185)):
        assert one.read(lambda _, other=other: cabinet_of(other).photo(0))[0].value is None
        assert one.qualities() == ["good"]


def test_a_bad_value_is_superseded_by_a_new_row_even_across_restarts(one):
    assert one.qualities() == ["good"]
    true = one.cabinet.meters[0]
    one.cabinet.meters[0] = lcd(kwh=4182.5 + 12)
    (bad,) = one.read()
    one.cabinet.meters[0] = true
    assert [one.restart().qualities() for _ in range(2)] == [["fell"], ["fell"]]
    retraction, reading = one.restart().read()
    assert (retraction.supersedes, retraction.value, reading.quality) == (bad.id, None, "good")
    assert "baseline_overturned" in one.events()


def test_readings_must_follow_on_from_the_installers_word(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd()).calibrate("004782.50")
    assert {site.qualities()[0] for _ in range(6)} == {"fell"}
    value = site.cabinet.meters[0].value(site.cabinet.meters[0].screens[0], site.clock.monotonic_s())
    assert site.calibrate(str(value)).qualities() == ["good"]


def test_a_counter_rolls_over(tmp_path, eyes):
    site = SimulatedSite(tmp_path, eyes, lcd(kwh=999_996)).calibrate()
    assert site.qualities() + site.qualities() + site.qualities() == ["good"] * 3
    assert site.events() == ["rollover"]


@pytest.mark.parametrize(
    ("legends", "registers"),
    [
        (["1.8.0", "0.9.1", "2.8.0"], {"1.8.0": 0, "2.8.0": 2}),
        (["当前正向有功总", "当前剩余金额", "当前正向有功谷"], {"1.8.0": 0, "1.8.4": 2}),
        (["01", "02", "03"], {"screen-01": 0, "screen-02": 1, "screen-03": 2}),
    ],
)
def test_each_screen_of_a_cycle_goes_to_its_own_register(tmp_path, eyes, legends, registers):
    starts = [27310.2, 123456.0, 950.7]
    screens = [Screen(legend, start, 1.1) for legend, start in zip(legends, starts, strict=True)]
    site = SimulatedSite(tmp_path, eyes, SimulatedMeter("71536290", screens)).calibrate()
    assert site.loop.profile.meters[0].cycle.total_seconds() == pytest.approx(9, abs=2)
    values = {reading.register: float(reading.value) for reading in site.read()}
    assert values == pytest.approx({name: starts[index] + 1.1 for name, index in registers.items()}, abs=0.03)


def test_screens_caught_changing_and_the_segment_test_are_skipped(tmp_path, eyes):
    screens = [Screen("1.8.0", 27310.2, 0), Screen("2.8.0", 27316.8, 0), Screen("8.8.8", 888888.88, 0)]
    site = SimulatedSite(tmp_path, eyes, SimulatedMeter("71536290", screens)).calibrate()
    truth = {"1.8.0": Decimal("27310.20"), "2.8.0": Decimal("27316.80")}
    assert [register.name for register in site.loop.profile.meters[0].registers] == list(truth)
    served = set()
    for start_s in np.arange(0, 9, 0.35):
        frames = [Frame(site.cabinet.photo(start_s + 0.17 * n), None, 0.17 * n) for n in range(3)]
        served |= {(r.register, r.value) for r in site.loop.read("camera1", frames) if r.value is not None}
    assert served == set(truth.items())


def test_a_restart_during_a_long_misread_forgets_no_good_history(one):
    for _ in range(4):
        assert one.qualities() == ["good"]
    one.cabinet.meters[0] = lcd(kwh=3182.5)
    (refused,) = one.read()
    for _ in range(MEMORY):
        one.store.add(refused)
    assert [one.restart().qualities() for _ in range(3)] == [["fell"]] * 3
