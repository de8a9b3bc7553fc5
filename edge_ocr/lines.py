"""From boxes of print to lines of text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from calibration.geometry import Image, Quad, quad_size, resize, shared_share, warp
from edge_ocr.inference.search import Reading
from edge_ocr.inference.text_reader import WIDEST_IN_HEIGHTS, TextReader
from edge_ocr.language.guide import Guide
from edge_ocr.results import Line, corners_of, quad_of

_LEAST_CONFIDENCE = 0.15

# Print upside down is often read as something, so a turned reading must be much the surer.
_SURE_TURNED, _LEAD_OF_TURNED = 0.8, 0.3
_FEWEST_CHARACTERS_TURNED = 2
_STANDING_ASPECT = 2.0

_SAME_PRINT = 0.5
_LEAST_CONFIDENCE_OF_A_SPARE = 0.5


def turned(quad: Quad, quarters: int) -> Quad:
    """The same box, for print that lies turned clockwise in it."""
    return np.roll(quad, -quarters, axis=0)


def upright(picture: Image, quarters: int) -> Image:
    """For print that lies turned clockwise."""
    return np.ascontiguousarray(np.rot90(picture, quarters))


def is_level(quad: Quad) -> bool:
    rightwards, downwards = (quad[1] - quad[0]).tolist()
    return bool(rightwards > abs(downwards))


def cut_line(picture: Image, quad: Quad, height: int) -> Image:
    """Resampled once, as each resampling blurs small print, and to a width that needs no padding."""
    length, thickness = quad_size(quad)
    width = height * min(max(round(length / max(thickness, 1.0)), 1), WIDEST_IN_HEIGHTS)
    if thickness < 1.5 * height:
        return warp(picture, quad, width, height, cv2.INTER_CUBIC)
    return resize(warp(picture, quad, 2 * width, 2 * height), width, height)


def _line(reading: Reading, quad: Quad) -> Line:
    return Line(reading.text, round(reading.confidence, 4), corners_of(quad), reading.seen)


def _may_be_turned(line: Line) -> bool:
    return line.confidence < 1 - _LEAD_OF_TURNED


def _surest(turned_lines: Sequence[Line], rival: float = 0.0) -> Line | None:
    """`rival` is the confidence of the reading as it lay, which leaves that much doubt on the way up."""
    best = max(turned_lines, key=lambda line: line.confidence)
    least = max(_SURE_TURNED, rival + _LEAD_OF_TURNED)
    if best.confidence < least or len(best.text) < _FEWEST_CHARACTERS_TURNED:
        return None
    return replace(best, confidence=round(min(best.confidence, 1 - rival), 4))


def _characters(lines: Sequence[Line]) -> int:
    return sum(len(line.text.replace(" ", "")) for line in lines)


@dataclass(frozen=True)
class LineReader:
    text: TextReader
    guide: Guide | None = None

    def read_boxes(self, picture: Image, quads: Sequence[Quad]) -> list[Line]:
        """A line for each box, however poorly it reads."""
        cuts = [cut_line(picture, quad, self.text.height) for quad in quads]
        return list(map(_line, self.text.readings(cuts, self.guide), quads))

    def read_crop(self, crop: Image, whole: Quad) -> Line:
        """A picture of one line, which may be upside down or stand on end."""

        def read(quarters: int) -> Line:
            (reading,) = self.text.readings([upright(crop, quarters)], self.guide)
            return _line(reading, turned(whole, quarters))

        first = read(0)
        if crop.shape[0] > _STANDING_ASPECT * crop.shape[1]:
            # Squeezed to a line's height, a standing line looks like one stroke, and may be a sure "1".
            return _surest([read(1), read(3)]) or first
        return (_surest([read(2)], first.confidence) or first) if _may_be_turned(first) else first

    def read(self, picture: Image, quads: Sequence[Quad], spares: Sequence[Quad] = ()) -> list[Line]:
        """The legible lines. A spare box takes the place of those that it covers if it reads more."""
        lines = self.read_boxes(picture, quads)
        for index, line in enumerate(lines):
            if not is_level(quads[index]) and _may_be_turned(line):
                upwards = self.read_boxes(picture, [turned(quads[index], 2)])
                lines[index] = _surest(upwards, line.confidence) or line
        lines = [line for line in lines if line.confidence >= _LEAST_CONFIDENCE]
        for spare in self.read_boxes(picture, spares):
            box = quad_of(spare.quad)
            covered = [line for line in lines if shared_share(quad_of(line.quad), box) > _SAME_PRINT]
            reads_more = _characters([spare]) > _characters(covered)
            if reads_more and spare.confidence >= _LEAST_CONFIDENCE_OF_A_SPARE:
                lines = [line for line in lines if line not in covered] + [spare]
        return sorted(lines, key=lambda line: line.quad[0][::-1])
