"""The raw material of renderings: typefaces, words, backgrounds and real wheel digits."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from calibration.geometry import Image
from edge_ocr.inference.charsets import LATIN_CHARACTERS
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.typeface import Typeface
from edge_ocr.simulation.vocabulary import PLATE_WORDS

ATLASES = Path(__file__).with_name("atlases")
_LATIN = frozenset(LATIN_CHARACTERS)

WheelPhotos = dict[int, list[Image]]
"""Photos of one counter's wheels by position in tenths: 35 is halfway from 3 to 4."""


@dataclass(frozen=True)
class Assets:
    latin: list[Typeface]
    chinese: list[Typeface]
    wheel_faces: list[Typeface]
    words: list[str]
    backgrounds: list[Image] = field(default_factory=list)
    wheel_photos: list[WheelPhotos] = field(default_factory=list)
    sign_faces: list[Typeface] = field(default_factory=list)
    """For signs and logos. Unlike `latin`, some lack digits or small letters."""

    def typeface_for(self, text: str, dice: Dice, preferred: Typeface | None = None) -> Typeface:
        """A typeface that has every character of `text`."""
        face = preferred or dice.choice(self.latin)
        if face.can_set(text):
            return face
        faces = self.latin + self.chinese if set(text) <= _LATIN else self.chinese
        return dice.choice([face for face in faces if face.can_set(text)])


@cache
def builtin_assets() -> Assets:
    """What ships in the wheel. Training adds many more fonts, and real photos."""
    latin = [Typeface.load(path) for path in sorted(ATLASES.glob("latin-*.npz"))]
    chinese = [Typeface.load(path) for path in sorted(ATLASES.glob("chinese-*.npz"))]
    return Assets(latin, [latin[0].with_glyphs_of(face) for face in chinese], latin, PLATE_WORDS)
