"""Whole meter faces and rating plates, with the place of everything on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.geometry import Image, Quad, box_quad, project, resize
from edge_ocr.simulation import canvas, damage, fittings, printing
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.canvas import Colour, greyish
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.printing import TALLEST_BLOCK, Block, Printer
from edge_ocr.simulation.window import Window

_PANEL_WIDTH, _PANEL_HEIGHT = 400, 900
_TITLES: dict[Block, float] = {printing.heading: 6, printing.masthead: 3.5, printing.boxed_letters: 0.4}
_DETAILS: dict[Block, float] = {
    printing.table: 3, printing.row: 3, printing.paragraph: 1.5, printing.side_by_side: 2, printing.form: 0.7,
}  # fmt: skip


@dataclass(frozen=True)
class Region:
    kind: str
    """One of the detector's classes, or "text"."""
    quad: Quad
    text: str = ""

    def moved(self, homography: NDArray[Any]) -> "Region":
        return replace(self, quad=project(self.quad, homography))


@dataclass(frozen=True)
class Face:
    image: Image
    silhouette: Image
    regions: list[Region]


class _Panel:
    """The printed part of a device, filled from the top down."""

    def __init__(self, dice: Dice, assets: Assets, chinese: bool, equipment: bool) -> None:
        ground = canvas.face_colour(dice)
        self.dice, self.regions = dice, list[Region]()
        self.image = canvas.solid(_PANEL_WIDTH, _PANEL_HEIGHT, ground)
        ink, face = canvas.ink_on(dice, ground), dice.choice(assets.chinese if chinese else assets.latin)
        self.printer = Printer(dice, assets, self.image, ground, ink, face, chinese, equipment)
        self.side, self.y = dice.uniform(8, 40), dice.uniform(8, 30)
        self.spacing = dice.uniform(3, 14)

    def add(self, block: Block) -> None:
        if self.y < _PANEL_HEIGHT - TALLEST_BLOCK - 40:
            bottom = block(self.printer, self.side, _PANEL_WIDTH - self.side, self.y)
            self.y = bottom + self.dice.uniform(2, self.spacing)

    def disc(self) -> None:
        height, inset = self.dice.uniform(14, 44), self.dice.uniform(20, 90)
        fittings.disc_slot(
            self.image, (inset, self.y, _PANEL_WIDTH - inset, self.y + height), self.dice, self.printer.ink
        )
        self.y += height + self.dice.uniform(5, 16)

    def display(self, make_window: Callable[[Colour], Window]) -> None:
        dice = self.dice
        ground = canvas.face_colour(dice) if dice.chance(0.3) else self.printer.ground
        window = make_window(ground)
        left, top, right, bottom = window.opening
        scale = min(dice.uniform(190, 350) / (right - left), 140 / (bottom - top))
        rim = (26 if window.kind == "wheel" and window.captions else dice.uniform(9, 18)) * scale
        height, width = (round(side * scale) for side in window.image.shape[:2])
        slack = _PANEL_WIDTH - (right - left) * scale
        x = slack * dice.uniform(0.25, 0.6) - left * scale
        cut = max(0, round(top * scale - rim))
        picture = resize(window.image, width, height)[cut : round(bottom * scale + rim)]
        canvas.rectangle(self.image, (0, self.y, _PANEL_WIDTH, self.y + len(picture)), ground)
        canvas.paste(self.image, picture, x, self.y)
        corner = np.array([round(x), round(self.y) - cut], np.float32)
        opening = box_quad(*window.opening) * scale + corner
        self.regions.append(Region(window.kind, opening, window.text))
        self.regions += [Region("text", quad * scale + corner) for quad in window.captions]
        (unit_left, unit_top), size = opening[1].tolist(), dice.uniform(12, 22)
        if unit_left < _PANEL_WIDTH - 55 and (window.kind == "wheel" or dice.chance(0.2)):
            unit_top += ((bottom - top) * scale - size) / 2
            box = (unit_left + 8, unit_top, _PANEL_WIDTH - 2, unit_top + size)
            self.printer.on(ground).write(dice.choice(["kWh", "kW·h"]), box)
        self.y += len(picture) + dice.uniform(0, 8)

    def plate(self, blocks: list[Block]) -> None:
        """The rating plate: one block of print, sometimes on a ground of its own."""
        dice, top = self.dice, self.y
        if dice.chance(0.3):
            ground = canvas.face_colour(dice)
            canvas.rectangle(self.image, (4, top, _PANEL_WIDTH - 4, len(self.image)), ground)
            self.printer = self.printer.on(ground)
            self.y += 6
        dice.shuffle(blocks)
        for block in blocks:
            self.add(block)
        self.regions.append(
            Region("plate", box_quad(self.side / 2, top, _PANEL_WIDTH - self.side / 2, self.y))
        )

    def finished(self) -> tuple[Image, list[Region]]:
        lines = [Region("text", quad, text) for quad, text in self.printer.lines]
        return self.image[: round(self.y + self.dice.uniform(4, 25))], lines + self.regions


def _housed(panel: _Panel, dice: Dice) -> Face:
    """Put a panel in a round or square case with a terminal block."""
    picture, regions = panel.finished()
    height, width = picture.shape[:2]
    is_round = height < 1.25 * width and dice.chance(0.35)
    if is_round:
        diameter = np.hypot(width, height) * dice.uniform(0.98, 1.12)
        side, top = (diameter - width) / 2, (diameter - height) / 2
    else:
        side, top = dice.uniform(8, 70), dice.uniform(8, 90)
    case = (0, 0, width + 2 * side, height + 2 * top)
    foot = dice.uniform(50, 190) * dice.chance(0.8)
    colour = greyish(dice, 0.03, 0.3) if dice.chance(0.35) else greyish(dice, 0.4, 1)
    image = canvas.solid(case[2], case[3] + foot, colour)
    silhouette = np.zeros(image.shape[:2], np.uint8)
    inset = case[2] * dice.uniform(0.15 if is_round else 0, 0.22)
    block = (inset, case[3] - (top if is_round else 5), case[2] - inset, case[3] + foot)
    if foot:
        dice.choice([fittings.terminals, fittings.terminal_cover])(image, block, dice)
        canvas.rounded(silhouette, block, 12, (255, 255, 255))
    radius = case[2] if is_round else dice.uniform(2, 60)
    canvas.rounded(silhouette, case, radius, (255, 255, 255))
    for depth in [0, *sorted(dice.uniform(0, min(side, top)) for _ in range(dice.randint(1, 4)))]:
        for step, share in ((0, 0.8), (dice.randint(1, 4), 0.3)):
            ring = canvas.mix(colour, greyish(dice, 0, 1), share * dice.random())
            canvas.rounded(image, canvas.padded(case, -depth - step, -depth - step), radius - depth, ring)
    if not is_round and min(side, top) > 25:
        fastener = dice.choice([fittings.screw, fittings.bright_metal])
        for x in (side / 2, case[2] - side / 2):
            fastener(image, x, dice.choice([top / 2, case[3] - top / 2]), dice.uniform(7, 12), dice)
    outline = np.zeros((height, width), np.uint8)
    canvas.rounded(outline, (0, 0, width, height), dice.uniform(0, 45 if is_round else 15), (255, 255, 255))
    cv2.copyTo(picture, outline, image[round(top) : round(top) + height, round(side) : round(side) + width])
    corner = np.array([round(side), round(top)], np.float32)
    regions = [replace(region, quad=region.quad + corner) for region in regions]
    return Face(image, silhouette, [*regions, Region("meter", box_quad(*case))])


def render_meter(dice: Dice, assets: Assets, make_window: Callable[[Colour], Window]) -> Face:
    """A meter around the window that `make_window` draws on a given face colour."""
    panel = _Panel(dice, assets, chinese=dice.chance(0.4), equipment=False)
    if dice.chance(0.65):
        panel.add(dice.weighted(_TITLES))
    if dice.chance(0.25):
        panel.add(dice.weighted(_DETAILS))
    panel.display(make_window)
    if dice.chance(0.35):
        panel.add(printing.lamps)
    if dice.chance(0.25):
        panel.disc()
    extras = [
        (dice.weighted(_TITLES), 0.6),
        (dice.weighted(_DETAILS), 0.6),
        (printing.serial_label, 0.45),
        (printing.barcode, 0.3),
    ]
    panel.plate([dice.weighted(_DETAILS), *(block for block, share in extras if dice.chance(share))])
    return _housed(panel, dice)


def render_rating_plate(dice: Dice, assets: Assets) -> Face:
    """The plate of a transformer or other equipment."""
    panel = _Panel(dice, assets, chinese=dice.chance(0.25), equipment=True)
    details = dice.choices([printing.table, printing.paragraph, printing.form], k=dice.randint(2, 3))
    extras = [printing.side_by_side, printing.serial_label, printing.barcode, printing.row, printing.diagram]
    panel.plate([dice.weighted(_TITLES), *details, *dice.sample(extras, dice.randint(0, 2))])
    image, regions = panel.finished()
    height, width = image.shape[:2]
    canvas.rectangle(image, (2, 2, width - 3, height - 3), panel.printer.ink, dice.choice([0, 1, 3]))
    if dice.chance(0.15):
        image = _stamped(image, dice)
    regions[-1] = Region("plate", box_quad(0, 0, width, height))
    return Face(damage.shade(image, dice, 0.2), np.full((height, width), 255, np.uint8), regions)


def _stamped(image: Image, dice: Dice) -> Image:
    """As bare metal, where print shows mostly by the light on its edges."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    relief, paint = dice.uniform(0.3, 0.55), dice.uniform(0, 0.3)
    level = dice.uniform(110, 180) - paint * cv2.mean(grey)[0]
    lit = cv2.addWeighted(
        grey, relief + paint, np.roll(grey, (1, dice.choice([-1, 1])), (0, 1)), -relief, level
    )
    return cv2.cvtColor(lit, cv2.COLOR_GRAY2BGR)
