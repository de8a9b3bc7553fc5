"""Blocks of print for faces and rating plates. Each fills a column from `top` and returns its bottom."""

import string
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from calibration.geometry import Image, Quad, resize
from edge_ocr.simulation import canvas, fittings, grammar, phrases
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.canvas import Box, Colour, greyish
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.pin_print import pin_faces
from edge_ocr.simulation.typeface import CAP_HEIGHT, STRIP_HEIGHT, Typeface
from edge_ocr.simulation.typesetting import Style, symbol
from edge_ocr.simulation.vocabulary import CHINESE_TERMS

Block = Callable[["Printer", float, float, float], float]
"""Takes the printer, and the left, right and top of its room."""

TALLEST_BLOCK = 210
_APART = 1.3
"""Lines on one row are at least this many heights apart, so that a smaller gap always means one line."""


@dataclass(frozen=True)
class Printer:
    dice: Dice
    assets: Assets
    image: Image
    ground: Colour
    ink: Colour
    face: Typeface
    chinese: bool
    equipment: bool
    """Whether it prints the ratings of any equipment, and not only a meter's."""
    stretch: float = 1
    tracking: int = 0
    lines: list[tuple[Quad, str]] = field(default_factory=list)

    @property
    def faces(self) -> list[Typeface]:
        return self.assets.chinese if self.chinese else self.assets.latin

    def restyled(self) -> "Printer":
        dice = self.dice
        face = self.face if dice.chance(0.7) else dice.choice(self.faces)
        tracking = dice.choice([0, 0, 0, 0, 1, 3, 7])
        return replace(self, face=face, stretch=dice.log_uniform(0.68, 1.3), tracking=tracking)

    def on(self, ground: Colour) -> "Printer":
        return replace(self, ground=ground, ink=canvas.ink_on(self.dice, ground))

    def for_values(self) -> "Printer":
        """Values are put into a printed form later: paler, and often in dots."""
        dice = self.dice
        face = dice.choice(pin_faces() if dice.chance(0.4) else self.assets.latin)
        ink = canvas.mix(self.ink, self.ground, max(0, dice.uniform(-0.4, 0.65)))
        return replace(self, face=face, ink=ink, tracking=dice.choice([0, 1, 4, 9]))

    def phrase(self) -> str:
        if self.equipment and not self.chinese and self.dice.chance(0.7):
            return phrases.plate_phrase(self.dice, self.assets, "equipment")
        return grammar.phrase(self.dice, self.assets, self.chinese)

    def caption(self) -> str:
        return self.dice.choice(CHINESE_TERMS) if self.chinese else phrases.caption(self.dice, self.assets)

    def name(self) -> str:
        if self.chinese and self.dice.chance(0.7):
            return grammar.chinese_phrase(self.dice)
        return grammar.latin_maker(self.dice, self.assets)

    def write(self, text: str, box: Box, align: float = 0) -> float:
        """As much of `text` as fits, with capitals as high as `box`. Returns where it ends."""
        left, top, right, bottom = box
        face = self.face
        if not face.can_set(text):
            face = self.assets.typeface_for(text, self.dice, self.dice.choice(self.faces))
        room = (right - left) * CAP_HEIGHT / ((bottom - top) * self.stretch)
        for count, character in enumerate(text):
            room -= face.glyphs[character].shape[1] + self.tracking
            if room < 0:
                text = text[:count]
                break
        if not (text := text.strip()):
            return left
        mask = canvas.lettering(face, text, bottom - top, self.stretch, self.tracking)
        return self._place(mask, text, left + (right - left - mask.shape[1]) * align, top)

    def _place(self, mask: Image, text: str, left: float, top: float) -> float:
        quad = canvas.write(self.image, mask, left, top, self.ink)
        if text:
            self.lines.append((quad, text))
        return left + int(mask.shape[1])

    def mark(self, left: float, top: float, height: float, accuracy: bool) -> float:
        """A circled accuracy class, which is text, or a symbol, which is not. Returns where it ends."""
        dice = self.dice
        glyph = Style(self.face).glyphs(dice.choice("①②"), dice)[0] if accuracy else symbol(dice)
        scale = height / CAP_HEIGHT
        mask = resize(glyph.ink, round(glyph.advance * scale), round(STRIP_HEIGHT * scale))
        return self._place(mask, glyph.character, left, top)


def _banded(printer: Printer, box: Box, share: float) -> Printer:
    """Now and then a block has a ground of its own."""
    dice = printer.dice
    if not dice.chance(share):
        return printer
    ground = dice.choice([canvas.face_colour(dice), canvas.vivid(dice), printer.ink, printer.ink])
    canvas.rectangle(printer.image, box, ground)
    return printer.on(ground)


def _pitch(printer: Printer, height: float, loosest: float) -> float:
    return height * (1.3 + 0.15 * printer.chinese + loosest * printer.dice.triangular(0, 1, 0))


def table(printer: Printer, left: float, right: float, top: float) -> float:
    dice = printer.dice
    height, ruled = dice.log_uniform(6, 16), dice.chance(0.35)
    pitch = _pitch(printer, height, 0.8) + ruled * height * 0.25
    rows = dice.randint(1, 5 if printer.equipment else 3)
    columns = dice.randint(1, max(1, min(4, int((right - left) / height / 6))))
    printer = _banded(printer.restyled(), (left, top, right, top + rows * pitch), 0.12)
    width, align = (right - left) / columns, dice.choice([0, 0, 0.5, 0.5, 1])
    numbers, inset = printer.equipment and dice.chance(0.5), height * (0.4 if ruled else _APART / 2)
    for row in range(rows):
        for column in range(columns):
            x, y = left + column * width, top + row * pitch
            if ruled:
                canvas.rectangle(printer.image, (x, y, x + width, y + pitch), printer.ink, 1)
            if dice.chance(0.92):
                text = dice.digits(1, 3) if numbers and column else printer.phrase()
                y += (pitch - height) / 2
                printer.write(text, (x + inset, y, x + width - inset, y + height), align)
    return top + rows * pitch


def paragraph(printer: Printer, left: float, right: float, top: float) -> float:
    """Long lines of small print, close above one another."""
    dice, printer = printer.dice, printer.restyled()
    height, align = dice.log_uniform(5.5, 13), dice.choice([0, 0, 0, 0.5, 1])
    pitch = _pitch(printer, height, 0.45)
    for _ in range(dice.randint(2, 6 if printer.equipment else 3)):
        text = dice.choice([" ", " ", "  "]).join(printer.phrase() for _ in range(dice.randint(1, 3)))
        printer.write(text, (left, top + pitch - height, right, top + pitch), align)
        top += pitch
    return top + height * 0.3


def row(printer: Printer, left: float, right: float, top: float) -> float:
    """Values and marks along one line, sometimes in a narrow band."""
    dice = printer.dice
    height = dice.log_uniform(7, 17)
    rim = height * dice.uniform(0.3, 0.6)
    printer = _banded(printer.restyled(), (left, top, right, top + height + 2 * rim), 0.25)
    x, y, marks = left + dice.uniform(2, 30), top + rim, dice.choice([0, 0.2, 0.2, 0.8])
    while x < right - 3 * height:
        if dice.chance(marks):
            x = printer.mark(x, y, height, dice.chance(0.4)) + height * dice.uniform(0.8, 2)
        else:
            text = grammar.field(dice, printer.chinese)
            x = printer.write(text, (x, y, right - 2, y + height)) + height * dice.uniform(_APART, 4)
    return y + height + rim


def form(printer: Printer, left: float, right: float, top: float) -> float:
    """Captions with values in boxes or on rules, which a detector must not take for displays."""
    dice, printer = printer.dice, printer.restyled()
    height, frame = dice.log_uniform(6, 15), dice.choice(["box", "box", "field", "rule", "none"])
    rim = height * (dice.uniform(0.15, 0.4) if frame in ("rule", "none") else dice.uniform(0.3, 0.55))
    columns = 2 if right - left > 30 * height and dice.chance(0.6) else 1
    width, split, align = (right - left) / columns, dice.uniform(0.3, 0.6), dice.choice([0, 0.5])
    values = (printer.on(canvas.face_colour(dice)) if frame == "field" else printer).for_values()
    for _ in range(dice.randint(1, 4)):
        for column in range(columns):
            x, y = left + column * width, top + rim
            cell = (x + width * split, top, x + width - height, y + height + rim)
            printer.write(printer.caption(), (x, y, cell[0] - height * 0.9, y + height))
            if frame == "field":
                canvas.rectangle(printer.image, cell, values.ground)
            elif frame != "none":
                outline = cell if frame == "box" else (cell[0], cell[3], *cell[2:])
                canvas.rectangle(printer.image, outline, printer.ink, 1)
            if dice.chance(0.9):
                text = dice.choice([phrases.rating, phrases.part_number, grammar.serial])(dice)
                values.write(text, (cell[0] + height * 0.4, y, cell[2] - 2, y + height), align)
        top += height + 2 * rim + 3
    return top


def heading(printer: Printer, left: float, right: float, top: float) -> float:
    dice, printer = printer.dice, printer.restyled()
    height = dice.log_uniform(11, 56)
    rim = height * dice.uniform(0.22, 0.5)
    if printer.chinese and dice.chance(0.3):
        printer = replace(printer, tracking=dice.randint(4, 22))
    printer = _banded(printer, (left, top, right, top + height + 2 * rim), 0.22)
    box = (left + 3, top + rim, right - 3, top + rim + height)
    printer.write(printer.name(), box, dice.choice([0, 0.5, 0.5, dice.random()]))
    return top + height + 2 * rim


def masthead(printer: Printer, left: float, right: float, top: float) -> float:
    """A large logo, with smaller lines stacked right beside it."""
    dice, assets = printer.dice, printer.assets
    height, top = dice.uniform(20, 46), top + 5
    ink = canvas.ink_on(dice, printer.ground)
    logo = replace(printer.restyled(), face=dice.choice(assets.latin), ink=ink, tracking=0)
    name = phrases.sign_word(dice, assets)[: dice.randint(3, 7)]
    start = left + dice.uniform(0, 0.12) * (right - left)
    end = logo.write(name, (start, top, left + (right - left) * 0.55, top + height))
    if dice.chance(0.3):
        canvas.rectangle(
            printer.image, (start, top + height + 3, end, top + height + dice.uniform(4, 7)), ink
        )
    count, small = dice.choice([1, 2, 2, 2, 2, 3]), printer.restyled()
    pitch = height * dice.uniform(1, 1.25) / max(count, 2)
    size, x = pitch * dice.uniform(0.58, 0.74), end + height * dice.uniform(0.08, 0.5)
    y = top + (height - (count - 1) * pitch - size) * (0.5 if count > 1 else dice.random())
    for index in range(count):
        text = printer.name() if dice.chance(0.5) else printer.phrase()
        small.write(text, (x, y + index * pitch, right, y + index * pitch + size))
    return top + height * 1.15 + 6


def serial_label(printer: Printer, left: float, right: float, top: float) -> float:
    """Large digits, often boxed, which a detector must not take for a register."""
    dice, printer = printer.dice, printer.restyled()
    width = min(right - left, dice.uniform(170, 280))
    height, left = dice.uniform(0.05, 0.13) * width, dice.uniform(left, right - width)
    label = (left, top, left + width, top + height * 1.7)
    if dice.chance(0.6):
        printer = printer.on(greyish(dice, 0.8, 1) if dice.chance(0.8) else greyish(dice, 0, 0.25))
        canvas.rectangle(printer.image, label, printer.ground)
        canvas.rectangle(printer.image, label, printer.ink, dice.choice([0, 1, 2]))
    printer = printer.for_values() if dice.chance(0.5) else printer
    text = dice.choice(["", "", "", "No.", "No. ", "NO."]) + grammar.serial(dice)
    printer.write(text, canvas.padded(label, -6, -height * 0.35), 0.5)
    return label[3]


def boxed_letters(printer: Printer, left: float, right: float, top: float) -> float:
    """A logo with a box round each letter, rather like a counter's wheels."""
    dice, printer = printer.dice, printer.restyled()
    side = dice.uniform(14, 30)
    letters = dice.string(string.ascii_uppercase, 3, 6)[: int((right - left) / side)]
    start, scratch = dice.uniform(left, right - side * len(letters)), replace(printer, lines=[], stretch=0.7)
    for index, letter in enumerate(letters):
        cell = (start + index * side, top, start + (index + 1) * side, top + side)
        canvas.rectangle(printer.image, cell, printer.ink, 1)
        scratch.write(letter, canvas.padded(cell, 0, -side * 0.18), 0.5)
    if scratch.lines:
        quad = scratch.lines[0][0].copy()
        quad[1:3] = scratch.lines[-1][0][1:3]
        printer.lines.append((quad, "".join(letter for _, letter in scratch.lines)))
    return top + side


def barcode(printer: Printer, left: float, right: float, top: float) -> float:
    dice, printer = printer.dice, printer.restyled()
    square, size = dice.chance(0.2), dice.uniform(6, 13)
    height = dice.uniform(35, 70) if square else dice.uniform(12, 50)
    width = min(right - left - 8, height if square else dice.uniform(110, 280))
    left = dice.uniform(left + 4, right - width - 4)
    bottom = top + height + 7 + (0 if square else size * 1.35)
    if dice.chance(0.65):
        printer = printer.on(greyish(dice, 0.8, 1))
        canvas.rectangle(printer.image, (left - 4, top, left + width + 4, bottom), printer.ground)
    fittings.bars(printer.image, (left, top + 3, left + width, top + 3 + height), dice, printer.ink, square)
    if not square:
        code = grammar.asset_code(dice) if printer.chinese else grammar.serial(dice)
        y = top + 3 + height + size * dice.uniform(0.15, 0.35)
        printer.write(code, (left, y, left + width, y + size), 0.5)
    return bottom


def lamps(printer: Printer, left: float, right: float, top: float) -> float:
    """Lamps, buttons and ports, some with a word under them."""
    dice, printer = printer.dice, printer.restyled()
    side, size = dice.uniform(10, 36), dice.uniform(6, 11) * dice.chance(0.5)
    step, x = max(side * dice.uniform(1.4, 3), size * 6), left + dice.uniform(0, 0.3) * (right - left)
    for _ in range(min(dice.randint(1, 5), int((right - x) / step))):
        draw = fittings.port if dice.chance(0.25) else fittings.emblem
        draw(printer.image, x + (step - side) / 2, top, side, dice, printer.ink)
        if size:
            y = top + side + 4
            printer.write(
                printer.caption(), (x + size * _APART / 2, y, x + step - size * _APART / 2, y + size), 0.5
            )
        x += step
    return top + side + 4 + size * 1.2


def diagram(printer: Printer, left: float, right: float, top: float) -> float:
    dice = printer.dice
    width, height = min(right - left, dice.uniform(60, 170)), dice.uniform(28, 65)
    left = dice.uniform(left, right - width)
    fittings.wiring_diagram(printer.image, (left, top, left + width, top + height), dice, printer.ink)
    return top + height


def side_by_side(printer: Printer, left: float, right: float, top: float) -> float:
    """Two blocks whose lines differ in size and do not line up."""
    dice = printer.dice
    split, blocks = left + (right - left) * dice.uniform(0.35, 0.65), [paragraph, paragraph, heading, barcode]
    first, second = dice.sample([*blocks, lamps, row, serial_label, diagram, boxed_letters], 2)
    return max(
        first(printer, left, split - 9, top), second(printer, split + 9, right, top + dice.uniform(0, 8))
    )
