"""Finds the meters of a wide view, where they are too small for one look at the whole picture."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from calibration.geometry import Image, Quad, contains, quad_size, shared_share
from edge_ocr.inference.detector import Detection, Layout
from edge_ocr.inference.models import Models
from edge_ocr.meters import FEWEST_DISPLAY_DIGITS, usual_outline
from edge_ocr.registers import cut_window

_LEAST_WIDE_SIDE_PX = 1600
_CLOSE_UP_SHARE = 0.14
"""A display this large, as a share of the longer side, is seen well enough."""

_LEAST_TILE_PX = 1280
_TILE_SHARE = 0.38
_OVERLAP = 0.4
# Whatever comes this near to a seam, as a share of the tile, may be a fragment.
_SEAM = 0.015
_SAME_THING = 0.5
_SURE_SCORE = 0.5
_LEAST_CONFIDENCE = 0.05


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - side) / (side * (1 - _OVERLAP))) + 1)
    starts = np.linspace(0, max(0, length - side), count).round().astype(int).tolist()
    return [(start, min(start + side, length)) for start in starts]


def _things(layout: Layout) -> list[list[Detection]]:
    lines = [Detection("line", quad, 0) for quad in layout.lines]
    return [layout.windows, layout.meters, layout.plates, lines]


def _seen_in_tiles(models: Models, picture: Image, side: int) -> Iterator[tuple[int, Detection]]:
    """What lies wholly in a tile, with its index among `_things`. A line's score is its room to the seams."""
    height, width = picture.shape[:2]
    for (top, bottom), (left, right) in itertools.product(_spans(height, side), _spans(width, side)):
        # The picture's own edges are no seams.
        starts = np.array([left or -side, top or -side])
        ends = np.array([right + side * (right == width), bottom + side * (bottom == height)])
        for index, things in enumerate(_things(models.find(picture[top:bottom, left:right]))):
            for thing in things:
                quad = thing.quad + np.array([left, top], np.float32)
                if (room := min((quad - starts).min(), (ends - quad).min()) / side) > _SEAM:
                    yield index, replace(thing, quad=quad, score=thing.score or room)


def _each_once(best_first: Sequence[Detection]) -> list[Detection]:
    quads = np.array([thing.quad for thing in best_first]).reshape(-1, 4, 2)
    lows, highs, kept = quads.min(axis=1), quads.max(axis=1), np.zeros(len(quads), bool)
    for index, quad in enumerate(quads):
        near = kept & (lows < highs[index]).all(axis=1) & (highs > lows[index]).all(axis=1)
        kept[index] = all(shared_share(quad, other) < _SAME_THING for other in quads[near])
    return list(itertools.compress(best_first, kept))


def _length(quad: Quad) -> float:
    return max(quad_size(quad))


def _with_tiles(models: Models, picture: Image, whole: Layout) -> Layout:
    side = max(_LEAST_TILE_PX, round(_TILE_SHARE * max(picture.shape[:2])))
    in_tiles = sorted(_seen_in_tiles(models, picture, side), key=lambda seen: -seen[1].score)
    merged = []
    for index, things in enumerate(_things(whole)):
        # A tile may have seen only a part of what is longer than the overlap.
        large = [thing for thing in things if _length(thing.quad) > _OVERLAP * side]
        merged.append(_each_once([*large, *(thing for kind, thing in in_tiles if kind == index), *things]))
    windows, meters, plates, lines = merged
    return Layout(windows, meters, plates, sorted((line.quad for line in lines), key=lambda q: q[0, 1]))


def _sure(things: Sequence[Detection]) -> list[Quad]:
    return [thing.quad for thing in things if thing.score > _SURE_SCORE]


def _implied_meters(models: Models, picture: Image, layout: Layout) -> list[Detection]:
    """Outlines are often missed, and a display that reads with doubt must still reach the installer."""
    outlines = _sure(layout.meters)
    homeless = [quad for quad in _sure(layout.windows) if not any(contains(o, quad) for o in outlines)]
    looks = models.registers.read_windows([cut_window(picture, window) for window in homeless])
    implied = [
        Detection("meter", usual_outline(window), (1 + look.confidence) / 2)
        for window, look in zip(homeless, looks, strict=True)
        if look.confidence > _LEAST_CONFIDENCE and sum(map(str.isdigit, look.text)) >= FEWEST_DISPLAY_DIGITS
    ]
    # A meter by itself owns the whole picture, which is a better guess than the usual outline.
    return implied if len(implied) + len(outlines) > 1 else []


def find_in_wide_view(models: Models, picture: Image) -> Layout:
    """As `Models.find`, but also looks at overlapping tiles unless the picture is small or a close-up."""
    layout, longest = models.find(picture), max(picture.shape[:2])
    usual_window = statistics.median([_length(quad) for quad in _sure(layout.windows)] or [0])
    if longest >= _LEAST_WIDE_SIDE_PX and usual_window < _CLOSE_UP_SHARE * longest:
        layout = _with_tiles(models, picture, layout)
    return replace(layout, meters=layout.meters + _implied_meters(models, picture, layout))
