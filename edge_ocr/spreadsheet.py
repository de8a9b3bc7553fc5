"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache

from edge_ocr.nameplate.letters import MONTH_NAME

Cell = str | int | float | Decimal | None
"""Numbers become numbers, and strings stay text."""

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Where the list separator is a semicolon, a cell also starts after one, even inside our quotes.
_FORMULA_START = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')
_NUMBER_OR_DATE = re.compile(rf"(?i)(?=.*\d)(?:[\d\W年月日et]|[ap]m?$|{MONTH_NAME})+")
_SURVIVES_AS_NUMBER = re.compile(r"0|[1-9][0-9]{0,3}")


@lru_cache(1024)  # Most cells of a long export repeat.
def _as_text(text: str) -> str:
    text = _FORMULA_START.sub(r"\1'", _CONTROL_CHARACTERS.sub(" ", text))
    # An unseen tab keeps the 22 digits of a code, leading zeros, and "5-30" from becoming a date.
    return (
        f"{text}\t" if _NUMBER_OR_DATE.fullmatch(text) and not _SURVIVES_AS_NUMBER.fullmatch(text) else text
    )


def _line(cells: Sequence[Cell]) -> bytes:
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().encode(errors="backslashreplace")


def csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """A file's bytes, a row at a time. Without the byte order mark, Excel garbles Chinese."""
    yield "\ufeff".encode() + _line(columns)
    yield from map(_line, rows)
