"""Painting on BGR pictures."""

import colorsys
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.geometry import Image, Quad, box_quad, resize
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.typeface import CAP_HEIGHT, CAP_TOP, STRIP_HEIGHT, Typeface

Colour: TypeAlias = tuple[int, int, int]
Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right, bottom."""


def hsv(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return int(blue * 255), int(green * 255), int(red * 255)


def greyish(dice: Dice, darkest: float, lightest: float) -> Colour:
    return hsv(dice.random(), dice.random() ** 2 * 0.2, dice.uniform(darkest, lightest))


def vivid(dice: Dice) -> Colour:
    return hsv(dice.random(), dice.uniform(0.4, 1), dice.uniform(0.3, 1))


def red(dice: Dice) -> Colour:
    return hsv(dice.uniform(-0.04, 0.05), dice.uniform(0.55, 0.95), dice.uniform(0.45, 0.95))


def mix(first: Colour, second: Colour, share_of_second: float) -> Colour:
    blue, green, red = (int(a + (b - a) * share_of_second) for a, b in zip(first, second, strict=True))
    return blue, green, red


def brightness(colour: Colour) -> float:
    return (0.114 * colour[0] + 0.587 * colour[1] + 0.299 * colour[2]) / 255


def face_colour(dice: Dice) -> Colour:
    if dice.chance(0.7):
        return greyish(dice, 0.55, 1)
    return greyish(dice, 0.04, 0.4) if dice.chance(0.45) else vivid(dice)


def ink_on(dice: Dice, ground: Colour) -> Colour:
    """A print colour that is legible on `ground`."""
    if brightness(ground) < 0.4:
        return greyish(dice, 0.75, 1)
    if dice.chance(0.2):
        return hsv(dice.choice([0.0, 0.62, dice.random()]), 0.85, dice.uniform(0.3, 0.6))
    return greyish(dice, 0, 0.25)


def solid(width: float, height: float, colour: Colour) -> Image:
    picture = np.empty((max(1, round(height)), max(1, round(width)), 3), np.uint8)
    cv2.rectangle(picture, (0, 0), picture.shape[1::-1], colour, cv2.FILLED)
    return picture


def rectangle(canvas: Image, box: Box, colour: Colour, thickness: int = cv2.FILLED) -> None:
    left, top, right, bottom = map(round, box)
    cv2.rectangle(canvas, (left, top), (right, bottom), colour, thickness)


def rounded(canvas: Image, box: Box, radius: float, colour: Colour) -> None:
    left, top, right, bottom = map(round, box)
    r = max(0, min(round(radius), (right - left) // 2, (bottom - top) // 2))
    cv2.rectangle(canvas, (left + r, top), (right - r, bottom), colour, cv2.FILLED)
    cv2.rectangle(canvas, (left, top + r), (right, bottom - r), colour, cv2.FILLED)
    for x in (left + r, right - r):
        for y in (top + r, bottom - r):
            cv2.circle(canvas, (x, y), r, colour, cv2.FILLED)


def curve(start: NDArray[Any], pull: NDArray[Any], end: NDArray[Any], points: int) -> NDArray[Any]:
    """A quadratic Bezier curve."""
    along = np.linspace(0, 1, points)[:, None]
    return np.asarray((1 - along) ** 2 * start + 2 * along * (1 - along) * pull + along**2 * end)


def padded(box: Box, x: float, y: float) -> Box:
    return box[0] - x, box[1] - y, box[2] + x, box[3] + y


def blend(under: Image, over: Image, mask: Image) -> Image:
    if under.ndim > mask.ndim:
        mask = cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)
    kept = cv2.multiply(under, cv2.bitwise_not(mask), scale=1 / 255)
    return cv2.add(kept, cv2.multiply(over, mask, scale=1 / 255))


def paste(canvas: Image, picture: Image, x: float, y: float, mask: Image | None = None) -> None:
    """Put `picture` with its top left at (x, y). What falls outside is dropped."""
    left, top = round(x), round(y)
    target = canvas[
        max(top, 0) : max(top + picture.shape[0], 0), max(left, 0) : max(left + picture.shape[1], 0)
    ]
    if not target.size:
        return
    row, column = max(-top, 0), max(-left, 0)
    part = np.s_[row : row + target.shape[0], column : column + target.shape[1]]
    target[:] = picture[part] if mask is None else blend(target, picture[part], mask[part])


def paint(canvas: Image, mask: Image, x: float, y: float, colour: Colour) -> None:
    paste(canvas, solid(mask.shape[1], mask.shape[0], colour), x, y, mask)


def lettering(face: Typeface, text: str, cap_height: float, stretch: float = 1, tracking: int = 0) -> Image:
    """The ink of a line of text whose capitals are `cap_height` high."""
    strip, scale = face.strip(text, tracking), cap_height / CAP_HEIGHT
    width = max(1, round(strip.shape[1] * scale * stretch))
    return resize(strip, width, max(2, round(STRIP_HEIGHT * scale)))


def write(canvas: Image, ink: Image, x: float, cap_top: float, colour: Colour) -> Quad:
    """Paint the result of `lettering`, and return the box of its capitals."""
    scale = ink.shape[0] / STRIP_HEIGHT
    left, top = round(x), round(cap_top - CAP_TOP * scale)
    paint(canvas, ink, left, top, colour)
    return box_quad(left, top + CAP_TOP * scale, left + ink.shape[1], top + (CAP_TOP + CAP_HEIGHT) * scale)
