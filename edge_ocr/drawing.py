"""Pictures with what was read drawn on them."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from calibration.geometry import Image
from edge_ocr.capture.images import encode_jpeg, load_image
from edge_ocr.results import Corners, Result, quad_of
from edge_ocr.simulation import canvas
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.canvas import Colour

GREEN, RED, BLUE, AMBER = (40, 160, 30), (40, 40, 220), (200, 110, 20), (0, 150, 230)


def mark(image: Image, corners: Corners, colour: Colour, label: str = "", emphasis: float = 1) -> None:
    """Outline a region and write `label` over it. The glyph atlas spares us a Chinese font."""
    quad, size = quad_of(corners), max(8.0, max(image.shape) / 110) * emphasis
    cv2.polylines(image, [quad.round().astype(np.int32)], True, colour, max(1, round(size / 7)), cv2.LINE_AA)
    if label:
        face = builtin_assets().chinese[0]
        ink = canvas.lettering(face, "".join(c if c in face.glyphs else "?" for c in label), size)
        x, y = max(0, min(quad[0, 0], image.shape[1] - ink.shape[1])), max(0, quad[0, 1] - len(ink))
        canvas.paste(image, canvas.solid(ink.shape[1], len(ink), colour), x, y)
        canvas.paint(image, ink, x, y, (255, 255, 255))


def annotated(image: Image, result: Result) -> Image:
    picture = image.copy()
    for meter in result.meters:
        mark(picture, meter.quad, AMBER)
    for line in result.lines:
        mark(picture, line.quad, BLUE, line.text)
    for register in result.registers:
        label = register.text if register.accepted else f"{register.text} ({register.reason})"
        mark(picture, register.quad, GREEN if register.accepted else RED, label, emphasis=2)
    return picture


class AnnotatedFolder:
    """Never saves over a file: the folder may be the photos' own, and names repeat across folders."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))

    def save(self, photo: Path, result: Result) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        stems = (photo.stem if n == 1 else f"{photo.stem}-{n}" for n in self._numbers[photo.stem])
        target = next(path for stem in stems if not (path := self._folder / f"{stem}.jpg").exists())
        target.write_bytes(encode_jpeg(annotated(load_image(photo), result)))
