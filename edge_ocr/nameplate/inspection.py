"""A closer look at a printed number: a reader is sure of the digits it sees, and silent on the rest."""

import re
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from calibration.geometry import Image, Quad, box_quad, contains, grow, quad_size, rectify, warp
from edge_ocr.nameplate.letters import as_printed, key
from edge_ocr.nameplate.plate import Span
from edge_ocr.results import quad_of

ReadLines = Callable[[Sequence[Image]], list[tuple[str, float]]]

# Along and across the line, in heights. The long cut brings in a digit that the detector left out.
_OTHER_CUTS = ((0.9, 0.0), (0.3, 0.15))
_NUMBER_CUT = (0.1, 0.0)
_SURE_OF_LINE, _SURE_OF_NUMBER_ALONE = 0.95, 0.98

_HEIGHT_PX = 16
_WINDOW_PX = 9

# Shares of the number's usual contrast.
_FAINTEST_INK = 0.5
_MOST_BRIGHTENING = 0.65
_FAINTEST_WIRE = 0.3


def _is_cut_off(picture: Image, number: Quad) -> bool:
    whole = box_quad(0, 0, picture.shape[1], picture.shape[0])
    return not all(contains(whole, corner) for corner in np.split(grow(number, 0.6, -0.2), 4))


def _is_obscured(picture: Image, number: Quad) -> bool:
    """Whether the ink fades along the number, glare lies on it or at an end, or a wire crosses it."""
    width, height = quad_size(number)
    size = max(round(width / height * _HEIGHT_PX), 2 * _HEIGHT_PX) + 2 * _HEIGHT_PX, 2 * _HEIGHT_PX
    around = cv2.cvtColor(warp(picture, grow(number, 1, 0.5), *size), cv2.COLOR_BGR2GRAY).astype(np.float32)
    strip, window = around[_HEIGHT_PX // 2 + 2 : -_HEIGHT_PX // 2 - 2], np.ones((1, _WINDOW_PX), np.uint8)
    darkest, brightest = cv2.erode(strip, window).min(axis=0), cv2.dilate(strip, window).max(axis=0)
    digits = slice(_HEIGHT_PX * 3 // 2, -_HEIGHT_PX * 3 // 2)
    contrast, level = (brightest - darkest)[digits], (brightest + darkest) / 2
    usual = np.median(contrast)
    if (
        contrast.min() < _FAINTEST_INK * usual
        or level.max() - np.median(level[digits]) > _MOST_BRIGHTENING * usual
    ):
        return True
    over = around[:, _HEIGHT_PX:-_HEIGHT_PX]
    marks = abs(over - np.median(over)) > _FAINTEST_WIRE * usual
    _, labels = cv2.connectedComponents(marks.astype(np.uint8))
    return bool(np.intersect1d(labels[0], labels[-1]).any())


def _with_touching_digits(number: str, text: str) -> list[str]:
    return re.findall(rf"\d*{re.escape(key(number))}\d*", key(as_printed(text)))


def inspect(picture: Image, read: ReadLines, number: Span) -> str | None:
    """The reason not to trust these digits, if there is one."""
    lines = [line for line in number.lines if re.search(r"\d", line.text)]
    if len(lines) != 1:
        return "split"  # A digit may be lost or doubled at the seam.
    if _is_cut_off(picture, number.quad):
        return "cut_off"
    if _is_obscured(picture, number.quad):
        return "obscured"
    (line,) = lines
    # A lexicon's choice is no evidence: the picture must have shown these digits by itself.
    first, confidences = _with_touching_digits(number.text, line.seen or line.text), [line.confidence]
    for margins in _OTHER_CUTS:
        ((text, confidence),) = read([rectify(picture, grow(quad_of(line.quad), *margins))])
        if not first or _with_touching_digits(number.text, text) != first:
            return "unsteady"
        confidences.append(confidence)
    if min(confidences) >= _SURE_OF_LINE:
        return None
    # A line is only as sure as its weakest character, which may be in the caption.
    ((text, confidence),) = read([rectify(picture, grow(number.quad, *_NUMBER_CUT))])
    sure = confidence >= _SURE_OF_NUMBER_ALONE and key(number.text) in _with_touching_digits(
        number.text, text
    )
    return None if sure else "low_confidence"
