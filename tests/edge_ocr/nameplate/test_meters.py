"""Which meter each register and line of a picture belongs to."""

from dataclasses import replace

from calibration.geometry import box_quad
from edge_ocr.inference.detector import Detection
from edge_ocr.meters import sort_into_meters, worth_reading
from edge_ocr.results import Line, Register, corners_of

WHOLE = box_quad(0, 0, 2000, 1000)


def outline(left, top=0, score=0.9, side=400):
    return Detection("meter", box_quad(left, top, left + side, top + side), score)


def register(text, left, top=50, accepted=True):
    return Register(text, 0.9, accepted, None, "lcd", corners_of(box_quad(left, top, left + 200, top + 60)))


def line(text, left, top):
    return Line(text, 0.9, corners_of(box_quad(left, top, left + 100, top + 20)))


def sorted_out(outlines, registers, lines):
    return [
        [thing.text for thing in meter.registers + meter.lines]
        for meter in sort_into_meters(WHOLE, outlines, registers, lines, [])
    ]


def test_each_thing_goes_to_one_meter_and_the_largest_meter_comes_first():
    registers = [register("1111", 100), register("2222", 500)]
    lines = [line("a", 250, 300), line("b", 400, 300), line("cover", 500, 520), line("far", 1800, 900)]
    meters = sorted_out([outline(0), outline(380, side=450)], registers, lines)
    assert meters == [["2222", "b", "cover"], ["1111", "a"]]


def test_a_meter_outlined_twice_is_listed_once():
    outlines = [outline(0), outline(0, 230, score=0.8), outline(180, -290, score=0.8)]
    lines = [line(text, 100, 300) for text in "abc"]
    assert sorted_out(outlines, [register("1111", 100)], lines) == [["1111", "a", "b", "c"]]


def test_without_a_sure_outline_the_whole_picture_is_one_meter():
    registers, lines = [register("1111", 900)], [line("a", 1800, 900)]
    for outlines in ([], [outline(0, score=0.3)], [outline(0, score=0.9)]):
        (meter,) = sort_into_meters(WHOLE, outlines, registers, lines, [])
        assert (meter.outline.tolist(), meter.registers, meter.lines) == (WHOLE.tolist(), registers, lines)


def test_a_meter_with_a_dark_display_is_found_by_its_print():
    lines = [line(text, 600, 200) for text in "abc"]
    assert sorted_out([outline(0), outline(500, score=0.8)], [register("1111", 100)], lines) == [
        ["1111"],
        ["a", "b", "c"],
    ]


def test_text_in_a_display_is_not_print_but_text_in_a_false_window_is():
    registers = [register("230.1", 100), register("8", 100, 200, accepted=False)]
    lines = [line("230.1V", 120, 70), line("No. 1234567", 120, 220)]
    assert sorted_out([outline(0)], registers, lines) == [["230.1", "8", "No. 1234567"]]


def test_print_in_a_window_of_wheels_belongs_to_the_plate():
    lcd, lines = register("1111", 100), [line("①", 110, 60), line("1111", 150, 60)]
    assert sorted_out([], [lcd], lines) == [["1111"]]
    assert sorted_out([], [replace(lcd, kind="wheel")], lines) == [["1111", "①"]]


def test_a_faint_window_is_read_unless_one_display_is_clear():
    def scores(windows, meters=()):
        found = [Detection("lcd", box_quad(left, 50, left + 200, 110), score) for left, score in windows]
        return [window.score for window in worth_reading(found, meters)]

    assert scores([(100, 0.95), (400, 0.6), (900, 0.3)], [outline(0)]) == [0.95, 0.6]
    assert scores([(100, 0.8), (900, 0.3)]) == [0.8, 0.3]
    assert scores([(100, 0.95), (900, 0.3)], [outline(800)]) == [0.95, 0.3]
    assert scores([(100, 0.95), (500, 0.95), (900, 0.3)]) == [0.95, 0.95, 0.3]
