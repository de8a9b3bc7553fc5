"""Sorts what was found in a picture into meters."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2

from calibration.geometry import Quad, box_around, box_quad, contains, quad_size, shared_share
from edge_ocr.inference.detector import Detection
from edge_ocr.nameplate.barcodes import Barcode
from edge_ocr.results import Line, Register, quad_of

_SURE_SCORE, _SURE_SCORE_WITH_DISPLAY = 0.7, 0.5
_CLEAR_WINDOW, _FAINT_WINDOW = 0.9, 0.5
_MOST_OVERLAP = 0.3
FEWEST_DISPLAY_DIGITS = 4
_LONGEST_DISPLAY_ROW = 20
_FEWEST_PLATE_LINES = 3

_REACH = 0.35
"""How far outside its outline a label may lie when there are several meters; a share of its size."""


@dataclass
class Belongings:
    outline: Quad
    registers: list[Register] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    """Those outside its displays."""
    barcodes: list[Barcode] = field(default_factory=list)


def worth_reading(windows: Sequence[Detection], meters: Sequence[Detection]) -> list[Detection]:
    """Beside a clear display, faint windows are boxed print or barcodes: slow to read, and never accepted.

    They stay if there are several clear displays, or if they may be another meter's.
    """
    clear = [window.quad for window in windows if window.score >= _CLEAR_WINDOW]
    if not clear or any(distance_outside(usual_outline(clear[0]), other) > 0 for other in clear):
        return list(windows)
    others = [meter.quad for meter in meters if not contains(meter.quad, clear[0])]
    return [
        w for w in windows if w.score >= _FAINT_WINDOW or any(contains(other, w.quad) for other in others)
    ]


def _shows_a_number(register: Register) -> bool:
    """Boxed print and barcodes are also proposed as windows, but few digits are read in them."""
    return sum(map(str.isdigit, register.text)) >= FEWEST_DISPLAY_DIGITS


def _outlines(
    detections: Sequence[Detection], registers: Sequence[Register], lines: Sequence[Line]
) -> list[Quad]:
    """One for each meter, the most prominent first."""
    kept: list[Detection] = []
    for found in sorted(detections, key=lambda found: -found.score):
        inside = [r for r in registers if _shows_a_number(r) and contains(found.quad, quad_of(r.quad))]
        repeats = any(
            shared_share(found.quad, other.quad) > _MOST_OVERLAP
            or any(contains(other.quad, quad_of(register.quad)) for register in inside)
            for other in kept
        )
        if inside:
            sure = found.score >= _SURE_SCORE_WITH_DISPLAY or any(register.accepted for register in inside)
        else:  # As in a depot, where displays are dark.
            printed = sum(contains(found.quad, quad_of(line.quad)) for line in lines)
            sure = found.score >= _SURE_SCORE and printed >= _FEWEST_PLATE_LINES
        if sure and not repeats:
            kept.append(found)
    outlines = [found.quad for found in sorted(kept, key=lambda f: -f.score * cv2.contourArea(f.quad))]
    windows = [quad_of(register.quad) for register in registers if register.accepted]
    homeless = [window for window in windows if not any(contains(outline, window) for outline in outlines)]
    return outlines + [usual_outline(window) for window in homeless if outlines or len(homeless) > 1]


def usual_outline(window: Quad) -> Quad:
    """For a meter of which only the display was found: most have it near the top."""
    return box_around(window, box_quad(-0.62, -0.35, 0.62, 0.95))


def _displays(meter: Belongings) -> Iterator[tuple[Register, float]]:
    """The windows whose text is no part of the plate, each with the longest line that it could show."""
    main = next(filter(_shows_a_number, meter.registers), None)
    for register in meter.registers:
        if register is main or register.accepted:
            yield register, math.inf if register is main else _LONGEST_DISPLAY_ROW


def _is_shown(line: Line, register: Register, longest: float) -> bool:
    """Wheels show nothing but digits, and their window is often found with the print beside it."""
    could_show = len(line.text) <= longest and (register.kind == "lcd" or re.search("[0-9]", line.text))
    return bool(could_show) and contains(quad_of(register.quad), quad_of(line.quad))


def distance_outside(outline: Quad, quad: Quad) -> float:
    """From an outline to the centre of `quad`, as a share of the outline's size; negative inside."""
    return -cv2.pointPolygonTest(outline, quad.mean(axis=0).tolist(), True) / max(quad_size(outline))


def sort_into_meters(
    whole: Quad,
    detections: Sequence[Detection],
    registers: Sequence[Register],
    lines: Sequence[Line],
    barcodes: Sequence[Barcode],
) -> list[Belongings]:
    """Each thing goes to the nearest meter, or to none. With no outline, the `whole` picture is one meter."""
    meters = [Belongings(outline) for outline in _outlines(detections, registers, lines) or [whole]]
    nobody = Belongings(whole)

    def owner(quad: Quad, reach: float) -> Belongings:
        nearest = min(meters, key=lambda meter: distance_outside(meter.outline, quad))
        return nearest if distance_outside(nearest.outline, quad) <= reach else nobody

    for register in registers:
        owner(quad_of(register.quad), 0).registers.append(register)
    reach = _REACH if len(meters) > 1 else math.inf
    for barcode in barcodes:
        owner(barcode.quad, reach).barcodes.append(barcode)
    windows = [window for meter in meters for window in _displays(meter)]
    for line in lines:
        if not any(_is_shown(line, *window) for window in windows):
            owner(quad_of(line.quad), reach).lines.append(line)
    return meters
