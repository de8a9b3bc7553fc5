"""A cabinet of meters that run, and a camera that watches it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import cv2
import numpy as np

from calibration.geometry import Image, resize
from edge_ocr.capture.frames import Frame, Frames
from edge_ocr.clock import Clock
from edge_ocr.simulation import barcodes, canvas, damage, fittings, segments
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.canvas import Colour
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.wheels import render_wheels
from edge_ocr.simulation.window import Shown

FACE_WIDTH, FACE_HEIGHT = 440, 500
_FACE, _INK, _WALL = (228, 231, 233), (35, 32, 30), (150, 156, 152)
_GLASS, _SEGMENTS = (150, 185, 168), (38, 44, 36)
_DISPLAY = (40, 62, 400, 182)
_FADE_S = 0.25


@dataclass(frozen=True)
class Screen:
    """`legend` is an OBIS code or index in segments, Chinese labels, or nothing."""

    legend: str
    start_kwh: float
    power_kw: float

    def kwh(self, seconds: float) -> float:
        return self.start_kwh + self.power_kw * seconds / 3600


@dataclass(frozen=True)
class SimulatedMeter:
    serial: str
    screens: Sequence[Screen]
    digits: int = 8
    decimals: int = 2
    wheel_style: int | None = None
    """The seed of a wheel counter's look. None makes it an LCD."""
    chinese: bool = False
    dwell_s: float = 3.0

    def shown(self, screen: Screen, seconds: float) -> Shown:
        counts = screen.kwh(seconds) * 10**self.decimals
        whole = int(counts) if self.wheel_style is None else round(counts)
        return Shown(f"{whole % 10**self.digits:0{self.digits}}", self.decimals, counts - whole)

    def value(self, screen: Screen, seconds: float) -> Decimal:
        return Decimal(self.shown(screen, seconds).text)

    @cached_property
    def _printed_face(self) -> Image:
        face = canvas.solid(FACE_WIDTH, FACE_HEIGHT, _WALL)
        fittings.terminals(face, (50, 420, 390, 498), Dice(3))
        canvas.rounded(face, (2, 2, 437, 437), 26, (92, 94, 96))
        canvas.rounded(face, (16, 16, 423, 423), 16, _FACE)
        title = "DDZY102型单相智能电能表" if self.chinese else "Single phase meter Type ME172"
        maker = "浙江华立仪表有限公司" if self.chinese else "Iskraemeco"
        rows = [
            (maker, 28, 19),
            (title, 236, 17),
            ("220V   5(60)A   50Hz", 272, 16),
            ("1200imp/kWh", 304, 15),
        ]
        for text, top, height in [*rows, (f"No.{self.serial}", 388, 20)]:
            _print(face, text, FACE_WIDTH / 2, top, height, _INK)
        for x, colour in ((150, (40, 40, 200)), (220, (60, 170, 220)), (290, (60, 60, 60))):
            cv2.circle(face, (x, 208), 8, colour, cv2.FILLED, cv2.LINE_AA)
        barcodes.barcode(face, (90, 334, 350, 374), self.serial)
        return face

    def _glass(self, screen: Screen, seconds: float) -> Image:
        left, top, right, bottom = _DISPLAY
        glass = canvas.solid(right - left, bottom - top, _GLASS)
        mask: Image = np.zeros(glass.shape[:2], np.uint8)
        font = segments.seven_segment(Dice(5))
        row = segments.Row(font, 0.13, 0.14).add(self.shown(screen, seconds).text, 54)
        row.draw(mask, mask.shape[1] - 22 - row.end, 92)
        if screen.legend.isascii():
            segments.Row(font, 0.16, 0.2).add(screen.legend, 22).draw(mask, 12, 30)
        else:
            _print(glass, screen.legend, 130, 10, 17, _SEGMENTS)
        _print(glass, "kWh", 320, 100, 13, _SEGMENTS)
        canvas.paint(glass, cv2.blur(mask, (2, 2)), 0, 0, _SEGMENTS)
        return glass

    def picture(self, seconds: float) -> Image:
        face = self._printed_face.copy()
        if self.wheel_style is not None:
            shown = self.shown(self.screens[0], seconds)
            counter = render_wheels(shown, Dice(self.wheel_style), builtin_assets(), _FACE).image
            scale = min(390 / counter.shape[1], 136 / counter.shape[0])
            counter = resize(counter, round(counter.shape[1] * scale), round(counter.shape[0] * scale))
            canvas.paste(face, counter, (FACE_WIDTH - counter.shape[1]) / 2, 58)
            return face
        index, into_s = divmod(seconds, self.dwell_s)
        now, before = (self.screens[int(turn) % len(self.screens)] for turn in (index, index - 1))
        glass = self._glass(now, seconds)
        if into_s < _FADE_S and before is not now:  # Liquid crystals take a moment to change.
            glass = cv2.addWeighted(
                glass, into_s / _FADE_S, self._glass(before, seconds), 1 - into_s / _FADE_S, 0
            )
        canvas.rounded(face, canvas.padded(_DISPLAY, 5, 5), 5, (70, 72, 70))
        canvas.paste(face, glass, *_DISPLAY[:2])
        return face


def _print(image: Image, text: str, centre: float, top: float, height: float, colour: Colour) -> None:
    ink = canvas.lettering(builtin_assets().chinese[0], text, height)
    canvas.write(image, ink, centre - ink.shape[1] / 2, top, colour)


@dataclass
class Cabinet:
    meters: list[SimulatedMeter]
    columns: int
    size: tuple[int, int] = (1920, 1080)
    shift_px: tuple[float, float] = (0, 0)
    turn_degrees: float = 0

    @cached_property
    def _wall(self) -> Image:
        rows = -(-len(self.meters) // self.columns)
        scale = max(
            (self.columns * (FACE_WIDTH + 40) + 60) / self.size[0],
            (rows * (FACE_HEIGHT + 20) + 40) / self.size[1],
        )
        return canvas.solid(self.size[0] * scale, self.size[1] * scale, _WALL)

    def photo(self, seconds: float) -> Image:
        wall, rows = self._wall.copy(), -(-len(self.meters) // self.columns)
        for index, meter in enumerate(self.meters):
            row, column = divmod(index, self.columns)
            x = wall.shape[1] / 2 + (column - (self.columns - 1) / 2) * (FACE_WIDTH + 40) - FACE_WIDTH / 2
            y = wall.shape[0] / 2 + (row - (rows - 1) / 2) * (FACE_HEIGHT + 20) - FACE_HEIGHT / 2
            canvas.paste(wall, meter.picture(seconds), x, y)
        image = resize(wall, *self.size)
        if self.turn_degrees or any(self.shift_px):
            image = knocked(image, self.shift_px, self.turn_degrees)
        return damage.add_noise(image, Dice(seconds), 2)


def knocked(image: Image, shift_px: tuple[float, float], turn_degrees: float) -> Image:
    """The picture from a camera that has been bumped."""
    motion = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), turn_degrees, 1)
    motion[:, 2] = np.add(motion[:, 2], shift_px)
    return cv2.warpAffine(image, motion, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


@dataclass
class SimulatedCamera:
    photo: Callable[[], Image]
    clock: Clock
    wait: Callable[[float], None] = time.sleep
    gap_s: float = 0.3

    def watch(self) -> Frames:
        started_s = self.clock.monotonic_s()
        while True:
            yield Frame(self.photo(), None, self.clock.monotonic_s() - started_s)
            self.wait(self.gap_s)
