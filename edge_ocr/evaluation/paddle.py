"""PaddleOCR's label files: on each line a picture, a tab, and its text or a JSON list of its boxes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from calibration.geometry import Quad
from edge_ocr.errors import EdgeOcrError

_LINE = re.compile(r'(.+\.(?:jpe?g|png|bmp|tiff?|webp)|\[".+"\])\t(.*)', re.IGNORECASE)
_ILLEGIBLE = ("###", "*")

Row = tuple[int, str, list[str], Quad | None]
"""A line's number, a picture, its texts, and the box in the picture if it is not all of it."""


def _first_line(lines: list[str]) -> re.Match[str] | None:
    return _LINE.fullmatch(next((line for line in lines if line.strip()), ""))


def is_label_file(path: Path, lines: list[str]) -> bool:
    # PPOCRLabel marks each finished picture in this file with a 1, which would pass for its text.
    return path.name.lower() != "filestate.txt" and bool(_first_line(lines))


def has_boxes(lines: list[str]) -> bool:
    return bool((line := _first_line(lines)) and re.match(r"\[\s*[{\]]", line[2]))


def _quad(points: list[list[float]]) -> Quad:
    """Four points go clockwise from the top left. A longer outline gets the box around it."""
    corners = np.array(points, np.float32).reshape(len(points), 2)
    if len(corners) < 4 or not np.isfinite(corners).all():
        raise ValueError
    if len(corners) == 4 and cv2.contourArea(corners, oriented=True) > 0:
        return corners
    box = cv2.boxPoints(cv2.minAreaRect(corners))
    return np.roll(box, -int(box.sum(1).argmin()), 0)


def rows(path: Path, lines: list[str]) -> Iterator[Row]:
    boxed = has_boxes(lines)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            name, label = (part.strip() for part in line.split("\t"))
            if not boxed:
                # A list names copies of one picture, of which the first will do.
                yield number, json.loads(name)[0] if name.endswith('"]') else name, [label], None
                continue
            for box in json.loads(label):
                if box["transcription"] not in _ILLEGIBLE and not box.get("difficult"):
                    yield number, name, [str(box["transcription"]).strip()], _quad(box["points"])
        except (ValueError, KeyError, TypeError, IndexError) as error:
            what = "a list of boxes, each with `transcription` and `points`" if boxed else "its text"
            raise EdgeOcrError(f"{path}, line {number}: expected a picture, a tab, and {what}") from error
