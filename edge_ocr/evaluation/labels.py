"""A labelled folder: pictures, and one file that says what each shows."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from calibration.geometry import Quad
from edge_ocr.errors import EdgeOcrError
from edge_ocr.evaluation import paddle
from edge_ocr.files import decode_saved_text

_NAMES = ("labels.jsonl", "labels.csv", "labels.tsv", "labels.txt")
_FILE_HEADINGS = {"file", "filename", "image", "path"}
_TEXT_HEADINGS = {"text", "label", "reading", "value"}


@dataclass(frozen=True)
class Label:
    path: Path
    texts: list[str]
    """The label, then any others that are equally right."""
    box: Quad | None
    """Where in the picture the text stands, if the label says."""
    listed_in: str


_Row = tuple[int, str, list[str]]


def _json_rows(path: Path, lines: list[str]) -> Iterator[_Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            # A label typed without quotes keeps its digits as typed.
            row = json.loads(line, parse_float=str, parse_int=str)
            yield number, row["file"].strip(), [text.strip() for text in (row["text"], *row.get("alt", []))]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EdgeOcrError(f'{path}, line {number}: expected {{"file": "...", "text": "..."}}') from error


def _table_rows(path: Path, lines: list[str]) -> Iterator[_Row]:
    """Two columns, or any number under headings that name the two. Rows above the headings are a title."""
    after_name = re.search(r"""\.[a-z]{3,4}["']? *([\t;,])|([\t;,])""", "\n".join(lines[::-1]), re.IGNORECASE)
    delimiter = (after_name[1] or after_name[2]) if after_name else ","
    rows = [
        [cell.strip() for cell in row]
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    ]
    file_column, text_column, width, start = 0, 1, 2, 0
    for index, row in enumerate(rows):
        files, texts = (
            [i for i, cell in enumerate(row) if cell.lower() in names]
            for names in (_FILE_HEADINGS, _TEXT_HEADINGS)
        )
        if files and texts:
            file_column, text_column, width, start = files[0], texts[0], len(row), index + 1
            break
    for number, row in enumerate(rows[start:], start + 1):
        if not any(row):
            continue
        if len(row) <= max(file_column, text_column) or any(row[width:]):
            raise EdgeOcrError(
                f"{path}, line {number}: expected {width} columns, got {len(row)}. "
                f"Give a file and its text, and quote a text that holds {delimiter!r}"
            )
        yield number, row[file_column], [row[text_column]]


def _lines(path: Path) -> list[str]:
    return decode_saved_text(path.read_bytes(), path).splitlines()


def _paddle_files(folder: Path) -> list[Path]:
    """PPOCRLabel writes each box twice, the second time as a crop, so lists of boxes are used alone."""
    texts = {path: _lines(path) for path in sorted(folder.glob("[!.]*.txt"))}
    lists = [path for path, lines in texts.items() if paddle.is_label_file(path, lines)]
    return [path for path in lists if paddle.has_boxes(texts[path])] or lists


def _label_files(folder: Path) -> list[Path]:
    own = [path for path in sorted(folder.iterdir()) if path.name.lower() in _NAMES]
    if len(own) > 1 or not (found := own or _paddle_files(folder)):
        raise EdgeOcrError(
            f"{folder} must hold exactly one of {', '.join(_NAMES)}, or PaddleOCR's label files"
        )
    return found


def _picture(folder: Path, name: str) -> Path | None:
    """PaddleOCR's lists name a picture from a folder further up, which may since have moved."""
    parts = Path(name.replace("\\", "/")).parts
    places = (folder.joinpath(*parts[start:]) for start in range(len(parts)))
    return next((place for place in places if place.is_file()), None)


def _labels_in(path: Path) -> Iterator[Label]:
    lines = _lines(path)
    is_own = path.name.lower() in _NAMES or path.suffix.lower() != ".txt"
    if is_paddle := paddle.has_boxes(lines) or not is_own:
        rows = paddle.rows(path, lines)
    else:
        parse = _json_rows if path.suffix.lower() == ".jsonl" else _table_rows
        rows = ((*row, None) for row in parse(path, lines))
    for number, name, texts, box in rows:
        picture = _picture(path.parent, name) if is_paddle else path.parent / name.replace("\\", "/")
        if not picture or not picture.is_file():
            raise EdgeOcrError(f"{path}, line {number}: there is no picture {name!r}")
        yield Label(picture, texts, box, path.stem)


def load_labels(folder_or_file: Path, with_boxes: bool = False) -> list[Label]:
    paths = [folder_or_file] if folder_or_file.is_file() else _label_files(folder_or_file)
    if not (labels := [label for path in paths for label in _labels_in(path)]):
        raise EdgeOcrError(f"{paths[0]} has no labels")
    if not with_boxes and labels[0].box is not None:
        raise EdgeOcrError(f"{paths[0]} labels boxes; name a file that gives each picture one text")
    return labels
