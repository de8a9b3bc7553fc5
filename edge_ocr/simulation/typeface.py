"""Glyph atlases: text is set by joining ready bitmaps, so rendering needs no font files."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image as PillowImage
from PIL import ImageDraw, ImageFont

from calibration.geometry import Image

STRIP_HEIGHT = 48
CAP_HEIGHT = 28
BASELINE = 37
CAP_TOP = BASELINE - CAP_HEIGHT


@dataclass(frozen=True)
class Typeface:
    """Every glyph is a strip `STRIP_HEIGHT` high on one baseline, side bearings included."""

    glyphs: dict[str, Image]

    def can_set(self, text: str) -> bool:
        return all(map(self.glyphs.__contains__, text))

    def width(self, text: str, tracking: int = 0) -> int:
        return sum(self.glyphs[character].shape[1] + tracking for character in text)

    def strip(self, text: str, tracking: int = 0) -> Image:
        """The ink of one line. `tracking` adds pixels between glyphs."""
        gap = np.zeros((STRIP_HEIGHT, tracking), np.uint8)
        return np.concatenate([part for c in text for part in (gap, self.glyphs[c])][1:], axis=1)

    def figure(self, character: str) -> Image:
        """One glyph cut to its ink."""
        x, y, width, height = cv2.boundingRect(self.glyphs[character])
        return self.glyphs[character][y : y + height, x : x + width]

    def with_glyphs_of(self, other: "Typeface") -> "Typeface":
        return Typeface(self.glyphs | other.glyphs)

    def save(self, file: Path | BinaryIO) -> None:
        np.savez_compressed(
            file,
            characters=[ord(character) for character in self.glyphs],
            widths=[glyph.shape[1] for glyph in self.glyphs.values()],
            # Sixteen grey levels look the same and halve the file.
            ink=np.hstack(list(self.glyphs.values())) // 16 * 17,
        )

    @classmethod
    def load(cls, file: Path | BinaryIO) -> "Typeface":
        with np.load(file) as atlas:
            strips = np.split(atlas["ink"], np.cumsum(atlas["widths"])[:-1], axis=1)
            characters = map(chr, atlas["characters"].tolist())
            return cls({c: strip.copy() for c, strip in zip(characters, strips, strict=True)})

    @classmethod
    def from_font(cls, path: Path, characters: str, index: int = 0) -> "Typeface":
        """Rasterize those of `characters` that the font has."""
        probe = ImageFont.truetype(path, 200, index)
        cap_share = -probe.getbbox("H", anchor="ls")[1] / 200
        latin = probe.font_variant(size=CAP_HEIGHT / cap_share)
        ideographic = probe.font_variant(size=CAP_HEIGHT * 1.3)
        missing_glyph = _rasterize(latin, "\uffff"), _rasterize(ideographic, "\uffff")
        glyphs = {}
        for character in characters:
            wide = unicodedata.east_asian_width(character) == "W"
            glyph = _rasterize(ideographic if wide else latin, character)
            if character == " " or (glyph.any() and not np.array_equal(glyph, missing_glyph[wide])):
                glyphs[character] = glyph
        return cls(glyphs)


def _rasterize(font: ImageFont.FreeTypeFont, character: str) -> Image:
    left, _, right, _ = font.getbbox(character, anchor="ls")
    left = min(left, 0)
    strip = PillowImage.new("L", (max(2, round(right - left)), STRIP_HEIGHT))
    ImageDraw.Draw(strip).text((-left, BASELINE), character, 255, font, anchor="ls")
    return np.array(strip)
