"""LCD and LED displays."""

import cv2
import numpy as np

from calibration.geometry import Image, Quad, box_quad
from edge_ocr.simulation import canvas, damage, segments
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.canvas import Box, Colour, greyish, hsv, mix
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.segments import DigitFont, Row
from edge_ocr.simulation.typeface import CAP_HEIGHT, CAP_TOP, STRIP_HEIGHT
from edge_ocr.simulation.vocabulary import DISPLAY_LABELS, DISPLAY_UNITS, SCREEN_CODES
from edge_ocr.simulation.window import DIGIT_HEIGHT, Window

_D = DIGIT_HEIGHT


def _colours(dice: Dice) -> tuple[Colour, Colour]:
    """Ground and segments."""
    style = dice.weighted({"reflective": 42, "backlit": 44, "negative": 4, "led": 10})
    if style == "led":
        hue = dice.choice([0.0, 0.0, 0.08, 0.33, 0.55])
        return hsv(hue, dice.random(), dice.uniform(0.02, 0.25)), hsv(hue, dice.uniform(0.3, 1), 1)
    if style == "negative":
        return hsv(dice.uniform(0.55, 0.7), 0.9, dice.uniform(0.3, 0.9)), greyish(dice, 0.8, 1)
    if style == "reflective":
        hue = dice.uniform(0.08, 0.5) if dice.chance(0.8) else dice.random()
        ground = hsv(hue, dice.uniform(0.02, 0.35), dice.uniform(0.3, 0.85))
    else:
        hue = dice.choice([0.3, 0.35, 0.42, 0.08, 0.15, 0.5, 0.6]) + dice.around(0.04)
        ground = hsv(hue, dice.uniform(0.1, 0.75 if hue > 0.55 else 1), dice.uniform(0.6, 1))
        if dice.chance(0.2):  # Under a flash the segments go grey or pink, hardly darker than the light.
            return ground, hsv(dice.uniform(0.75, 1.2), dice.uniform(0, 0.3), dice.uniform(0.3, 0.6))
    darkest = greyish(dice, 0, 0.15) if dice.chance(0.8) else hsv(dice.uniform(0.3, 0.75), 0.9, 0.35)
    return ground, mix(ground, darkest, dice.uniform(0.3, 1))


def _stamp(mask: Image, ink: Image, x: float, cap_top: float) -> Quad:
    height = ink.shape[0] * CAP_HEIGHT / STRIP_HEIGHT
    canvas.paste(mask, np.full_like(ink, 255), x, cap_top - height * CAP_TOP / CAP_HEIGHT, ink)
    return box_quad(x, cap_top, x + ink.shape[1], cap_top + height)


def _legends(mask: Image, box: Box, dice: Dice, assets: Assets) -> list[Quad]:
    """Spread labels and icons over a band of the glass, and return where the labels are."""
    labels = []
    x, top, right, bottom = box
    height = min(bottom - top, _D * dice.uniform(0.2, 0.45))
    face = dice.choice(assets.latin)
    while (x := x + _D * dice.log_uniform(0.4, 2)) < right - height:
        y = dice.uniform(top, bottom - height)
        if dice.chance(0.25):
            corners = dice.choice([[(0, 0), (1, 0), (0.5, 1)], [(0, 0.2), (1.6, 0.2), (1.6, 1), (0, 1)]])
            icon = (np.array(corners) * height * 0.8 + (x, y)).astype(np.int32)
            cv2.drawContours(mask, [icon], 0, 255, dice.choice([cv2.FILLED, 1, 2]))
            x += 1.5 * height
            continue
        label = dice.choice(DISPLAY_LABELS)
        ink = canvas.lettering(assets.typeface_for(label, dice, face), label, height * 0.85)
        if x + ink.shape[1] < right:
            labels.append(_stamp(mask, ink, x, y))
        x += ink.shape[1]
    return labels


def _main_row(text: str, font: DigitFont, dice: Dice) -> Row:
    point_room = dice.choice([0, 0, 0, 0.04, 0.08, 0.2, font.pitch if len(font.all_on) > 7 else 0.12])
    point_side = min(font.stroke * dice.uniform(0.8, 1.4), font.pitch - font.width + point_room)
    row = Row(font, max(point_side, 0.065), point_room, dice.choice([1, 1.02, dice.uniform(1, 1.1)]))
    whole, point, decimals = text.partition(".")
    row.add(" " * (dice.randint(1, 3) if dice.chance(0.25) and len(text) < 7 else 0), _D)
    if not (dice.chance(0.42) and decimals.isdigit()):
        return row.add(text, _D)
    small = dice.uniform(0.42, 0.85)
    row.add(whole + point, _D)
    if dice.chance(0.28):
        row.lit.pop()  # The smaller size alone marks the decimals.
    return row.add(decimals, _D * small, _D * (1 - small) if dice.chance(0.12) else 0)


def _glass(text: str, dice: Dice, assets: Assets) -> tuple[Image, Box, list[tuple[float, float]], list[Quad]]:
    """The ink of all that the display shows, the main row's box and spans, and the other text's boxes."""
    font = segments.dot_matrix(dice) if dice.chance(0.08) else segments.seven_segment(dice)
    row = _main_row(text, font, dice)

    def small_row(content: str, height: float) -> Row:
        return Row(font, row.point_side * 1.2, 0.1).add(content, height)

    code_height = _D * dice.uniform(0.3, 0.68)
    index = dice.choice(["0", "1", "01", dice.digits(1), dice.digits(2)])
    code = small_row(dice.choice(SCREEN_CODES) if dice.chance(0.5) else index, code_height)
    has_code, has_unit = dice.chance(0.3), dice.chance(0.55)
    unit_height = _D * dice.uniform(0.24, 0.55)
    unit_text = dice.choice(DISPLAY_UNITS)
    unit_face = assets.typeface_for(unit_text, dice)
    unit = canvas.lettering(unit_face, unit_text, unit_height, dice.uniform(0.7, 1.1))
    above = _D * (dice.uniform(0.4, 0.9) if dice.chance(0.35) else dice.uniform(0.08, 0.35))
    below = _D * (dice.uniform(0.4, 0.95) if dice.chance(0.45) else dice.uniform(0.08, 0.35))
    left = _D * dice.log_uniform(0.1, 1.3) + has_code * (code.end + _D * dice.uniform(0.1, 0.4))
    right = left + row.end + font.slant * _D * 0.6
    *_, lift, last_height = row.lit[-1]
    unit_over_decimals = last_height < 0.68 * _D and not lift and dice.chance(0.6)
    if unit_over_decimals:
        unit_height = (_D - last_height) * dice.uniform(0.6, 0.85)
        unit = canvas.lettering(unit_face, unit_text, unit_height, dice.uniform(0.8, 1.2))
    unit_left = left + row.spans[text.index(".")][1] + 4 if unit_over_decimals else right
    width = max(right, unit_left + has_unit * unit.shape[1]) + _D * dice.log_uniform(0.08, 0.8)
    mask = np.zeros((round(above + _D + below), round(width)), np.uint8)

    ghost = dice.randint(8, 55) if dice.chance(0.25) else 0
    row.draw(mask, left, above + _D, ghost)
    captions = []
    if has_code:
        # Close before the digits and on their baseline, a code would pass for one of them.
        stands_apart = left - code.end > 0.45 * _D
        low = stands_apart and dice.chance(0.4)
        lowest = above + _D if low else dice.uniform(2, above + 2) + code_height
        indent = _D * dice.uniform(0.05, 0.2)
        code.draw(mask, indent, lowest, ghost)
        captions.append(code.box(indent, lowest))
    if has_unit:
        drop = (_D - unit_height) * dice.choice([0, 1, 1, dice.random()])
        captions.append(_stamp(mask, unit, unit_left, above + drop * (not unit_over_decimals)))
    for top, bottom in ((2.0, above - 3), (above + _D + 3, above + _D + below - 2)):
        if bottom - top < 0.25 * _D:
            continue
        legends_start, legends_end = has_code * (top < above) * code.end, width
        if dice.chance(0.5 if top > above else 0.2):
            second = small_row(
                f"{dice.digits(1, 4)}{dice.choice(['.', '', ''])}{dice.digits(1, 3)}",
                min(bottom - top, _D * dice.uniform(0.35, 0.68)),
            )
            legends_end = dice.uniform(legends_start, max(legends_start, width - second.end))
            second.draw(mask, legends_end, bottom, ghost)
            captions.append(second.box(legends_end, bottom))
            captions += _legends(mask, (legends_end + second.end, top, width, bottom), dice, assets)
        captions += _legends(mask, (legends_start, top, legends_end, bottom), dice, assets)
    spans = [(left + start, left + end) for start, end in row.spans]
    return mask, (spans[0][0], above, spans[-1][1], above + _D), spans, captions


def render_lcd(text: str, dice: Dice, assets: Assets, face: Colour, lit: bool = True) -> Window:
    """A display whose main row shows `text`. Equal dice give one display, whatever the digits."""
    ground, ink = _colours(dice)
    mask, row, spans, captions = _glass(text, dice, assets)
    height, width = mask.shape
    glass = canvas.solid(width, height, ground)
    mask = cv2.GaussianBlur(mask, (3, 3), dice.uniform(0.5, 1))
    if dice.chance(0.2):  # Seen from the side, the strokes of one direction thicken.
        mask = cv2.dilate(mask, np.ones(dice.choice([(1, 2), (2, 1)]), np.uint8))
    if not lit:
        mask = mask // 16 if dice.chance(0.3) else np.zeros_like(mask)
    if dice.chance(0.3):  # Segments fade with the viewing angle.
        mask = cv2.multiply(
            mask, damage.clouds(dice, mask, dice.randint(2, 5), dice.randint(3, 16), 90, 255), scale=1 / 255
        )
    if canvas.brightness(ink) > canvas.brightness(ground):
        canvas.paint(glass, cv2.blur(mask, (9, 9)) // dice.randint(1, 4), 0, 0, ink)
    elif dice.chance(0.3):  # Segments throw a shadow on the reflector behind them.
        canvas.paint(glass, cv2.blur(mask, (3, 3)) // dice.randint(3, 6), dice.around(3), dice.around(3), ink)
    canvas.paint(glass, mask, 0, 0, ink)
    if dice.chance(0.5):
        glass = damage.shade(glass, dice, dice.uniform(0.1, 0.5))
    if dice.chance(0.18):  # A backlight burns out, most of all beside its LEDs.
        excess = damage.clouds(dice, glass, 2, 3, 0, dice.uniform(80, 255))
        glass = cv2.add(glass, cv2.multiply(cv2.add(glass, excess // 4), excess, scale=1 / 160))
    if dice.chance(0.3):  # The bezel shades the top of the glass.
        depth = dice.randint(2, 12)
        glass[:depth] = cv2.convertScaleAbs(glass[:depth], alpha=dice.uniform(0.4, 0.8))

    margin = round(0.3 * height + 0.25 * _D)
    image = canvas.solid(width + 2 * margin, height + 2 * margin, face)
    opening = (margin, margin, margin + width, margin + height)
    for rim in sorted((dice.uniform(1, 9) for _ in range(dice.randint(0, 2))), reverse=True):
        shade = mix(face, greyish(dice, 0, 1 if dice.chance(0.5) else 0.2), dice.uniform(0.3, 1))
        canvas.rounded(image, canvas.padded(opening, rim * dice.uniform(1, 2), rim), rim, shade)
    canvas.paste(image, glass, margin, margin)
    return Window(
        "lcd",
        image,
        opening,
        (row[0] + margin, row[1] + margin, row[2] + margin, row[3] + margin),
        text if lit else "",
        [(start + margin, end + margin) for start, end in spans] if lit else [],
        [quad + margin for quad in captions] if lit else [],
    )
