"""From the detector's text maps to the boxes of lines."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from calibration.geometry import Image, Quad, box_quad
from edge_ocr.inference.detector_layout import TEXT_END_INSET, TEXT_HEIGHT_UNIT_PX, TEXT_STRIDE

_CORE_THRESHOLD = 0.35
_LEAST_MEAN_SCORE = 0.5
_MAX_LINES = 1000
# In capital heights. Ascenders, descenders and Chinese characters all reach past the capitals.
_MARGIN_ALONG, _MARGIN_ACROSS = 0.3, 0.3
_SHORTEST_BRANCH = 1.5
_MARGIN_OF_A_BRANCH = 1.0
"""A core forks a little after its rows begin."""


def _outlines(marked: Image, offset: tuple[int, int] = (0, 0)) -> list[Image]:
    outlines, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
    return sorted(outlines, key=len, reverse=True)[:_MAX_LINES]


def _unforked(core: Image, shortest_branch: float) -> Image | None:
    """The core of a logo runs on into both rows of print beside it. This cuts it where it forks."""
    above, below = np.maximum.accumulate(core), np.maximum.accumulate(core[::-1])[::-1]
    between: Image = above & below & ~core
    if cv2.countNonZero(between) < shortest_branch:
        return None
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(between)
    cut = core.copy()
    for label, (left, _, columns, _, _) in enumerate(boxes[1:].tolist(), 1):
        for end, beyond in ((left, left - 1), (left + columns - 1, left + columns)):
            closed = 0 <= beyond < core.shape[1] and core[labels[:, end] == label, beyond].all()
            if closed and columns >= shortest_branch:
                cut[:, beyond] = 0
    return cut if (cut != core).any() else None


def _boxes(outline: Image, cores: Image, log_heights: Image, may_fork: bool = True) -> Iterator[Quad]:
    x, y, columns, rows = cv2.boundingRect(outline)
    if columns < 2:
        return
    area = np.s_[y : y + rows, x : x + columns]
    inside = np.zeros((rows, columns), np.uint8)
    cv2.drawContours(inside, [outline], 0, 1, cv2.FILLED, offset=(-x, -y))
    weights = cores[area] * inside
    moments = cv2.moments(weights)
    if moments["m00"] < _LEAST_MEAN_SCORE * cv2.countNonZero(inside):
        return
    height = TEXT_HEIGHT_UNIT_PX * math.exp(float((log_heights[area] * weights).sum()) / moments["m00"])
    firm = (weights > _CORE_THRESHOLD).view(np.uint8)
    if may_fork and (parts := _unforked(firm, _SHORTEST_BRANCH * height / TEXT_STRIDE)) is not None:
        for part in _outlines(parts, (x, y)):
            yield from _boxes(part, cores, log_heights, may_fork=False)
        return
    # One or two characters are too short to show a direction.
    has_direction = columns * TEXT_STRIDE > 1.5 * height
    angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2 if has_direction else 0
    axes = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
    centre = np.array([x + moments["m10"] / moments["m00"], y + moments["m01"] / moments["m00"]])
    along = (outline[:, 0] - centre) @ axes[0] * TEXT_STRIDE
    reach = TEXT_STRIDE / 2 + height * (
        TEXT_END_INSET + _MARGIN_ALONG + (0 if may_fork else _MARGIN_OF_A_BRANCH)
    )
    half = height * (0.5 + _MARGIN_ACROSS)
    box = box_quad(along.min() - reach, -half, along.max() + reach, half)
    yield (box @ axes + (centre + 0.5) * TEXT_STRIDE).astype(np.float32)


def line_quads(cores: Image, log_heights: Image) -> list[Quad]:
    """Boxes, margins included, in pixels of the detector's input."""
    outlines = _outlines((cores > _CORE_THRESHOLD).view(np.uint8))
    return [quad for outline in outlines for quad in _boxes(outline, cores, log_heights)]
