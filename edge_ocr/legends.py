"""Reads the small print of a display, which tells its screens apart."""

from functools import cache

import numpy as np

from calibration.geometry import Image, Quad, grow, quad_size, rectify
from edge_ocr.inference.models import Models
from edge_ocr.validation.screens import Legend, screen_of

_SIDE = 384
# Legends hug the edge of the glass, and a detected window may stop short of that.
_MARGIN = 0.35
_TALLEST_LEGEND = 0.6
_SAME_GROUND_LEVELS = 20


def _ground(picture: Image) -> Image:
    return np.asarray(np.median(picture[::3, ::3].reshape(-1, 3), axis=0))


def read_screen(models: Models, image: Image, window: Quad) -> str | None:
    """`models` must be the built-in ones: only they were taught segment characters."""
    cut = rectify(image, grow(window, _MARGIN, _MARGIN))
    height = len(cut) / (1 + 2 * _MARGIN)
    width = cut.shape[1] - 2 * _MARGIN * height
    window_ground = cache(lambda: _ground(rectify(image, window, 48)))
    lines = []
    for quad in models.detector.lines_in(cut, _SIDE):
        x, y = ((quad.mean(axis=0) - _MARGIN * height) / (width, height)).tolist()
        line_height = quad_size(quad)[1] / height
        if line_height > _TALLEST_LEGEND:
            continue
        line, inside = rectify(cut, quad), 0 < x < 1 and 0 < y < 1
        # Outside the window, only its ground tells a legend from print on the meter's face.
        if inside or np.abs(_ground(line) - window_ground()).max() < _SAME_GROUND_LEVELS:
            lines.append((line, (x, y, line_height)))
    read = models.text.read([line for line, _ in lines])
    return screen_of([Legend(*words, *place) for words, (_, place) in zip(read, lines, strict=True)])
