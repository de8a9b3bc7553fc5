"""Finds text lines with a network of the differentiable-binarization kind, such as PP-OCR's."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.geometry import Image, Quad, box_quad, quad_size, shared_share
from edge_ocr.inference.backends import Graph
from edge_ocr.inference.detector import fit_picture
from edge_ocr.inference.text_area import TextArea

_PRINT_PX = 16
"""The height that small print is scaled to. Larger costs time, and finds no more."""

_CORE_THRESHOLD = 0.2
_LEAST_MEAN_SCORE = 0.45
_THINNEST_CORE_PX = 3
_MAX_LINES = 1000
# The network marks each line shrunk by a distance in proportion to its area over its perimeter.
_UNCLIP_RATIO = 1.5
_SIDEWAYS_ASPECT = 1.5
_SAME_LINE = 0.4
# In heights of the line.
_SHORTEST_SPARE, _SHORTFALL = 3.0, 0.9


def core_quads(cores: Image) -> list[Quad]:
    """Boxes, margins included, around the marked parts of a probability map."""
    marked = (cores > _CORE_THRESHOLD).view(np.uint8)
    outlines, _ = cv2.findContours(marked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    quads = []
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:_MAX_LINES]:
        centre, (width, height), degrees = cv2.minAreaRect(outline)
        width, height = width + 1, height + 1
        if min(width, height) < _THINNEST_CORE_PX:
            continue
        x, y, columns, rows = cv2.boundingRect(outline)
        inside = np.zeros((rows, columns), np.uint8)
        cv2.drawContours(inside, [outline], 0, 1, cv2.FILLED, offset=(-x, -y))
        if cv2.mean(cores[y : y + rows, x : x + columns], inside)[0] < _LEAST_MEAN_SCORE:
            continue
        margin = _UNCLIP_RATIO * width * height / (2 * (width + height))
        quads.append(_reading_box(centre, width + 2 * margin, height + 2 * margin, degrees))
    return quads


def _reading_box(centre: Sequence[float], width: float, height: float, degrees: float) -> Quad:
    """A rotated rectangle's corners in reading order. One that stands on end reads downwards."""
    quarter_turns = round(degrees / 90)
    degrees -= 90 * quarter_turns
    if quarter_turns % 2:
        width, height = height, width
    if height > _SIDEWAYS_ASPECT * width:
        width, height, degrees = height, width, degrees + 90
    axes = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    corners = box_quad(-width, -height, width, height) / 2 @ axes + np.add(centre, 0.5)
    quad: Quad = corners.astype(np.float32)
    return quad


def spare_lines(found: Sequence[Quad], rough: Sequence[Quad]) -> list[Quad]:
    """Those of the longer `rough` lines along which no box of `found` runs from end to end."""
    boxes, spares = np.array(found, np.float32).reshape(-1, 4, 2), []
    lows, highs = boxes.min(axis=1), boxes.max(axis=1)
    for line in rough:
        length, height = quad_size(line)
        near = boxes[(lows < line.max(axis=0)).all(axis=1) & (highs > line.min(axis=0)).all(axis=1)]
        as_long = (box for box in near if quad_size(box)[0] > length - _SHORTFALL * height)
        if length > _SHORTEST_SPARE * height and all(shared_share(box, line) < _SAME_LINE for box in as_long):
            spares.append(line)
    return spares


class LineFinder:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def find(self, image: Image, rough: Sequence[Quad] = ()) -> list[Quad]:
        """From top to bottom. `rough` are the lines of a cheaper search, and tell where to look."""
        return TextArea.around(image, rough).search(self._lines_in, _PRINT_PX)

    def _lines_in(self, image: Image, side: int) -> list[Quad]:
        picture = fit_picture(image, side)
        (cores,) = self.graph.run(picture[None])
        scale = np.divide(image.shape[1::-1], picture.shape[1::-1], dtype=np.float32)
        quads = (quad * scale for quad in core_quads(cores[0, 0]))
        return sorted(quads, key=lambda quad: (quad[0, 1], quad[0, 0]))
