"""Finds meters, windows, plates and text lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.geometry import (
    Image,
    Quad,
    box_around,
    box_quad,
    project,
    quad_size,
    rectify,
    resize,
    shared_share,
)
from edge_ocr.inference import detector_layout as layout
from edge_ocr.inference.backends import Graph
from edge_ocr.inference.text_area import TextArea
from edge_ocr.inference.text_map import line_quads

# The network knows objects of up to about 320 px. So the coarse pass finds what fills the
# picture, and the fine pass finds small print and the meters of a crowded cabinet.
COARSE_SIDE, FINE_SIDE = 320, 960
_MIDDLE_SIDE = 544
"""For objects that are too large for the one pass and rather small for the other."""
_CLOSE_UP_SCORE, _CLOSE_UP_SHARE = 0.95, 0.2
_MOST_ENLARGEMENT = 1.5
_CLOSE_LOOK_SIZE = 320, 224
_CLOSE_LOOKS_PX = (110, 150), (100, 120, 140, 165, 190)
_WINDOWS = "lcd", "wheel"
_LEAST_SCORE = 0.25
_MAX_PEAKS = 200
_LARGE_TEXT_PX = 16
# Box heights in the network's input: too small to find well, found best, and too large to find whole.
_TINY_PRINT_PX, _PRINT_PX, _TOO_LARGE_PX = 12, 20, 64
_LEAST_CLOSER = 1.3


@dataclass(frozen=True)
class Detection:
    kind: str
    quad: Quad
    score: float


@dataclass(frozen=True)
class Layout:
    windows: list[Detection]
    meters: list[Detection]
    plates: list[Detection]
    lines: list[Quad]
    spare_lines: Sequence[Quad] = ()
    """Where a second network saw a line that is missing from `lines`, or there in part or in pieces."""


def fit_picture(image: Image, side: int) -> Image:
    """Scale the longer side to about `side`, with both sides a multiple of what networks need."""
    scale, multiple = side / max(image.shape[:2]), layout.SIDE_MULTIPLE
    height, width = (max(1, round(length * scale / multiple)) * multiple for length in image.shape[:2])
    return resize(image, width, height)


def decode_objects(scores: NDArray[Any], offsets: NDArray[Any]) -> list[Detection]:
    """One detection for each peak of the class maps. The cells around a peak vote on its corners."""
    found = []
    for corner_set, unit in enumerate(layout.CORNER_UNITS_PX):
        members = [index for index, shared in enumerate(layout.CORNER_SETS) if shared == corner_set]
        heat = scores[members].sum(axis=0)
        peaks = np.argwhere((heat >= _LEAST_SCORE) & (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))))
        for row, column in sorted(peaks.tolist(), key=lambda cell: -heat[cell[0], cell[1]])[:_MAX_PEAKS]:
            rows, columns = np.mgrid[
                max(row - 1, 0) : min(row + 2, heat.shape[0]),
                max(column - 2, 0) : min(column + 3, heat.shape[1]),
            ].reshape(2, -1)
            centres = (np.stack([columns, rows], axis=1) + 0.5) * layout.OBJECT_STRIDE
            votes = offsets[8 * corner_set : 8 * corner_set + 8, rows, columns].T.reshape(-1, 4, 2)
            quad = np.average(votes * unit + centres[:, None], 0, heat[rows, columns] ** 3).astype(np.float32)
            if cv2.isContourConvex(quad) and min(quad_size(quad)) > 4:
                kind = layout.CLASSES[members[int(scores[members, row, column].argmax())]]
                found.append(Detection(kind, quad, min(1.0, float(heat[row, column]))))
    return found


def _distinct(detections: Iterable[Detection]) -> list[Detection]:
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if all(shared_share(detection.quad, other.quad) < 0.5 for other in kept):
            kept.append(detection)
    return kept


def _seen_whole(detections: Iterable[Detection], image: Image, scaled: Image) -> list[Detection]:
    """What is large at a fine scale may be a fragment of something that only a coarser one sees whole."""
    limit = 0.8 * COARSE_SIDE * max(image.shape[:2]) / max(scaled.shape[:2])
    return [found for found in detections if max(quad_size(found.quad)) < limit]


def _fine_side(image: Image) -> int:
    return max(COARSE_SIDE, min(FINE_SIDE, round(max(image.shape[:2]) * _MOST_ENLARGEMENT)))


def _merged(large: list[Quad], small: list[Quad]) -> list[Quad]:
    """The lines of a coarse and a fine pass, from top to bottom. The fine one sees large print in pieces."""
    unseen = [
        quad
        for quad in small
        if not any(
            shared_share(quad, whole) > 0.7 and quad_size(quad)[1] > 0.6 * quad_size(whole)[1]
            for whole in large
        )
    ]
    return sorted(large + unseen, key=lambda quad: (quad[0, 1], quad[0, 0]))


def _is_close_up(objects: Iterable[Detection], longest: int) -> bool:
    """A display this clear and this large leaves nothing for the middle pass to find."""
    windows = (found for found in objects if found.kind in _WINDOWS and found.score >= _CLOSE_UP_SCORE)
    return any(quad_size(window.quad)[0] > _CLOSE_UP_SHARE * longest for window in windows)


class Detector:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def _pass(self, picture: Image, original: Image, lines: bool) -> tuple[list[Detection], list[Quad]]:
        scores, offsets, cores, log_heights = (output[0] for output in self.graph.run(picture[None]))
        scale = np.array(original.shape[1::-1], np.float32) / np.array(picture.shape[1::-1], np.float32)
        objects = [replace(found, quad=found.quad * scale) for found in decode_objects(scores, offsets)]
        return objects, [quad * scale for quad in line_quads(cores[0], log_heights[0])] if lines else []

    def lines_in(self, image: Image, side: int) -> list[Quad]:
        """The text lines of a small picture, in one pass."""
        return self._pass(fit_picture(image, side), image, lines=True)[1]

    def small_print(self, image: Image, lines: list[Quad]) -> list[Quad]:
        """The lines that `find` gave, or those of a closer look if they were too small for it."""
        area = TextArea.around(image, lines)
        seen_at = _fine_side(image) / max(image.shape[:2])
        closer = area.side_for(_PRINT_PX) / max(area.picture.shape[:2])
        if area.small_print_px * seen_at > _TINY_PRINT_PX or closer < _LEAST_CLOSER * seen_at:
            return lines
        large = [quad for quad in lines if quad_size(quad)[1] * closer > _TOO_LARGE_PX]
        return _merged(large, area.search(self.lines_in, _PRINT_PX))

    def refined(self, image: Image, window: Quad) -> Quad:
        """A window's corners as the mean of several close looks. Worth its cost where they are to be kept."""
        for widths_px in _CLOSE_LOOKS_PX:
            looks = [
                quad for width in widths_px if (quad := self._close_look(image, window, width)) is not None
            ]
            window = np.mean(looks, axis=0) if looks else window
        return window

    def _close_look(self, image: Image, window: Quad, width_px: int) -> Quad | None:
        width = quad_size(window)[0]
        columns, rows = _CLOSE_LOOK_SIZE
        around = box_around(window, box_quad(-columns, -rows, columns, rows) / (2 * width_px))
        picture = resize(rectify(image, around, 4 * rows), columns, rows)
        to_image = cv2.getPerspectiveTransform(box_quad(0, 0, columns, rows), around)
        found = _distinct(d for d in self._pass(picture, picture, lines=False)[0] if d.kind in _WINDOWS)
        quads = (project(detection.quad, to_image) for detection in found)
        return next(
            (q for q in quads if shared_share(q, window) > 0.6 and quad_size(q)[0] > 0.8 * width), None
        )

    def find(self, image: Image, lines: bool = True) -> Layout:
        longest = max(image.shape[:2])
        fine = fit_picture(image, _fine_side(image))
        small_objects, small_lines = self._pass(fine, image, lines)
        objects, large_lines = self._pass(fit_picture(fine, COARSE_SIDE), image, lines)
        objects += _seen_whole(small_objects, image, fine)
        if max(fine.shape[:2]) > 1.4 * _MIDDLE_SIDE and not _is_close_up(objects, longest):
            middle = fit_picture(fine, _MIDDLE_SIDE)
            objects += _seen_whole(self._pass(middle, image, lines=False)[0], image, middle)
        large_lines = [
            quad for quad in large_lines if quad_size(quad)[1] > _LARGE_TEXT_PX * 1.6 * longest / COARSE_SIDE
        ]
        return Layout(
            _distinct(found for found in objects if found.kind in _WINDOWS),
            _distinct(found for found in objects if found.kind == "meter"),
            _distinct(found for found in objects if found.kind == "plate"),
            _merged(large_lines, small_lines),
        )
