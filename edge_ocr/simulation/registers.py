"""Labelled pictures of register windows, cut the ways that detectors and installers cut them."""

import re

import cv2

from calibration.geometry import Image, Quad, box_quad, warp
from edge_ocr.inference.charsets import ILLEGIBLE, WHEEL_MARK
from edge_ocr.simulation import canvas, damage, fittings, grammar, segments
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.canvas import Colour
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.lcd import render_lcd
from edge_ocr.simulation.surfaces import backdrop
from edge_ocr.simulation.wheels import render_wheels
from edge_ocr.simulation.window import DIGIT_HEIGHT, Window, random_value


def _lcd_text(dice: Dice) -> str:
    screen = dice.weighted({"value": 93, "negative": 1.5, "time": 1.5, "date": 1, "test": 1, "message": 2})
    if screen in ("time", "date"):
        return (":" if screen == "time" else ".").join(f"{dice.randrange(top):02}" for top in (24, 60, 60))
    if screen == "test":
        return ".".join("8" * dice.randint(6, 8))
    if screen == "message":
        return dice.string(segments.LETTERS, 2, 4) + dice.choice(["", "-", " "]) + dice.digits(0, 3)
    length = dice.weighted({1: 0.5, 2: 1, 3: 5, 4: 11, 5: 17, 6: 26, 7: 18, 8: 20, 9: 2.5})
    value = random_value(dice, length, dice.weighted({0: 30, 1: 30, 2: 32, 3: 6, 4: 2}))
    return "-" * (screen == "negative") + value.text


def random_window(dice: Dice, assets: Assets, face: Colour) -> Window:
    if dice.chance(0.6):
        window = render_lcd(_lcd_text(dice), dice, assets, face, lit=not dice.chance(0.025))
    else:
        length = dice.weighted({4: 3, 5: 20, 6: 45, 7: 24, 8: 8})
        value = random_value(dice, length, dice.weighted({0: 20, 1: 66, 2: 9, 3: 5}))
        window = render_wheels(value, dice, assets, face)
    if dice.chance(0.45 if window.kind == "wheel" else 0.15):
        _mark_beside(window, face, dice, assets)
    return window


def _print_around(window: Window, face: Colour, dice: Dice, assets: Assets) -> None:
    """Plate text that a loose cut takes in."""
    left, top, right, bottom = window.opening
    ink = canvas.ink_on(dice, face)
    has_place_values = window.kind == "wheel" and len(window.captions) > 1
    for side in ("above", "below", "right"):
        if not dice.chance(0.4) or (has_place_values and side != "right"):
            continue
        text = (
            "kWh"
            if side == "right"
            else f"{grammar.phrase(dice, assets)}  {grammar.phrase(dice, assets)}"[:30]
        )
        height, gap = DIGIT_HEIGHT * dice.uniform(0.3, 0.7), dice.uniform(4, 14)
        mask = canvas.lettering(assets.typeface_for(text, dice), text, height)
        x = dice.uniform(left - 30, max(left, right - mask.shape[1]))
        x, y = {
            "above": (x, top - gap - height),
            "below": (x, bottom + gap),
            "right": (right + gap, (top + bottom - height) / 2),
        }[side]
        canvas.write(window.image, mask, x, y, ink)


def _mark_beside(window: Window, face: Colour, dice: Dice, assets: Assets) -> None:
    """A circled accuracy class or a symbol, which stands in line with the digits and is none."""
    left, top, right, bottom = window.opening
    side, gap, ink = DIGIT_HEIGHT * dice.uniform(0.5, 0.95), dice.uniform(2, 12), canvas.ink_on(dice, face)
    x = max(1, left - gap - side) if dice.chance(0.8) else right + gap
    y = (top + bottom - side) / 2 + dice.around(6)
    if dice.chance(0.3):
        fittings.emblem(window.image, x, y, side, dice, ink)
        return
    centre = round(x + side / 2), round(y + side / 2)
    axes = round(side / 2 * dice.uniform(0.75, 1)), round(side / 2 * dice.uniform(1, 1.2))
    cv2.ellipse(window.image, centre, axes, 0, 0, 360, ink, dice.randint(1, 2), cv2.LINE_AA)
    mask = canvas.lettering(dice.choice(assets.latin), dice.choice("1222AB"), side * dice.uniform(0.5, 0.68))
    canvas.paint(window.image, mask, centre[0] - mask.shape[1] / 2, centre[1] - len(mask) / 2, ink)
    window.captions.append(box_quad(x, centre[1] - side * 0.36, x + side, centre[1] + side * 0.36))


def _cut(window: Window, dice: Dice) -> Quad:
    tight = dice.chance(0.42)
    left, top, right, bottom = window.row if tight else window.opening
    height = bottom - top
    least = -0.08 if window.kind == "wheel" else -0.03
    most = dice.choice([0.08, 0.14, 0.2, 0.32])
    above, below = (height * dice.uniform(least, most) for _ in range(2))
    before, after = (height * dice.uniform(0, most * (2.8 if tight else 1.8)) for _ in range(2))
    if not tight and dice.chance(0.4):  # Reading looks this far past a window's ends for missed digits.
        before, after = (
            margin + height * dice.uniform(0, 1.1) * dice.chance(0.6) for margin in (before, after)
        )
    quad = box_quad(left - before, top - above, right + after, bottom + below)
    # An upright box around a tilted row must be taller to hold both its ends.
    rise = height * dice.around(dice.weighted({0.08: 68, 0.4: 24, 0.75: 8}))
    quad[:, 1] += [-max(rise, 0), min(rise, 0), max(rise, 0), -min(rise, 0)]
    lean = height * dice.around(0.2 if dice.chance(0.3) else 0.05)
    quad[:, 0] += [-max(lean, 0), -min(lean, 0), max(lean, 0), min(lean, 0)]
    return damage.tilted(quad, dice, 0, height * 0.04)


def _cover(window: Window, dice: Dice) -> tuple[Image, str]:
    """Hide a run of characters, and mark it in the label."""
    digits = [index for index, character in enumerate(window.text) if character not in ".:"]
    first = dice.randrange(len(digits))
    last = min(len(digits) - 1, first + dice.choice([0, 0, 1, 2, 9]))
    first, last = (0, len(digits) - 1) if dice.chance(0.15) else (first, last)
    start, end = digits[first], digits[last]
    left = window.spans[start][0] - (dice.uniform(0, 50) if first == 0 else 0)
    right = window.spans[end][1] + (dice.uniform(0, 50) if last == len(digits) - 1 else 0)
    cover = box_quad(left, window.row[1] - dice.uniform(2, 40), right, window.row[3] + dice.uniform(2, 40))
    label = window.text[:start].rstrip(".:") + ILLEGIBLE + window.text[end + 1 :].lstrip(".:")
    return damage.occlude(window.image, damage.tilted(cover, dice, 0, 3), dice), label


def register_sample(
    dice: Dice, assets: Assets, width: int, height: int, severity: float | None = None
) -> tuple[Image, str]:
    """A window stretched to the given size, and its main row. The label of a blank one is empty."""
    if dice.chance(0.015):
        return damage.photograph(backdrop(dice, assets, width, height), dice, height / 2, 1, []), ""
    face = canvas.face_colour(dice)
    window = random_window(dice, assets, face)
    _print_around(window, face, dice, assets)
    image, label = window.image, window.text.replace(" ", "")
    if re.search("[A-Za-z]", label):
        label = ILLEGIBLE
    elif label and dice.chance(0.045):
        image, label = _cover(window, dice)
    cut = _cut(window, dice)
    image = warp(cv2.blur(image, (2, 1)), cut, width, height)
    if dice.chance(0.3 if window.kind == "wheel" else 0.1):
        image = damage.bend(image, height * dice.around(0.3))
    # Upside down, 3, 4 and 7 are no digits, while the others pass for another number.
    if dice.chance(0.015) and sum(label.count(digit) for digit in "347") > 1:
        image, label = cv2.flip(image, -1), ILLEGIBLE
    size = min(
        DIGIT_HEIGHT * height / (cut[3, 1] - cut[0, 1]), 1.7 * DIGIT_HEIGHT * width / (cut[1, 0] - cut[0, 0])
    )
    severity = dice.uniform(0.2, 1) if severity is None else severity
    if dice.chance(severity * (0.4 if window.kind == "wheel" else 0.15)):
        image = damage.glints(image, dice, float(size))
    while dice.chance(0.15 * severity):
        image = damage.wire(image, dice, float(size))
    image = damage.photograph(image, dice, float(size), severity, assets.backgrounds)
    if dice.chance(0.04) and window.kind == "lcd":
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if dice.chance(0.2):  # Looks past the edge of a picture see its last pixels drawn out.
        beyond = width * dice.uniform(0, 0.12), height * dice.uniform(0, 0.08)
        image = warp(image, box_quad(*canvas.padded((0, 0, width, height), *beyond)), width, height)
    return image, label + WHEEL_MARK * (window.kind == "wheel" and label != ILLEGIBLE)
