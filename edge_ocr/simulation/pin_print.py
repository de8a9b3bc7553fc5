"""The five-by-seven letters of ink-jet coders, pin stamps and marking lasers."""

from functools import cache

import cv2
import numpy as np

from calibration.geometry import Image
from edge_ocr.simulation.typeface import CAP_HEIGHT, CAP_TOP, STRIP_HEIGHT, Typeface

# A byte is a column, and its lowest bit the top dot.
_COLUMNS = {
    "0": "3e4141413e", "1": "00427f4000", "2": "4261514946", "3": "2241494936", "4": "1814127f10",
    "5": "2745454539", "6": "3c4a494930", "7": "0171090503", "8": "3649494936", "9": "064949291e",
    "A": "7c1211127c", "B": "7f49494936", "C": "3e41414122", "D": "7f4141221c", "E": "7f49494941",
    "F": "7f09090901", "G": "3e4149497a", "H": "7f0808087f", "I": "00417f4100", "J": "2040413f01",
    "K": "7f08142241", "L": "7f40404040", "M": "7f020c027f", "N": "7f0408107f", "O": "3e4141413e",
    "P": "7f09090906", "Q": "3e4151215e", "R": "7f09192946", "S": "2649494932", "T": "01017f0101",
    "U": "3f4040403f", "V": "1f2040201f", "W": "3f4038403f", "X": "6314081463", "Y": "0304780403",
    "Z": "6151494543", "-": "0808080808", ".": "00606000", "/": "2010080402", ":": "00363600",
    "(": "001c2241", ")": "41221c00", " ": "00000000",
}  # fmt: skip
_SLASHED_ZERO = "3e5149453e"
_FINE = 4
"""Dots are drawn this many times too large, for round edges."""


def _glyph(columns: str, pitch: float, radius: float) -> Image:
    width = round((len(columns) / 2 + 1.4) * pitch)
    large = np.zeros((STRIP_HEIGHT * _FINE, width * _FINE), np.uint8)
    for column, dots in enumerate(bytes.fromhex(columns)):
        for row in range(7):
            if dots >> row & 1:
                x, y = (column + 1.2) * pitch, CAP_TOP + (row + 0.5) * CAP_HEIGHT / 7
                cv2.circle(
                    large, (round(x * _FINE), round(y * _FINE)), round(radius * _FINE), 255, cv2.FILLED
                )
    return cv2.resize(large, (width, STRIP_HEIGHT), interpolation=cv2.INTER_AREA)


@cache
def pin_faces() -> list[Typeface]:
    """From separate dots to dots that run together. They have capitals and digits only."""
    return [
        Typeface({c: _glyph(columns, pitch, radius) for c, columns in (_COLUMNS | zero).items()})
        for pitch in (3.2, 4.2)
        for radius in (1.4, 1.8, 2.3)
        for zero in ({}, {"0": _SLASHED_ZERO})
    ]
