"""Photos of meters and plates: close up, whole, and several to a cabinet."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from calibration.geometry import Image, Quad, box_quad, project, quad_size
from edge_ocr.simulation import canvas, damage, fittings
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.faces import Face, Region, render_meter, render_rating_plate
from edge_ocr.simulation.registers import random_window
from edge_ocr.simulation.surfaces import backdrop


@dataclass(frozen=True)
class Scene:
    image: Image
    regions: list[Region]


def random_face(dice: Dice, assets: Assets) -> Face:
    if dice.chance(0.15):
        return render_rating_plate(dice, assets)
    return render_meter(dice, assets, lambda colour: random_window(dice, assets, colour))


def mount(image: Image, face: Face, place: Quad) -> list[Region]:
    """Draw `face` with its corners at `place`, and return where its regions went."""
    picture, silhouette = face.image, face.silhouette
    outline = box_quad(0, 0, *picture.shape[1::-1])
    homography = cv2.getPerspectiveTransform(outline, place)
    regions = [region.moved(homography) for region in face.regions]
    x, y, width, height = cv2.boundingRect(place.clip(0, image.shape[1::-1]).astype(np.int32))
    target = image[y : y + height, x : x + width]
    if not target.size:
        return regions
    while picture.shape[1] > 1.45 * quad_size(place)[0]:  # Warping alone would alias.
        picture = cv2.resize(picture, None, fx=0.6, fy=0.6)
    local = place - np.array([x, y], np.float32)
    layers = [
        cv2.warpPerspective(
            layer,
            cv2.getPerspectiveTransform(box_quad(0, 0, *layer.shape[1::-1]) - 0.5, local - 0.5),
            target.shape[1::-1],
        )
        for layer in (picture, silhouette)
    ]
    target[:] = canvas.blend(target, *layers)
    return regions


def _aim(face: Face, dice: Dice, side: int) -> tuple[float, Quad]:
    """A scale for the face, and the point on it that the camera looks at."""
    by_kind = {region.kind: region.quad for region in face.regions}
    window = by_kind.get("lcd", by_kind.get("wheel"))
    view = dice.weighted({"window": 32 * (window is not None), "print": 30, "whole": 24, "far": 19})
    if view == "window" and window is not None:
        return side * dice.uniform(0.3, 1.02) / quad_size(window)[0], window.mean(axis=0)
    if view == "print":
        return dice.log_uniform(0.55, 1.7), by_kind["plate"].mean(axis=0)
    share = dice.uniform(0.65, 1.3) if view == "whole" else dice.log_uniform(0.2, 0.7)
    return side * share / max(face.image.shape[:2]), by_kind.get("meter", by_kind["plate"]).mean(axis=0)


def _darken_around(image: Image, windows: list[Quad], dice: Dice) -> Image:
    """At night a backlit display is all that is bright."""
    light: Image = np.full(image.shape[:2], dice.randint(15, 130), np.uint8)
    cv2.fillPoly(light, [quad.astype(np.int32) for quad in windows], 255)
    light = cv2.max(light, cv2.blur(light, (25, 25)))
    return cv2.multiply(image, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / 255)


def _cabinet(dice: Dice, faces: list[Face]) -> list[tuple[Face, float, float]]:
    """Rows of meters around the first face, often all of one type."""
    stock = faces[:1] if dice.chance(0.5) else faces
    height, width = (max(face.image.shape[axis] for face in stock) + dice.uniform(5, 120) for axis in (0, 1))
    rows, columns = (range(-dice.randint(0, most), dice.randint(1, most + 1)) for most in (1, 2))
    return [
        (dice.choice(stock) if row or column else faces[0], column * width, row * height)
        for row in rows
        for column in columns
    ]


def random_scene(dice: Dice, assets: Assets, faces: list[Face], side: int) -> Scene:
    """A square photo of the first of `faces`, with the others beside it where there is room."""
    image = backdrop(dice, assets, side, side)
    fittings.clutter(image, dice)
    regions: list[Region] = []
    if dice.chance(0.96):
        scale, focus = _aim(faces[0], dice, side)
        squash = dice.log_uniform(0.7, 1.4) if dice.chance(0.35) else 1
        degrees = dice.around(dice.weighted({3: 6, 12: 3, 42: 1.5}))
        frame = box_quad(0, 0, side, side)
        seen = damage.tilted(frame, dice, degrees, side * dice.weighted({0.02: 2, 0.11: 1}))
        seen += np.array([dice.around(0.12), dice.around(0.25)], np.float32) * side
        reach = np.array([1, 1 / squash], np.float32) * side / scale / 2
        camera = cv2.getPerspectiveTransform(box_quad(*(focus - reach), *(focus + reach)), seen)
        places = [(faces[0], 0.0, 0.0)]
        if scale < 0.6 and dice.chance(0.6):
            places = _cabinet(dice, faces)
        for face, x, y in places:
            place = project(box_quad(x, y, x + face.image.shape[1], y + face.image.shape[0]), camera)
            # Far outside the frame, a strong perspective folds over.
            if cv2.isContourConvex(place) and math.isfinite(place.sum()) and np.abs(place).max() < 20 * side:
                regions += mount(image, face, place)
    displays = [region.quad for region in regions if region.kind == "lcd"]
    if displays and dice.chance(0.2):
        image = _darken_around(image, displays, dice)
    if dice.chance(0.3):
        image = damage.soil(image, dice, side / 8)
    if dice.chance(0.2):
        image = damage.glints(image, dice, side / 8)
    return Scene(damage.photograph(image, dice, 13, dice.uniform(0.3, 1), assets.backgrounds), regions)
