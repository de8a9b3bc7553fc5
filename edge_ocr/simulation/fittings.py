"""The things on and around a meter that are neither text nor display."""

import math

import cv2
import numpy as np

from calibration.geometry import Image
from edge_ocr.simulation import canvas
from edge_ocr.simulation.canvas import Box, Colour, greyish, vivid
from edge_ocr.simulation.dice import Dice


def bars(image: Image, box: Box, dice: Dice, ink: Colour, square: bool) -> None:
    """The look of a barcode or a matrix code."""
    width, height = round(box[2] - box[0]), round(box[3] - box[1])
    count = dice.randint(14, 29) if square else round(width / dice.uniform(1, 2.6))
    modules = cv2.threshold(dice.grid(count if square else 1, count), 127, 255, cv2.THRESH_BINARY)[1]
    canvas.paint(
        image, cv2.resize(modules, (width, height), interpolation=cv2.INTER_AREA), box[0], box[1], ink
    )


def bright_metal(image: Image, x: float, y: float, radius: float, dice: Dice) -> None:
    """A bolt, seal or clamp, which a camera sees as a knot of highlights and shadows."""
    side, cells = max(4, round(2 * radius)), dice.randint(4, 9)
    knot = cv2.resize(dice.grid(cells, cells), (side, side), interpolation=cv2.INTER_CUBIC)
    knot = cv2.addWeighted(knot, 1.5, knot, 0, dice.uniform(-130, 0))
    shape = cv2.circle(
        np.zeros_like(knot), (side // 2,) * 2, round(side * dice.choice([0.48, 0.48, 0.65])), 255, -1
    )
    canvas.paste(image, cv2.cvtColor(knot, cv2.COLOR_GRAY2BGR), x - radius, y - radius, shape)


def port(image: Image, x: float, y: float, side: float, dice: Dice, ink: Colour) -> None:
    """An optical port: two diodes behind a dark pane, often in a steel ring."""
    centre = round(x + side / 2), round(y + side / 2)
    if dice.chance(0.5):
        cv2.circle(image, centre, round(side * 0.6), greyish(dice, 0.4, 0.9), cv2.FILLED)
        cv2.circle(image, centre, round(side * 0.6), ink, 1, cv2.LINE_AA)
    pane = (x, y + side * 0.28, x + side, y + side * 0.72)
    canvas.rounded(
        image, pane, side * dice.uniform(0.1, 0.3), canvas.hsv(0, dice.random(), dice.uniform(0, 0.3))
    )
    for offset in (-0.25, 0.25):
        bright_metal(image, centre[0] + side * offset, centre[1], side * 0.13, dice)


def wiring_diagram(image: Image, box: Box, dice: Dice, ink: Colour) -> None:
    left, top, right, bottom = map(round, box)
    if dice.chance(0.6):
        canvas.rectangle(image, box, ink, 1)
    count, y = dice.randint(3, 8), round(top + (bottom - top) * dice.uniform(0.4, 0.6))
    for index in range(count):
        x = left + (right - left) * (index + 1) // (count + 1)
        turn = dice.choice([dice.randint(top + 3, y - 5), dice.randint(y + 5, bottom - 3)])
        path = [(x, y), (x, turn), (dice.randint(left + 2, right - 2), turn)]
        cv2.polylines(image, [np.array(path, np.int32)], False, ink)
        cv2.circle(image, (x, y), 3, ink, dice.choice([1, cv2.FILLED]), cv2.LINE_AA)


def recess(image: Image, box: Box, colour: Colour, dice: Dice) -> None:
    """A moulded hollow or boss, lit from one side."""
    radius, depth = dice.uniform(0, 12), dice.choice([-3, -2, 2, 3])
    for shift, tone in ((-depth, (0, 0, 0)), (depth, (255, 255, 255))):
        edge = (box[0] + shift, box[1] + shift, box[2] + shift, box[3] + shift)
        canvas.rounded(image, edge, radius, canvas.mix(colour, tone, dice.uniform(0.2, 0.6)))
    canvas.rounded(image, box, radius, canvas.mix(colour, greyish(dice, 0, 1), dice.uniform(0, 0.15)))


def _speckle(image: Image, dice: Dice) -> None:
    """The sparkle of galvanized steel and textured paint, in a patch or along an edge."""
    height, width = image.shape[:2]
    top, left = dice.randrange(height - 8), dice.randrange(width // 2)
    patch = image[top : top + round(dice.log_uniform(5, height / 2)), left : left + dice.randint(40, width)]
    grain = dice.uniform(1, 4)
    cells = dice.grid(*(1 + int(side / grain) for side in patch.shape[:2]))
    noise, depth = (
        cv2.cvtColor(cv2.resize(cells, patch.shape[1::-1]), cv2.COLOR_GRAY2BGR),
        dice.uniform(0.15, 0.7),
    )
    patch[:] = cv2.addWeighted(patch, 1, noise, depth, -128 * depth)


def screw(image: Image, x: float, y: float, radius: float, dice: Dice) -> None:
    centre, angle = (round(x), round(y)), dice.uniform(0, math.pi)
    cv2.circle(image, centre, round(radius * 1.3), greyish(dice, 0, 0.6), cv2.FILLED)
    cv2.circle(image, centre, round(radius), greyish(dice, 0.3, 0.95), cv2.FILLED)
    dx, dy = radius * math.cos(angle), radius * math.sin(angle)
    cv2.line(image, (round(x - dx), round(y - dy)), (round(x + dx), round(y + dy)), greyish(dice, 0, 0.3), 2)


def emblem(image: Image, x: float, y: float, side: float, dice: Dice, ink: Colour) -> None:
    """A lamp, button, logo or safety symbol."""
    centre, radius = (round(x + side / 2), round(y + side / 2)), max(1, round(side / 2))
    kind = dice.randrange(5)
    if kind == 0:
        canvas.rectangle(image, (x, y, x + side, y + side), ink, 1)
        canvas.rectangle(image, canvas.padded((x, y, x + side, y + side), -side / 4, -side / 4), ink, 1)
    elif kind == 1:
        corners = np.array(
            [(x + dice.random() * side, y + dice.random() * side) for _ in range(dice.randint(3, 7))]
        )
        cv2.drawContours(
            image, [corners.astype(np.int32)], 0, dice.choice([ink, vivid(dice)]), dice.choice([-1, 1, 2])
        )
    elif kind == 2:
        screw(image, *centre, radius * 0.7, dice)
    else:
        cv2.circle(image, centre, radius, dice.choice([vivid(dice), canvas.red(dice), ink]), cv2.FILLED)
        cv2.circle(image, centre, radius, ink, dice.randint(1, 2), cv2.LINE_AA)


def disc_slot(image: Image, box: Box, dice: Dice, ink: Colour) -> None:
    """The slot through which an induction meter's disc shows."""
    left, top, right, bottom = map(round, box)
    x, y, dark = (left + right) // 2, (top + bottom) // 2, greyish(dice, 0, 0.2)
    if dice.chance(0.5):
        cv2.ellipse(image, (x, y), ((right - left) // 3, (bottom - top) // 2), 0, 0, 360, dark, cv2.FILLED)
    else:
        canvas.rounded(image, box, dice.uniform(0, 8), dark)
    reach, edge = (right - left) // 4, greyish(dice, 0.4, 1)
    cv2.line(image, (x - reach, y), (x + reach, y), edge, dice.randint(1, 3))
    for start in (left + 4, x + reach + 6):
        cv2.arrowedLine(
            image, (start, y), (start + reach * 2 // 3, y), dice.choice([ink, edge]), 2, tipLength=0.3
        )


def terminals(image: Image, box: Box, dice: Dice) -> None:
    """The terminal block, or the cover over it."""
    left, top, right, bottom = box
    canvas.rounded(image, box, dice.uniform(0, 20), greyish(dice, 0.02, 0.25 if dice.chance(0.5) else 0.9))
    count = dice.choice([0, 1, 2, 4, 4, 6, 8])
    y, pitch = top + (bottom - top) * dice.uniform(0.3, 0.7), (right - left) / (count + 1)
    radius, pocket = min(pitch * 0.25, dice.uniform(6, 14)), dice.chance(0.5) and greyish(dice, 0, 0.7)
    for index in range(count):
        x = left + pitch * (index + 1)
        if pocket:
            canvas.rectangle(image, canvas.padded((x, y, x, y), radius * 1.5, radius * 2.6), pocket)
        screw(image, x, y, radius, dice)


def terminal_cover(image: Image, box: Box, dice: Dice) -> None:
    """A plain cover with its sealing screw, or a clear one over bare clamps."""
    left, top, right, bottom = box
    clear, y = dice.chance(0.4), top + (bottom - top) * dice.uniform(0.3, 0.6)
    colour = greyish(dice, 0.02, 0.25) if dice.chance(0.6 if clear else 0.2) else greyish(dice, 0.35, 1)
    canvas.rounded(image, box, dice.uniform(0, 20), colour)
    if not clear:
        half = (right - left) * dice.uniform(0.04, 0.4), (bottom - top) * dice.uniform(0.1, 0.28)
        recess(image, canvas.padded(((left + right) / 2, y) * 2, *half), colour, dice)
    count, radius = dice.choice([4, 4, 5, 8] if clear else [1, 1, 2]), dice.uniform(7, 15)
    for index in range(count):
        for step in range(dice.randint(1, 2) if clear else 1):
            bright_metal(
                image, left + (right - left) * (index + 0.5) / count, y + 2.1 * radius * step, radius, dice
            )


def clutter(image: Image, dice: Dice) -> None:
    """Cables, boxes, ducts, bolts and rows of breakers."""
    height, width = image.shape[:2]
    for _ in range(dice.randint(0, 4)):
        x, y = dice.uniform(-0.2, 1) * width, dice.uniform(-0.2, 1) * height
        w, h = width * dice.log_uniform(0.02, 0.6), height * dice.log_uniform(0.02, 0.6)
        colour = canvas.face_colour(dice) if dice.chance(0.6) else greyish(dice, 0, 0.2)
        count = dice.randint(4, 14) if w < width * 0.06 else 1
        for index in range(count):
            canvas.rounded(
                image, (x + index * w * 1.6, y, x + index * w * 1.6 + w, y + h), dice.uniform(0, 5), colour
            )
    if dice.chance(0.25):
        _speckle(image, dice)
    for _ in range(dice.choice([0, 0, 1, 3])):
        x, y, radius = dice.randrange(width), dice.randrange(height), width * dice.log_uniform(0.01, 0.05)
        cv2.circle(image, (x, y), round(radius * dice.uniform(1, 2.2)), greyish(dice, 0, 1), cv2.FILLED)
        bright_metal(image, x, y, radius, dice)
    for _ in range(dice.randint(0, 3)):
        start, bend, end = (
            np.array([dice.uniform(-0.2, 1.2) * width, dice.uniform(-0.2, 1.2) * height]) for _ in range(3)
        )
        path = canvas.curve(start, bend, end, 16)
        thickness = max(1, round(width * dice.log_uniform(0.004, 0.03)))
        for strand in range(dice.randint(1, 5)):
            points = (path + strand * thickness * 1.3).astype(np.int32)
            cv2.polylines(
                image, [points], False, dice.choice([vivid(dice), greyish(dice, 0, 0.2)]), thickness
            )
            cv2.polylines(image, [points], False, greyish(dice, 0.3, 1), 1)
