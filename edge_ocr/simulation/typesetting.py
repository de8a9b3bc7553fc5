"""Sets text glyph by glyph, so that one line can mix faces, sizes, spacings and symbols."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from calibration.geometry import Image
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.typeface import BASELINE, CAP_HEIGHT, CAP_TOP, STRIP_HEIGHT, Typeface

CIRCLED_DIGITS = {"①": "1", "②": "2"}
_MIDDLE = CAP_TOP + CAP_HEIGHT // 2
_OVERHANG = 12
"""How far a tight or enlarged glyph may reach past its advance."""


class Glyph(NamedTuple):
    character: str
    """Empty for a symbol that is no text."""
    ink: Image
    advance: int
    style: "Style | None" = None


def _transformed(ink: Image, size: float, degrees: float = 0, rise: float = 0) -> Image:
    """Scaled about the baseline."""
    width = max(2, round(ink.shape[1] * size))
    transform = cv2.getRotationMatrix2D((ink.shape[1] / 2, BASELINE), degrees, size)
    transform[:, 2] += np.array([(width - ink.shape[1]) / 2, -rise])
    return cv2.warpAffine(ink, transform, (width, STRIP_HEIGHT))


def _centred(ink: Image, width: int) -> Image:
    """In a cell of `width`, squeezed if need be."""
    slack = width - ink.shape[1]
    if slack < 0:
        return cv2.resize(ink, (width, STRIP_HEIGHT), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(ink, 0, 0, slack // 2, slack - slack // 2, cv2.BORDER_CONSTANT, value=0)


def _circled(digit: Image, dice: Dice) -> Image:
    size, radius = dice.uniform(0.7, 0.95), dice.randint(17, 21)
    ink = _centred(_transformed(digit, size, rise=CAP_HEIGHT * (1 - size) / 2), 2 * radius + 6)
    return cv2.circle(ink, (radius + 3, _MIDDLE), radius, 255, dice.randint(1, 2), cv2.LINE_AA)


@dataclass(frozen=True)
class Style:
    face: Typeface
    tracking: int = 0
    cell: int = 0
    """The width of every Latin glyph, as label printers and Chinese fonts set them. 0 is proportional."""
    size: float = 1
    strength: float = 1
    """Values are often printed into a form later, and paler than their captions."""
    unsteadiness: float = 0
    """At 1, glyphs sit as those of hand punches do."""

    def glyphs(self, text: str, dice: Dice) -> list[Glyph]:
        """Measured but not yet drawn, because much of what is set turns out not to fit."""
        glyphs = []
        for character in text:
            if character in CIRCLED_DIGITS:
                ink = _circled(self.face.glyphs[CIRCLED_DIGITS[character]], dice)
            else:
                ink = self.face.glyphs[character]
            width = round((self.cell if self.cell and character.isascii() else ink.shape[1]) * self.size)
            # Tight setting must not swallow a point or a thin letter.
            glyphs.append(Glyph(character, ink, width + max(self.tracking, -(width // 8)), self))
        return glyphs

    def drawn(self, glyph: Glyph, dice: Dice) -> Image:
        ink = _centred(glyph.ink, self.cell) if self.cell and glyph.character.isascii() else glyph.ink
        if self.unsteadiness:
            size, degrees, rise = (dice.around(most * self.unsteadiness) for most in (0.06, 6, 2.5))
            ink = _transformed(ink, self.size + size, degrees, rise)
        elif self.size != 1:
            ink = _transformed(ink, self.size)
        return ink if self.strength == 1 else cv2.convertScaleAbs(ink, alpha=self.strength)


def gap(width: int) -> Glyph:
    return Glyph(" ", np.zeros((STRIP_HEIGHT, 1), np.uint8), width)


def symbol(dice: Dice) -> Glyph:
    """One of the marks that stand among a plate's values, in shapes that are no letter's."""
    ink, kind, pen = np.zeros((STRIP_HEIGHT, 42), np.uint8), dice.randrange(4), dice.randint(1, 2)
    if kind == 0:  # Double insulation.
        for half in (dice.randint(14, 18), dice.randint(7, 10)):
            cv2.rectangle(ink, (21 - half, _MIDDLE - half), (21 + half, _MIDDLE + half), 255, pen)
    elif kind == 1:  # A measuring element.
        foot = (21 + dice.choice([0, 0, 14]), dice.randint(34, 40))
        cv2.line(ink, (42 - foot[0], 5), foot, 255, pen, cv2.LINE_AA)
        cv2.circle(ink, foot, 5, 255, dice.choice([pen, cv2.FILLED]), cv2.LINE_AA)
        cv2.circle(ink, (21, 15), 3, 255, cv2.FILLED)
    else:  # Warning triangles, stars and logos.
        corners = dice.choice([3, 4, 10, 12])
        turns = np.arange(corners) * 2 * np.pi / corners
        reach = np.resize([19, 19 if corners < 5 else 9], corners)
        points = np.stack([21 + reach * np.sin(turns), _MIDDLE - reach * np.cos(turns)], 1).astype(np.int32)
        cv2.drawContours(ink, [points], 0, 255, pen if kind == 2 else cv2.FILLED, cv2.LINE_AA)
    return Glyph("", ink, 42)


def strip_of(glyphs: Sequence[Glyph], dice: Dice) -> Image:
    """The glyphs side by side. Tight ones overlap."""
    strip = np.zeros((STRIP_HEIGHT, length_of(glyphs) + _OVERHANG), np.uint8)
    start = end = 0
    for glyph in glyphs:
        ink = glyph.style.drawn(glyph, dice) if glyph.style else glyph.ink
        place = strip[:, start : start + ink.shape[1]]
        place[:] = np.maximum(place, ink) if start < end else ink
        start, end = start + glyph.advance, start + ink.shape[1]
    return strip


def length_of(glyphs: Sequence[Glyph]) -> int:
    return sum([glyph.advance for glyph in glyphs])


def text_of(glyphs: Sequence[Glyph]) -> str:
    return " ".join("".join(glyph.character for glyph in glyphs).split())
