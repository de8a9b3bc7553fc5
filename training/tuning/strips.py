"""Cuts crops into one strip a digit, and puts strips together as values that the display has never shown.

A register's leading digits stay the same for months. A network that saw only whole crops would recite them,
and be surest of the old value on the day that they change.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.geometry import Image, resize
from edge_ocr.inference.charsets import WHEEL_MARK
from edge_ocr.simulation.dice import Dice

HEIGHT = 64
_SLANTS = np.linspace(-0.12, 0.3, 15)
_INSIDE_ROWS = np.s_[HEIGHT // 6 : -HEIGHT // 6]
_MARK_ERROR, _PITCH_ERROR, _PITCH_ERROR_FROM_POINT = 0.4, 0.1, 0.3
"""In digit pitches."""
_LIKE_WIDTHS = 0.7, 1.43


def scaled(picture: Image) -> Image:
    return resize(picture, round(HEIGHT * min(max(picture.shape[1] / len(picture), 1), 10)), HEIGHT)


def sheared(picture: Image, slant: float) -> Image:
    """Its top moves to the right by `slant` heights against its bottom."""
    motion = np.array([[1, -slant, slant * len(picture) / 2], [0, 1, 0]])
    return cv2.warpAffine(picture, motion, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _edges(picture: Image, along_x: int, along_y: int) -> NDArray[Any]:
    """The sum of each column's edges."""
    return np.asarray(np.abs(cv2.Sobel(picture, cv2.CV_32F, along_x, along_y)).sum((0, 2)))


def slant_of(picture: Image) -> float:
    """Set upright, a row has its vertical edges in the fewest columns. A bezel's are left out."""
    inside = np.s_[_INSIDE_ROWS, HEIGHT // 3 : -HEIGHT // 3]
    return float(max(_SLANTS, key=lambda slant: _edges(sheared(picture, -slant)[inside], 1, 0).var()))


def whole_digits(label: str) -> int:
    return len(re.split(r"\D", label)[0])


def cuts_near(upright: Image, marks: Sequence[float], phase: float, whole: int) -> list[int]:
    """The columns around each digit. `marks` has an x for each, which lies `phase` pitches into its cell."""
    pitch = max(float(np.median(np.diff(marks[: max(whole, 3)]))), 1.0)
    expected = [
        right - phase * (right - left)
        for left, right in pairwise([marks[0] - pitch, *marks, marks[-1] + pitch])
    ]
    # Any column through a digit crosses an edge from above, and one between two digits crosses none.
    crossings = np.convolve(_edges(upright[_INSIDE_ROWS], 0, 1), np.ones(3), "same")
    crossings /= max(float(np.std(crossings)), 1.0)
    columns = np.arange(len(crossings))
    widths = (columns[:, None] - columns) / pitch
    # The cheapest chain of cuts. The point may take room of its own, and the decimals may be smaller.
    costs, links = crossings + ((columns - expected[0]) / (_MARK_ERROR * pitch)) ** 2, []
    for index, place in enumerate(expected[1:], 1):
        is_regular = index < whole or whole == len(marks)
        chains = costs + ((widths - 1) / (_PITCH_ERROR if is_regular else _PITCH_ERROR_FROM_POINT)) ** 2
        links.append(chains.argmin(1))
        costs = chains.min(1) + crossings + ((columns - place) / (_MARK_ERROR * pitch)) ** 2
    cuts = [int(costs.argmin())]
    for link in reversed(links):
        cuts.append(int(link[cuts[-1]]))
    return cuts[::-1]


@dataclass(frozen=True)
class Strip:
    pixels: Image
    text: str
    """A digit, and the point if one follows it."""
    decimal: int = 0
    """Which one it is, counted from 1."""


@dataclass(frozen=True)
class Row:
    """A crop, set upright and cut up."""

    before: Image
    strips: list[Strip]
    after: Image
    slant: float
    ending: str
    """Of its label, after the last digit."""

    @classmethod
    def cut(cls, upright: Image, cuts: Sequence[int], label: str, slant: float) -> "Row | None":
        if min(np.diff(cuts)) <= max(0, 0.4 * np.median(np.diff(cuts))):
            return None
        ending = WHEEL_MARK * label.endswith(WHEEL_MARK)
        # A counter's last wheel keeps turning, whether it is a decimal or not.
        whole = min(whole_digits(label), len(cuts) - 1 - bool(ending))
        spans = zip(pairwise(cuts), re.findall(r"\d\.?", label), strict=True)
        strips = [
            Strip(upright[:, left:right], text, max(0, place - whole))
            for place, ((left, right), text) in enumerate(spans, 1)
        ]
        return cls(upright[:, : cuts[0]], strips, upright[:, cuts[-1] :], slant, ending)

    def joined(self, strips: Sequence[Strip]) -> tuple[Image, str]:
        picture = np.hstack([self.before, *(strip.pixels for strip in strips), self.after])
        return sheared(picture, self.slant), "".join(strip.text for strip in strips) + self.ending


def _lit_as(pixels: Image, other: Image) -> Image:
    """Crops are taken by day and by night. Most of a strip is ground, so its median is the light."""
    ours, theirs = (np.median(one[::2, ::2], (0, 1)) + 8 for one in (pixels, other))
    return np.asarray(np.clip(pixels * (theirs / ours).astype(np.float32), 0, 255), np.uint8)


class Shuffler:
    """For the rows of one display."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self._strips: dict[str, list[Strip]] = defaultdict(list)
        for strip in (strip for row in rows for strip in row.strips):
            self._strips[strip.text].append(strip)

    def _in_place_of(self, strip: Strip, dice: Dice) -> Strip:
        """Every digit is as likely as any other, however seldom it was seen."""
        text = dice.choice([text for text in self._strips if text[1:] == strip.text[1:]])
        # Decimals may be small, red or half rolled, so they go elsewhere only for want of that digit.
        others = self._strips[text]
        other = dice.choice([one for one in others if one.decimal == strip.decimal] or others)
        if not _LIKE_WIDTHS[0] < other.pixels.shape[1] / strip.pixels.shape[1] < _LIKE_WIDTHS[1]:
            return strip
        pixels = cv2.resize(other.pixels, strip.pixels.shape[1::-1]) if dice.chance(0.5) else other.pixels
        return Strip(_lit_as(pixels, strip.pixels), text, strip.decimal)

    def strips_for(self, row: Row, dice: Dice) -> list[Strip]:
        strips = [self._in_place_of(strip, dice) if dice.chance(0.9) else strip for strip in row.strips]
        # Nor may the number of digits be learned: a window that is cut short must not read as whole.
        if len(strips[0].text) == 1 and dice.chance(0.3):
            return strips[1:] if dice.chance(0.6) else [self._in_place_of(strips[0], dice), *strips]
        return strips
