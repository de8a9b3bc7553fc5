"""Wheel counters, drawn or put together from photos of real wheels."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from calibration.geometry import Image, Quad
from edge_ocr.simulation import canvas
from edge_ocr.simulation.assets import Assets, WheelPhotos
from edge_ocr.simulation.canvas import Box, Colour, greyish, red
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.typeface import Typeface
from edge_ocr.simulation.window import DIGIT_HEIGHT, Shown, Window

_D = DIGIT_HEIGHT


def wheel_positions(shown: Shown, lead: float = 0) -> list[float]:
    """Where each wheel stands. A wheel turns only while its right neighbour passes from 9 to 0.

    Worn gears start that turn early, by `lead` digits, or late if it is negative.
    """
    *others, last = map(int, shown.digits)
    positions = [last + shown.roll]
    roll = {9: max(0, shown.roll + lead), 0: min(0, shown.roll + lead)}.get(last, 0)
    for digit in reversed(others):
        positions.append(digit + roll)
        roll = roll if digit == last else 0
    return positions[::-1]


@dataclass(frozen=True)
class _Drums:
    face: Typeface
    width: int
    height: int
    digit_width: float
    spacing: float
    """From one digit to the next around the drum; negative where the next comes from above."""
    boldness: int
    shading: Image

    def draw(self, position: float, ground: Colour, ink: Colour, ticks: bool) -> Image:
        mask: Image = np.zeros((self.height, self.width), np.uint8)
        zero_width = self.face.figure("0").shape[1]
        centre = self.width * (0.42 if ticks else 0.5)
        for digit in range(round(position) - 1, round(position) + 2):
            figure = self.face.figure(str(digit % 10))
            width = max(2, round(self.digit_width * min(1.1, figure.shape[1] / zero_width)))
            top = (self.height - _D) / 2 + (digit - position) * self.spacing
            canvas.paste(mask, cv2.resize(figure, (width, _D)), centre - width / 2, top)
        if self.boldness:
            change = cv2.dilate if self.boldness > 0 else cv2.erode
            mask = change(mask, np.ones((2, 2), np.uint8))
        if ticks:
            step = abs(self.spacing) / 10
            for y in np.arange(-position * self.spacing % step, self.height, step).tolist():
                cv2.line(mask, (round(self.width * 0.82), round(y)), (self.width, round(y)), 255, 2)
        drum = canvas.solid(self.width, self.height, ground)
        canvas.paint(drum, mask, 0, 0, ink)
        return cv2.multiply(drum, self.shading, scale=1 / 255)


def _random_drums(dice: Dice, assets: Assets) -> _Drums:
    digit_width = _D * dice.uniform(0.38, 0.75)
    width, height = round(digit_width * dice.uniform(1.2, 2)), round(_D * dice.uniform(1.15, 1.9))
    spacing = max(_D * dice.uniform(1.08, 1.5), height * 0.66) * (1 if dice.chance(0.8) else -1)
    curve = np.linspace(-1, 1, height)[:, None, None] + dice.around(0.4)
    light = (255 * (1 - dice.uniform(0, 0.6) * curve**2)).clip(30, 255).astype(np.uint8)
    shading = np.broadcast_to(light, (height, width, 3)).copy()
    boldness = dice.weighted({0: 6, 1: 3, -1: 1})
    return _Drums(dice.choice(assets.wheel_faces), width, height, digit_width, spacing, boldness, shading)


def _drawn_wheels(shown: Shown, marking: str, dice: Dice, assets: Assets) -> list[Image]:
    drums = _random_drums(dice, assets)
    dark, light, accent = greyish(dice, 0.02, 0.25), greyish(dice, 0.6, 1), red(dice)
    if dice.chance(0.25):  # Red fades in the sun, and goes dark at the edge of a lamp's light.
        accent = canvas.mix(accent, dice.choice([dark, light]), dice.uniform(0.2, 0.55))
    ground, ink = (dark, light) if dice.chance(0.7) else (light, dark)
    decimal_colours = {
        "red drum": (accent, light if dice.chance(0.85) else dark),
        "red digits": (light if dice.chance(0.75) else ground, accent),
        "inverse": (ink, ground),
    }.get(marking, (ground, ink))
    # A camera above or below the counter sees all the wheels shifted alike.
    parallax = dice.around(0.3 if dice.chance(0.45) else 0.08)
    play, ticked = dice.choice([0.02, 0.06, 0.12]), dice.chance(0.5)
    last_drum = drums
    if dice.chance(0.3):  # The last wheel is often another part, with figures of its own.
        last_drum = replace(
            drums,
            face=dice.choice(assets.wheel_faces),
            digit_width=drums.digit_width * dice.uniform(0.75, 1.1),
            boldness=dice.choice([0, 1]),
        )
    wheels = []
    for index, position in enumerate(wheel_positions(shown, dice.around(0.25))):
        places_after = len(shown.digits) - 1 - index
        colours = decimal_colours if places_after < shown.decimals else (ground, ink)
        error = parallax + dice.around(play) * bool(places_after)
        own = last_drum if not places_after else drums
        wheels.append(own.draw(position + error, *colours, ticked and not places_after))
    return wheels


def _photographed_wheels(shown: Shown, photos: WheelPhotos, dice: Dice) -> list[Image]:
    width, height = round(_D * dice.uniform(0.75, 1.2)), round(_D * 1.5)
    wheels = []
    for digit, position in zip(shown.digits, wheel_positions(shown), strict=True):
        # The photos' positions are good to about 0.2, so stay clear of halfway.
        wanted = 10 * int(digit) + max(-3, min(3, 10 * (position - int(digit)) + dice.around(1.5)))
        near = [
            tenths for tenths in range(10 * int(digit) - 3, 10 * int(digit) + 4) if tenths % 100 in photos
        ]
        nearest = min(near, key=lambda tenths: abs(tenths - wanted))
        wheels.append(cv2.resize(dice.choice(photos[nearest % 100]), (width, height)))
    return wheels


def _redness(wheel: Image) -> float:
    blue, green, red = cv2.split(wheel)
    return float(np.mean(cv2.subtract(red, cv2.max(blue, green)) > 45))


def _gear_teeth(image: Image, x: float, top: float, bottom: float, dice: Dice, colour: Colour) -> None:
    step = dice.uniform(5, 16)
    for y in np.arange(top + dice.uniform(0, step), bottom - 3, step).tolist():
        canvas.rectangle(image, (x - 1, y, x + 1, y + step * 0.35), colour)


def _pointers(image: Image, cells: list[Box], colour: Colour, dice: Dice) -> None:
    """Small arrowheads that reach into the window under each wheel."""
    side, overlap = _D * dice.uniform(0.1, 0.22), dice.uniform(0.2, 1)
    for left, _, right, bottom in cells:
        tip = np.array([(left + right) / 2, bottom - side * overlap])
        cv2.fillConvexPoly(image, (tip + np.array([(0, 0), (1, 1), (-1, 1)]) * side).astype(np.int32), colour)


def _captions(
    image: Image, opening: Box, cells: list[Box], ground: Colour, dice: Dice, assets: Assets
) -> list[Quad]:
    """The place values under or over the wheels."""
    face, ink = dice.choice(assets.latin), canvas.ink_on(dice, ground)
    height, gap = _D * dice.uniform(0.22, 0.42), _D * dice.uniform(0.1, 0.3)
    top = opening[3] + gap if dice.chance(0.7) else opening[1] - gap - height
    quads = []
    for power, cell in enumerate(reversed(cells), -1):
        caption = dice.choice(["0.1", "1/10"]) if power < 0 else str(10**power)
        mask = canvas.lettering(
            face, caption, height, min(1, 1.3 * (cell[2] - cell[0]) / height / len(caption))
        )
        quads.append(canvas.write(image, mask, (cell[0] + cell[2] - mask.shape[1]) / 2, top, ink))
    return quads


def render_wheels(shown: Shown, dice: Dice, assets: Assets, face: Colour) -> Window:
    """A counter standing at `shown`. Equal dice give one counter, whatever the digits."""
    marking = dice.weighted({"red drum": 30, "red digits": 25, "inverse": 5, "frame": 28, "comma": 8})
    if assets.wheel_photos and dice.chance(0.25):
        wheels = _photographed_wheels(shown, dice.choice(assets.wheel_photos), dice)
        marking = dice.choice(["frame", "frame", "comma"])
        # A stray red wheel among the whole numbers would contradict the label.
        for index, wheel in enumerate(wheels[: len(wheels) - shown.decimals]):
            if _redness(wheel) > 0.04:
                wheels[index] = cv2.cvtColor(wheel[..., 2], cv2.COLOR_GRAY2BGR)
    else:
        wheels = _drawn_wheels(shown, marking, dice, assets)
    height, width = wheels[0].shape[:2]
    whole = len(wheels) - shown.decimals
    apertures = dice.chance(0.35)
    gap = width * (dice.uniform(0.15, 0.9) if apertures else dice.uniform(0.03, 0.55))
    decimal_gap = _D * dice.uniform(0.2, 0.4) if marking == "comma" or dice.chance(0.3) else 0
    margin = round(_D * 1.05)
    lefts = [margin + i * (width + gap) + decimal_gap * (i >= whole) for i in range(len(wheels))]
    cells: list[Box] = [(left, margin, left + width, margin + height) for left in lefts]
    row = (cells[0][0], margin, cells[-1][2], margin + height)
    opening = canvas.padded(row, _D * dice.uniform(0.05, 0.3), _D * 0.05)

    image = canvas.solid(row[2] + margin, height + 2 * margin, face)
    ground = face
    if dice.chance(0.35):
        ground = greyish(dice, 0.02, 0.25)
        panel = canvas.padded(opening, _D * dice.uniform(0, 0.7), _D * dice.uniform(0.03, 0.4))
        canvas.rounded(image, panel, dice.uniform(0, 8), ground)
    if not apertures:
        if dice.chance(0.4):
            canvas.rectangle(image, canvas.padded(opening, 2, 2), greyish(dice, 0, 1), dice.randint(1, 4))
        canvas.rectangle(image, opening, greyish(dice, 0, 0.3 if dice.chance(0.8) else 0.9))
    if shown.decimals:
        decimals = (cells[whole][0], row[1], row[2], row[3])
        if marking == "frame" or (marking != "comma" and dice.chance(0.5)):
            colour = (
                red(dice) if marking in ("frame", "red drum") or dice.chance(0.3) else greyish(dice, 0.7, 1)
            )
            rim = _D * dice.uniform(0.1, 0.4)
            frame = canvas.padded(decimals, rim, rim * dice.uniform(0.1, 1.1))
            frame = (max(frame[0], cells[whole - 1][2]), frame[1], frame[2] + rim * dice.random(), frame[3])
            canvas.rounded(image, frame, dice.choice([0, 3, _D]), colour)
            if dice.chance(0.3):  # The index line, at which the last wheel's scale is read.
                level = margin + height / 2
                line = (row[2], level - 1, frame[2] + rim, level + 1)
                canvas.rectangle(image, line, canvas.ink_on(dice, colour))
            opening = (opening[0], opening[1], max(opening[2], frame[2]), opening[3])
        if marking == "comma" or dice.chance(0.25):
            x, y = (
                round((cells[whole - 1][2] + cells[whole][0]) / 2),
                round(row[3] - _D * dice.uniform(-0.1, 0.3)),
            )
            tail = x - 3, y + dice.choice([1, 9, 12])
            cv2.line(image, (x, y), tail, canvas.ink_on(dice, ground), dice.randint(4, 6), cv2.LINE_AA)

    aperture = np.zeros((height, width), np.uint8)
    canvas.rounded(
        aperture, (0, 0, width - 1, height - 1), apertures * dice.uniform(0, width / 2), (255, 255, 255)
    )
    outline = greyish(dice, 0, 0.9) if apertures and dice.chance(0.6) else None
    teeth = greyish(dice, 0.2, 0.9) if dice.chance(0.4) else None
    for wheel, cell in zip(wheels, cells, strict=True):
        if outline:
            canvas.paint(image, aperture, cell[0] - 2, cell[1] + math.copysign(2, outline[0] - 128), outline)
        canvas.paste(image, wheel, cell[0], cell[1], aperture if apertures else None)
        if teeth:
            _gear_teeth(image, cell[2] + (-2 if apertures else gap / 3), cell[1], cell[3], dice, teeth)
    if dice.chance(0.15):
        _pointers(image, cells, face, dice)
    captions = _captions(image, opening, cells, face, dice, assets) if dice.chance(0.45) else []

    spans = [(cell[0], cell[2]) for cell in cells]
    if shown.decimals:
        spans.insert(whole, (cells[whole - 1][2], cells[whole][0]))
    return Window("wheel", image, opening, row, shown.text, spans, captions)
