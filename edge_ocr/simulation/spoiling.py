"""Graded damage and tilt for text lines, for training and for comparing recognizers. Level 3 is heavy."""

import cv2

from calibration.geometry import Image, box_quad
from edge_ocr.simulation import damage
from edge_ocr.simulation.dice import Dice

# Each is a level's worth, in heights of the line.
_DEFOCUS_SIGMA, _SHAKE_LENGTH, _COVER_THICKNESS = 0.024, 0.085, 0.06
_RISE, _LEAN, _SAG = 0.25, 0.12, 0.12


def spoiled(line: Image, dice: Dice, level: float) -> Image:
    """Blur, and a strip such as a cable or a tie across every few characters."""
    height, width = line.shape[:2]
    # At full contrast, a black or white strip hides only what it covers.
    line = cv2.normalize(line, line.copy(), 0, 255, cv2.NORM_MINMAX)
    half = _COVER_THICKNESS * level * height / 2
    count = max(1, round(width / height / 3))
    for index in range(count):
        x, y = (index + dice.random()) * width / count, dice.uniform(0.25, 0.75) * height
        strip = box_quad(x - 0.7 * height, y - half, x + 0.7 * height, y + half)
        line = damage.occlude(line, damage.tilted(strip, dice, dice.around(60), 0), dice)
    if dice.chance(0.3):
        return damage.shake(line, dice, 1 + _SHAKE_LENGTH * level * height)
    return damage.defocus(line, 0.1 + _DEFOCUS_SIGMA * level * height)


def tilted_line(line: Image, dice: Dice, level: float) -> Image:
    """The upright box around the line when it rises, leans and bends. It is taller than the line."""
    height, width = line.shape[:2]
    rise = min(height, width / 2) * _RISE * level * dice.choice([-1, 1])
    lean, sag = (height * dice.around(reach * level) for reach in (_LEAN, _SAG))
    margin = abs(sag) / 2
    place = box_quad(0, margin, width, margin + height)
    place[[1, 2] if rise > 0 else [0, 3], 1] += abs(rise)
    place[[0, 1] if lean > 0 else [2, 3], 0] += abs(lean)
    size = round(width + abs(lean)), round(height + abs(rise) + 2 * margin)
    homography = cv2.getPerspectiveTransform(box_quad(0, 0, width, height), place)
    return damage.bend(cv2.warpPerspective(line, homography, size, borderMode=cv2.BORDER_REPLICATE), sag)
