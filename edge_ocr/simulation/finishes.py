"""From the ink of a line to a grey picture: printed, stamped into metal, or built as a sign."""

import cv2
import numpy as np

from calibration.geometry import Image
from edge_ocr.simulation import damage
from edge_ocr.simulation.canvas import blend
from edge_ocr.simulation.dice import Dice

_DIRECTIONS = [(1, 1), (1, 1), (-1, 1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (0, -1)]
_ROUND_PEN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


def _tones(dice: Dice, dark_ink: float) -> tuple[float, float]:
    """Ground and pigment."""
    dark, light = dice.uniform(0, 90), dice.uniform(150, 255)
    return (light, dark) if dice.chance(dark_ink) else (dark, light)


def _shifted(ink: Image, x: float, y: float) -> Image:
    return cv2.warpAffine(ink, np.array([[1, 0, x], [0, 1, y]], np.float32), ink.shape[::-1])


def _painted(image: Image, mask: Image, tone: float) -> Image:
    return blend(image, np.full_like(image, round(tone)), mask)


def _textured(image: Image, dice: Dice, scenes: list[Image], depth: float) -> Image:
    """With a photo's texture, brush marks or grain, `depth` grey levels from darkest to lightest."""
    height, width = image.shape
    if scenes and dice.chance(0.6):
        scene = dice.choice(scenes)
        rows = dice.randint(12, len(scene) // 3)
        columns = min(scene.shape[1], max(2, rows * width // height))
        top, left = dice.randint(0, len(scene) - rows), dice.randint(0, scene.shape[1] - columns)
        cells = cv2.cvtColor(scene[top : top + rows, left : left + columns], cv2.COLOR_BGR2GRAY)
        cells = cv2.normalize(cells, cells, 0, 255, cv2.NORM_MINMAX)
    else:
        grain = dice.randint(2, 6)
        cells = dice.grid(*dice.choice([(height, 3), (1 + height // grain, 1 + width // grain)]))
        depth *= 0.6
    return cv2.addWeighted(image, 1, cv2.resize(cells, (width, height)), depth / 255, -depth / 2)


def printed(ink: Image, dice: Dice, scenes: list[Image], dark_ink: float) -> Image:
    ground, pigment = _tones(dice, dark_ink)
    image = cv2.addWeighted(ink, (pigment - ground) / 255, ink, 0, ground)
    if dice.chance(0.2):
        return _textured(image, dice, scenes, abs(pigment - ground) * dice.uniform(0.1, 0.55))
    return image


def stamped(ink: Image, dice: Dice, scenes: list[Image]) -> Image:
    """Raised or engraved letters, lit from one side, with or without paint in them."""
    x, y = dice.choice([-1, 1]) * dice.uniform(0.5, 1), dice.choice([-1, 1]) * dice.uniform(0.5, 1)
    relief, fill = dice.uniform(0.15, 0.4), dice.uniform(-0.35, 0.2)
    image = cv2.addWeighted(
        _shifted(ink, x, y), relief, _shifted(ink, -x, -y), -relief, dice.uniform(110, 160)
    )
    image = cv2.addWeighted(image, 1, ink, fill, 0)
    return _textured(image, dice, scenes, relief * dice.uniform(20, 130))


def built(ink: Image, dice: Dice, scenes: list[Image]) -> Image:
    """The letters of a sign or logo: outlined, hollow, shadowed, deep or glowing."""
    ground, pigment = _tones(dice, 0.45)
    contrast, kind = pigment - ground, dice.weighted({"outline": 3, "hollow": 1.2, "shadow": 4, "glow": 1})
    edge = ground
    if kind != "glow" and dice.chance(0.65):
        ground += contrast * dice.uniform(0.25, 0.6)
    elif kind != "hollow":
        edge += contrast * dice.uniform(0.25, 0.55)
    image = np.full_like(ink, round(ground))
    if dice.chance(0.5):
        image = _textured(image, dice, scenes, abs(pigment - ground) * dice.uniform(0.2, 0.8))
    if kind == "shadow":
        (x, y), reach = dice.choice(_DIRECTIONS), dice.uniform(1, 3) * len(ink) / 32
        shadow = cv2.max(_shifted(ink, x * reach, y * reach), _shifted(ink, x * reach / 2, y * reach / 2))
        image = _painted(image, cv2.blur(shadow, (3, 3)) if dice.chance(0.4) else shadow, edge)
    elif kind == "glow":
        image = _painted(image, cv2.blur(cv2.dilate(ink, _ROUND_PEN), (5, 5)), edge)
    elif kind == "outline":
        image = _painted(image, cv2.dilate(ink, _ROUND_PEN, iterations=dice.randint(1, 2)), edge)
    else:
        image = _painted(image, cv2.dilate(ink, _ROUND_PEN), pigment)
        return _painted(image, ink, edge)
    face = np.full_like(ink, round(pigment))
    if dice.chance(0.3):
        face = _textured(face, dice, scenes, abs(pigment - ground) * dice.uniform(0.3, 0.8))
    return blend(image, face, ink)


def sleeved(ink: Image, dice: Dice, scenes: list[Image]) -> Image:
    """Thermal print on a round sleeve, which darkens towards its edges."""
    rows = np.arange(len(ink))[:, None] * 2 / len(ink) - 1 + dice.around(0.5)
    light = (255 * (1 - dice.uniform(0, 0.35) * rows**2)).clip(40, 255).astype(np.uint8)
    image = cv2.multiply(printed(ink, dice, scenes, 0.97), cv2.resize(light, ink.shape[::-1]), scale=1 / 255)
    return damage.shade(image, dice, 0.45) if dice.chance(0.3) else image
