"""Which way up a photo is, judged by its print: upside down or on its side, little reads with confidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from calibration.geometry import Image, Quad, quad_size
from edge_ocr.inference.detector import Layout
from edge_ocr.inference.models import Models
from edge_ocr.lines import LineReader, is_level, turned, upright
from edge_ocr.results import Field, Line, Meter, Register, Result, corners_of, quad_of

T = TypeVar("T", Field, Line, Meter, Register)

_SURE_LINE, _SHORTEST_LINE = 0.8, 4
_ALIKE_TURNED = set("0689OoSsZzNHIlXx1dpqbnuMW ")
_CLEARLY_UPRIGHT, _LEAST_TO_TURN, _LEAD_TO_TURN = 14, 6, 2.0
_PROBED_LINES = 12
_PROBE_SIDE = 736


def _legibility(lines: Iterable[Line]) -> int:
    """The characters of sure lines, less those that are also characters when upside down."""
    sure = (line.text for line in lines if line.confidence > _SURE_LINE and len(line.text) >= _SHORTEST_LINE)
    return sum(character not in _ALIKE_TURNED for text in sure for character in text)


def _longest(quads: Iterable[Quad]) -> list[Quad]:
    return sorted(filter(is_level, quads), key=lambda quad: -quad_size(quad)[0])[:_PROBED_LINES]


def quarters_turned(models: Models, picture: Image, layout: Layout, lines: Sequence[Line]) -> int:
    """By how many quarters the print lies turned clockwise, given what was found and read as it lies."""
    lying = _longest(layout.lines)
    places = set(map(corners_of, [*lying, *layout.spare_lines]))
    level = _legibility(line for line in lines if line.quad in places)
    if level >= _CLEARLY_UPRIGHT:
        return 0
    on_its_side = upright(picture, 1)
    standing = _longest(models.detector.lines_in(on_its_side, min(_PROBE_SIDE, max(picture.shape[:2]))))
    trials = {
        1: (on_its_side, standing),
        2: (picture, [turned(quad, 2) for quad in lying]),
        3: (on_its_side, [turned(quad, 2) for quad in standing]),
    }
    reader = LineReader(models.text)
    scores = {quarters: _legibility(reader.read_boxes(*trial)) for quarters, trial in trials.items()}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= max(_LEAST_TO_TURN, _LEAD_TO_TURN * level) else 0


def turned_back(result: Result, picture: Image, quarters: int) -> Result:
    """What was read in `upright(picture, quarters)`, with its corners in the pixels of `picture`."""
    height, width = picture.shape[:2]

    def placed(thing: T) -> T:
        x, y = quad_of(thing.quad).T
        back = ((x, y), (width - y, x), (width - x, height - y), (y, height - x))[quarters]
        return replace(thing, quad=corners_of(np.stack(back, axis=1)))

    def fields(found: dict[str, Field]) -> dict[str, Field]:
        return {name: placed(field) for name, field in found.items()}

    meters = [
        replace(placed(meter), registers=list(map(placed, meter.registers)), fields=fields(meter.fields))
        for meter in result.meters
    ]
    return Result(
        list(map(placed, result.registers)), fields(result.fields), list(map(placed, result.lines)), meters
    )
