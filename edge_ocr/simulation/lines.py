"""Labelled pictures of single text lines: from plates, wire markers and signs."""

import string
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import cv2
import numpy as np

from calibration.geometry import Image, resize
from edge_ocr.simulation import damage, finishes, phrases, segments
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.canvas import Box
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.framing import Framing
from edge_ocr.simulation.pin_print import pin_faces
from edge_ocr.simulation.surfaces import backdrop
from edge_ocr.simulation.typeface import BASELINE, CAP_HEIGHT, CAP_TOP, STRIP_HEIGHT, Typeface
from edge_ocr.simulation.typesetting import (
    CIRCLED_DIGITS,
    Glyph,
    Style,
    gap,
    length_of,
    strip_of,
    symbol,
    text_of,
)

_MARGIN = 32
_LEAST_PITCH = 0.21
"""Mean room of a character, in heights of the picture. A reader needs more than one step for each."""
_PLATE_KINDS = {
    "meter": 27,
    "equipment": 19,
    "chinese": 22,
    "words": 9,
    "random": 12,
    "characters": 9,
    "legend": 2,
}
_FIRST_IDEOGRAPH = "\u4e00"
_ONE_WAY_UP = frozenset("347ABCDEFGJKPQRTUVYfghkrt")
_UNCIRCLED = str.maketrans(CIRCLED_DIGITS)


@dataclass(frozen=True)
class _Space:
    """The picture to fill, and how text is to sit in it."""

    widest: int
    height: int
    framing: Framing
    stretch: float

    @cached_property
    def room(self) -> float:
        """In pixels of a strip."""
        scale = self.stretch * self.height / (CAP_HEIGHT * self.framing.height)
        return self.widest / scale - CAP_HEIGHT * (self.framing.before + self.framing.after)

    @property
    def most_characters(self) -> int:
        return max(1, int(self.widest / (_LEAST_PITCH * self.height)) - 1)

    def holds(self, glyphs: list[Glyph], squeeze: float = 1) -> bool:
        return len(glyphs) <= self.most_characters and length_of(glyphs) <= self.room * squeeze


def _filled(
    dice: Dice, space: _Space, run: Callable[[], list[Glyph]], spacing: float, whole: float
) -> list[Glyph]:
    """Runs side by side until the space is nearly full. A share `whole` of lines cut no run short."""
    keep_whole, glyphs, misfits = dice.chance(whole), list[Glyph](), 0
    enough = space.room * dice.uniform(0.45, 0.85)
    while length_of(glyphs) < enough or not glyphs:
        longer = [*glyphs, gap(round(spacing)), *run()] if glyphs else run()
        if space.holds(longer, 1.2):
            glyphs = longer
        elif keep_whole and (glyphs or misfits < 3):
            misfits += 1
            if glyphs and misfits > 1:
                break
        else:
            return _shortened(longer[::-1], space)[::-1] if dice.chance(0.3) else _shortened(longer, space)
    return glyphs


def _shortened(glyphs: list[Glyph], space: _Space) -> list[Glyph]:
    count = bisect(list(accumulate(glyph.advance for glyph in glyphs)), space.room)
    return glyphs[: max(1, min(count, space.most_characters))]


def _set(text: str, style: Style, dice: Dice, assets: Assets) -> list[Glyph]:
    face = assets.typeface_for(text.translate(_UNCIRCLED), dice, style.face)
    style = style if face is style.face else replace(style, face=face)
    return style.glyphs(text, dice)


def _plate_style(dice: Dice, assets: Assets, chinese: bool) -> Style:
    face = dice.choice(assets.chinese if chinese or dice.chance(0.08) else assets.latin)
    wide = dice.randint(3, 34 if chinese else 14)
    tracking = dice.choice([0, 0, 0, 0, 0, -1, -2, 1, 2, 3, wide, wide if chinese else 1])
    cell = dice.randint(17, 23) * dice.chance(0.25 if chinese else 0.07)
    return Style(face, tracking, cell, unsteadiness=dice.random() * dice.chance(0.04))


def _plate_glyphs(dice: Dice, assets: Assets, space: _Space) -> list[Glyph]:
    kind = dice.weighted(_PLATE_KINDS)
    chinese = kind in ("chinese", "characters", "legend")
    usual, varied, pinned = _plate_style(dice, assets, chinese), dice.chance(0.22), dice.chance(0.07)

    def run() -> list[Glyph]:
        if kind in ("meter", "chinese") and dice.chance(0.07):
            return [symbol(dice)] if dice.chance(0.45) else _set(dice.choice("①②"), usual, dice, assets)
        text = phrases.plate_phrase(dice, assets, kind)
        caption, _, value = text.rpartition(" ")
        if pinned and (face := dice.choice(pin_faces())).can_set(value):
            style = Style(face, dice.randint(0, 5))
        elif varied:
            size, strength = min(1, dice.uniform(0.7, 1.3)), min(1, dice.uniform(0.5, 1.4))
            style = replace(_plate_style(dice, assets, chinese), size=size, strength=strength)
        else:
            return _set(text, usual, dice, assets)
        start = [*_set(caption, usual, dice, assets), gap(dice.randint(12, 36))] if caption else []
        return start + _set(value, style, dice, assets)

    return _filled(dice, space, run, dice.log_uniform(11, 40) + 2 * max(usual.tracking, 0), 0.65)


def _marker_glyphs(dice: Dice, assets: Assets, space: _Space) -> list[Glyph]:
    face = dice.choice(assets.chinese if dice.chance(0.3) else assets.wheel_faces)
    cell = dice.randint(15, 25) * dice.chance(0.65)
    style = Style(
        face, dice.choice([0, 0, 1, 2, 4, 7]), cell, unsteadiness=dice.uniform(0, 0.5) * dice.chance(0.15)
    )
    return _filled(dice, space, lambda: _set(phrases.marker(dice), style, dice, assets), 30, 0.95)


def _sign_glyphs(dice: Dice, assets: Assets, space: _Space) -> list[Glyph]:
    tracking = dice.choice([0, 0, 0, -1, -2, -3, 1, 2, 4, dice.randint(4, 22)])
    face = dice.choice(assets.sign_faces or assets.latin)
    style = Style(face, tracking, unsteadiness=dice.uniform(0.3, 1.2) * dice.chance(0.07))
    rest = replace(style, size=dice.uniform(0.72, 0.85)) if dice.chance(0.1) else style

    def run() -> list[Glyph]:
        word = phrases.sign_word(dice, assets)
        if rest is not style and word.isupper() and face.can_set(word):
            return _set(word[0], style, dice, assets) + _set(word[1:], rest, dice, assets)
        return _set(word, style, dice, assets)

    if space.widest > 6 * space.height and dice.chance(0.6):
        return _filled(dice, space, run, dice.uniform(10, 20) + 2 * max(tracking, 0), 1)
    # Most crops of signs are one word, which should not waste the picture.
    for least in (0.45, 0.3, 0, 0):
        word = run()
        if space.holds(word, 1.3) and length_of(word) > least * space.room:
            break
    return word if space.holds(word, 1.3) else _shortened(word, space)


def _display_code(dice: Dice, room: float) -> tuple[Image, str]:
    """A screen's code or index, in the segments of a display."""
    font = segments.dot_matrix(dice) if dice.chance(0.15) else segments.seven_segment(dice)
    quantity, processing = dice.choice([*"11122340C", dice.digits(2)]), dice.choice([*"888", dice.digits(1)])
    obis = f"{quantity}.{processing}.{dice.digits(1)}"
    number = f"{dice.digits(1, 4)}.{dice.digits(1, 3)}"
    text = dice.choice([obis, obis, obis.replace(".", ""), dice.digits(1, 2), dice.digits(2, 8), number])
    text = text[: max(1, int(room / (font.pitch * CAP_HEIGHT)) - 1)].strip(".")
    point_side = max(0.1, font.stroke * dice.uniform(0.9, 1.4))
    row = segments.Row(font, point_side, dice.uniform(0.03, 0.25)).add(text, CAP_HEIGHT)
    strip = np.zeros((STRIP_HEIGHT, round(row.spans[-1][1]) + 2), np.uint8)
    row.draw(strip, 1, BASELINE, dice.randint(8, 50) if dice.chance(0.2) else 0)
    return cv2.blur(strip, (2, 2)), text


def _weighted(strip: Image, dice: Dice) -> Image:
    """Ink spreads or wears thin, but not so far that counters fill or hairlines vanish."""
    cover = cv2.mean(strip)[0] / 255
    if cover < 0.19 and dice.chance(0.2):
        return cv2.dilate(strip, np.ones(dice.choice([(2, 2), (2, 2), (1, 3), (2, 3), (3, 3)]), np.uint8))
    if dice.chance(0.3):
        soft = cv2.blur(strip, (3, 3))
        return cv2.addWeighted(soft, 2.2, soft, 0, dice.uniform(-150 if cover > 0.17 else -40, 0))
    return strip


def _text_box(strip: Image, tight: bool) -> Box:
    """A detector finds the band of the capitals, while a person crops to the ink."""
    left, top, width, height = cv2.boundingRect(cv2.threshold(strip, 40, 255, cv2.THRESH_BINARY)[1])
    if not width:
        return 0, CAP_TOP, strip.shape[1], BASELINE
    if tight and height > CAP_HEIGHT * 0.6:
        return left, top, left + width, top + height
    return left, min(CAP_TOP, top + 3), left + width, max(BASELINE, top + height - 4)


def _surrounded(strip: Image, box: Box, face: Typeface, dice: Dice, crowding: float) -> Image:
    """The line amid other lines, rules, boxes and the edges of neighbouring words."""
    ink: Image = cv2.copyMakeBorder(strip, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_CONSTANT, value=0)
    height, width = ink.shape
    left, top, right, bottom = (round(side) + _MARGIN for side in box)
    for far in (False, True):
        if dice.chance(0.3 * crowding):
            other = face.strip(dice.string(string.ascii_letters + string.digits + "   ", 4, 14))[
                CAP_TOP:BASELINE
            ]
            x, clear = dice.randrange(width * 2 // 3), dice.randint(4, 18)
            place = ink[bottom + clear :, x:] if far else ink[: top - clear, x:][::-1]
            part = (other if far else other[::-1])[: len(place), : place.shape[1]]
            place[: len(part), : part.shape[1]] = part
        if dice.chance(0.13 * crowding):
            y = bottom + dice.randint(3, 10) if far else top - dice.randint(4, 10)
            cv2.line(ink, (0, y), (width, y), 255, dice.randint(1, 3))
        if dice.chance(0.07 * crowding):
            x = right + dice.randint(4, 12) if far else left - dice.randint(4, 12)
            cv2.line(ink, (x, 0), (x, height), 255, dice.randint(1, 3))
        if dice.chance(0.06):  # The edge of the label or sign.
            clear = dice.randint(4, 12)
            ink[np.s_[bottom + clear :] if far else np.s_[: top - clear]] = dice.randint(90, 255)
        if dice.chance(0.04):
            clear = dice.randint(4, 12)
            ink[:, np.s_[right + clear :] if far else np.s_[: left - clear]] = dice.randint(90, 255)
    if dice.chance(0.03 * crowding):  # The bars over a barcode's digits.
        ink[: top - 4] = np.repeat(dice.grid(width) // 128 * 255, dice.randint(2, 4))[:width]
    return ink


def _worn(ink: Image, dice: Dice) -> Image:
    if dice.chance(0.03):  # Laser and pin marking leave dots.
        pitch = dice.randint(3, 4)
        ink[::pitch] //= 2
        ink[:, ::pitch] //= 2
    elif dice.chance(0.13):
        return cv2.multiply(ink, damage.clouds(dice, ink, 14, ink.shape[1] // 8, 100, 255), scale=1 / 255)
    return ink


def _space(dice: Dice, source: str, widest: int, height: int, tight: bool) -> _Space:
    if source == "sign":
        sag = dice.choice([-1, -1, 1]) * dice.uniform(0.15, 0.9) * dice.chance(0.09)
        framing = Framing.draw(dice, -0.02, dice.choice([0.08, 0.15, 0.3, 0.5]), 0.2, sag)
        stretch = dice.log_uniform(0.5, 1.8) if dice.chance(0.4) else dice.log_uniform(0.8, 1.2)
    elif source == "marker":
        least, roll = -0.1 if dice.chance(0.15) else 0, dice.around(1) * dice.chance(0.4)
        framing = Framing.draw(dice, least, dice.choice([0.1, 0.2, 0.35]), 0.15, 0, roll)
        stretch = dice.log_uniform(0.6, 1.8)
    else:
        least, most = (0, 0.2) if tight else dice.choice([(0.18, 0.4), (0.18, 0.4), (0.06, 0.55)])
        framing = Framing.draw(dice, least, most, 0.08, dice.around(0.3) * dice.chance(0.06))
        stretch = dice.log_uniform(0.55, 1.7) if dice.chance(0.3) else dice.log_uniform(0.75, 1.25)
    return _Space(widest, height, framing, stretch)


def _finished(ink: Image, dice: Dice, source: str, scenes: list[Image]) -> tuple[Image, float]:
    """The picture, and the share of the usual damage that it can take."""
    if source == "marker":
        return finishes.sleeved(ink, dice, scenes), 1
    if dice.chance(0.07):
        return finishes.stamped(ink, dice, scenes), 0.6
    if dice.chance(0.33 if source == "sign" else 0.02):
        return finishes.built(ink, dice, scenes), 0.8
    return finishes.printed(ink, dice, scenes, 0.5 if source == "sign" else 0.78), 1


def _photographed(image: Image, dice: Dice, size: float, severity: float, scenes: list[Image]) -> Image:
    """Small print is photographed small and enlarged later, with its noise and JPEG blocks."""
    height, width = image.shape
    shrink = dice.uniform(7 + 6 * (1 - severity), 16) / size
    if shrink >= 1 or not dice.chance(0.4):
        return damage.photograph(image, dice, size, severity, scenes)
    small = resize(image, max(4, round(width * shrink)), max(4, round(height * shrink)))
    return cv2.resize(damage.photograph(small, dice, size * shrink, severity * 0.75, scenes), (width, height))


def line_sample(
    dice: Dice, assets: Assets, widest: int, height: int, severity: float | None = None
) -> tuple[Image, str]:
    """A grey line of the given height and at most `widest` pixels, and its text, which may be empty."""
    if dice.chance(0.015):
        nothing = cv2.cvtColor(backdrop(dice, assets, widest, height), cv2.COLOR_BGR2GRAY)
        return damage.photograph(nothing, dice, height / 2, 1, []), ""
    short = widest <= 6 * height
    source = dice.weighted(
        {"plate": 52, "marker": 12, "sign": 36} if short else {"plate": 79, "marker": 3, "sign": 18}
    )
    tight = source != "plate" or dice.chance(0.25)
    space = _space(dice, source, widest, height, tight)
    if source == "plate" and dice.chance(0.14 if widest <= 4 * height else 0.02):
        strip, text = _display_code(dice, space.room)
    else:
        write = {"plate": _plate_glyphs, "marker": _marker_glyphs, "sign": _sign_glyphs}[source]
        glyphs = write(dice, assets, space)
        strip, text = _weighted(strip_of(glyphs, dice), dice), text_of(glyphs)

    left, top, right, bottom = box = _text_box(strip, tight)
    ink = _worn(
        _surrounded(strip, box, dice.choice(assets.latin), dice, 1 if source == "plate" else 0.5), dice
    )
    framing, unit = space.framing, bottom - top
    length = right - left + unit * (framing.before + framing.after)
    down = height / (unit * framing.height)
    width = min(widest, round(max(length * down * space.stretch, (len(text) + 1) * _LEAST_PITCH * height)))
    ink = framing.cut(ink, (left + _MARGIN, top + _MARGIN, right + _MARGIN, bottom + _MARGIN), width, height)

    image, endurance = _finished(ink, dice, source, assets.backgrounds)
    # Narrow letters and Chinese characters blur into illegibility before their height says so.
    across = min(CAP_HEIGHT * 1.15, 1.7 * (right - left) / max(len(text), 1)) * width / length
    size = max(8, min(CAP_HEIGHT * down, across) * (0.85 if max(text, default="") >= _FIRST_IDEOGRAPH else 1))
    severity = dice.uniform(0.15, 1) if severity is None else severity
    # A line that is plainly upside down should read as nothing, and not as another number.
    if dice.chance(0.15 if source == "marker" else 0.01) and sum(c in _ONE_WAY_UP for c in text) >= 2:
        image, text = cv2.rotate(image, cv2.ROTATE_180), ""
    return _photographed(image, dice, size, severity * endurance, assets.backgrounds), text
