"""Seven-segment and dot-matrix characters."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.geometry import Image, Quad, box_quad
from edge_ocr.simulation.dice import Dice

# Segments a to g: top, upper right, lower right, bottom, lower left, upper left, middle.
_LIT = {
    "0": "abcdef", "1": "bc", "2": "abdeg", "3": "abcdg", "4": "bcfg", "5": "acdfg", "6": "acdefg",
    "7": "abc", "8": "abcdefg", "9": "abcdfg", "-": "g", " ": "", "A": "abcefg", "C": "adef",
    "d": "bcdeg", "E": "adefg", "F": "aefg", "H": "bcefg", "L": "def", "n": "ceg", "o": "cdeg",
    "P": "abefg", "r": "eg", "t": "defg", "U": "bcdef",
}  # fmt: skip
_OTHER_FORMS = {"7": ("abcf", 0.3), "9": ("abcfg", 0.06), "6": ("cdefg", 0.04)}
LETTERS = "ACdEFHLnoPrtU"

# Seven rows of five dots, a row to each base-32 digit.
_DOTS = {
    "0": "ehjlphe", "1": "4c4444e", "2": "eh1248v", "3": "v2421he", "4": "26aiv22", "5": "vgu11he",
    "6": "68guhhe", "7": "v124888", "8": "ehhehhe", "9": "ehhf12c", "-": "000v000", " ": "0000000",
    "A": "ehhvhhh", "C": "ehggghe", "d": "11djhhf", "E": "vgguggv", "F": "vgguggg", "H": "hhhvhhh",
    "L": "ggggggv", "n": "00mphhh", "o": "00ehhhe", "P": "uhhuggg", "r": "00mpggg", "t": "88s8896",
    "U": "hhhhhhe",
}  # fmt: skip
_OTHER_DOTS = {"0": ("ehhhhhe", 0.5), "3": ("eh161he", 0.5), "7": ("v122444", 0.3)}
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class DigitFont:
    """Polygons for each character, in a cell one unit high."""

    shapes: dict[str, NDArray[Any]]
    all_on: NDArray[Any]
    width: float
    pitch: float
    stroke: float
    slant: float

    def place(self, polygons: NDArray[Any], left: float, bottom: float, height: float) -> NDArray[Any]:
        """Scale, slant and move a character's polygons, for `fill`."""
        to_pixels = np.array([[height, 0], [-self.slant * height, height]])
        placed = polygons @ to_pixels + (left + self.slant * height, bottom - height)
        return np.asarray(placed * 2**_SUBPIXEL_BITS, np.int32)

    def dot(self, x: float, y: float, side: float) -> NDArray[Any]:
        """A square with its bottom centre at (x, y) in cell units."""
        return box_quad(x - side / 2, y - side, x + side / 2, y)[None]


def fill(mask: Image, placed: list[NDArray[Any]], level: int = 255) -> None:
    polygons = [polygon for character in placed for polygon in character]
    cv2.fillPoly(mask, polygons, level, cv2.LINE_8, _SUBPIXEL_BITS)


@dataclass
class Row:
    """Characters placed left to right, before it is known where the row will lie."""

    font: DigitFont
    point_side: float
    point_room: float
    point_bottom: float = 1.02
    lit: list[tuple[NDArray[Any], float, float, float]] = field(default_factory=list)
    unlit: list[tuple[NDArray[Any], float, float, float]] = field(default_factory=list)
    spans: list[tuple[float, float]] = field(default_factory=list)
    end: float = 0.0

    def add(self, text: str, height: float, lift: float = 0) -> "Row":
        font = self.font
        space = font.pitch - font.width
        for character in text:
            if character in ".:":
                room = self.point_room if character == "." else 0.25
                for y in [self.point_bottom] if character == "." else [0.38, 0.78]:
                    dot = font.dot((room - space) / 2, y, self.point_side)
                    self.lit.append((dot, self.end, lift, height))
                self.spans.append((self.end - space * height, self.end + room * height))
                self.end += room * height
                continue
            self.lit.append((font.shapes[character], self.end, lift, height))
            self.unlit.append((font.all_on, self.end, lift, height))
            if character != " ":
                self.spans.append((self.end, self.end + (font.width + font.slant) * height))
            self.end += font.pitch * height
        return self

    def draw(self, mask: Image, left: float, bottom: float, ghost: int = 0) -> None:
        for parts, level in ((self.unlit, ghost), (self.lit, 255)):
            if level:
                placed = [self.font.place(shape, left + x, bottom - lift, h) for shape, x, lift, h in parts]
                fill(mask, placed, level)

    def box(self, left: float, bottom: float) -> Quad:
        return box_quad(left + self.spans[0][0], bottom - self.lit[0][3], left + self.spans[-1][1], bottom)


def _forms(usual: dict[str, str], others: dict[str, tuple[str, float]], dice: Dice) -> dict[str, str]:
    return usual | {key: form for key, (form, share) in others.items() if dice.chance(share)}


def seven_segment(dice: Dice) -> DigitFont:
    w = dice.uniform(0.32, 0.66)
    t = min(dice.uniform(0.035, 0.16), w * 0.3)
    gap = dice.uniform(0.005, 0.03)
    # How far the tips retreat from the cell's corners: 0 is mitred, t / 2 is hexagonal.
    c = t * dice.choice([0, 0.25, 0.5, 0.5])
    e = c * dice.uniform(1.4, 2)
    m = dice.uniform(0.47, 0.51)
    k = dice.choice([0, t / 2])
    top = [(c + gap, c), (e + gap, 0), (w - e - gap, 0), (w - c - gap, c), (w - t - gap, t), (t + gap, t)]
    middle = [
        (k + gap, m), (t + gap, m - t / 2), (w - t - gap, m - t / 2),
        (w - k - gap, m), (w - t - gap, m + t / 2), (t + gap, m + t / 2),
    ]  # fmt: skip
    upper = [(c, c + gap), (t, t + gap), (t, m - t / 2 - gap), (k, m - gap), (0, m - k - gap), (0, e + gap)]
    lower = [(x, 1 - y) for x, y in upper]
    lower[2:5] = [(x, 2 * m - y) for x, y in upper[2:5]]
    mirrored = [[(w - x, y) for x, y in side] for side in (upper, lower)]
    segments = np.array([top, *mirrored, [(x, 1 - y) for x, y in top], lower, upper, middle])
    shapes = {
        character: segments[["abcdefg".index(name) for name in lit]]
        for character, lit in _forms(_LIT, _OTHER_FORMS, dice).items()
    }
    slant = dice.uniform(0.03, 0.2) if dice.chance(0.65) else 0
    return DigitFont(shapes, segments, w, w + dice.log_uniform(0.06, 0.34), t, slant)


def dot_matrix(dice: Dice) -> DigitFont:
    w, filled = dice.uniform(0.48, 0.75), dice.uniform(0.7, 0.98)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * filled
    dots = np.array([np.add(square, (x, y)) * (w / 5, 1 / 7) for y in range(7) for x in range(5)])
    shapes = {
        character: dots[[bit == "1" for row in rows for bit in f"{int(row, 32):05b}"]]
        for character, rows in _forms(_DOTS, _OTHER_DOTS, dice).items()
    }
    return DigitFont(shapes, dots, w, w * dice.uniform(1.18, 1.4), 0.17, 0)
