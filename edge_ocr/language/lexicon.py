"""A list of what a line may say: words, names or the serial numbers of an asset register."""

import gzip
import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from edge_ocr.errors import EdgeOcrError
from edge_ocr.files import decode_saved_text

SHIPPED_LEXICON = Path(__file__).with_name("words.txt.gz")
BUILTIN_LEXICON = "builtin"

LexiconSource = str | os.PathLike[str] | Iterable[str]
"""A file's path, "builtin", or the entries themselves."""

# Nearly any shorter string is on some list.
_SHORTEST_ENTRY = 3
_LARGEST_FILE_MB = 16
# A run of digits, a run of Latin letters, or one character of a script that has no spaces.
_TOKEN = re.compile(r"\d+|[A-ZÀ-ÖØ-Þ]+|[^\W_]")
_CELL = re.compile(r'"[^"\n]*"|[^",;|\t\r\n、]+')
_COLUMN_GAP = re.compile(r" {2,}")
# What Excel makes of a number of twelve digits or more.
_ROUNDED_NUMBER = re.compile(r"(?<![\w.])\d(?:[.,]\d+)?E\+(?:1[1-9]|[2-9]\d)\b")


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).upper())


class Lexicon:
    """Case, spaces and punctuation do not count. An entry may stand anywhere in a line."""

    def __init__(self, keys: Sequence[str]) -> None:
        """`keys` are sorted, and as `of` spells them."""
        self._keys = keys

    @classmethod
    def of(cls, entries: Iterable[str]) -> "Lexicon":
        keys = {"".join(_tokens(entry)) for entry in entries}
        return cls(sorted(key for key in keys if len(key) >= _SHORTEST_ENTRY))

    def __len__(self) -> int:
        return len(self._keys)

    def to_bytes(self) -> bytes:
        return gzip.compress("\n".join(self._keys).encode(), mtime=0)

    def _first_from(self, key: str) -> str:
        place = bisect_left(self._keys, key)
        return self._keys[place] if place < len(self._keys) else ""

    def listed_characters(self, text: str, finished: bool = True) -> int:
        """How many of its letters and digits lie in entries. An unfinished text may end inside one."""
        tokens = _tokens(text)
        most = [0] * (len(tokens) + 1)
        for start in range(len(tokens)):
            most[start + 1] = max(most[start + 1], most[start])
            key = ""
            for end, token in enumerate(tokens[start:], start + 1):
                key += token
                if not (entry := self._first_from(key)).startswith(key):
                    break
                if entry == key or (end == len(tokens) and not finished):
                    most[end] = max(most[end], most[start] + len(key))
        return most[-1]


@cache
def _shipped() -> Lexicon:
    return Lexicon(gzip.decompress(SHIPPED_LEXICON.read_bytes()).decode().split("\n"))


def _cells(path: Path) -> list[str]:
    """Of a list or a table. Headings and other columns come along, and do no harm."""
    most_bytes = _LARGEST_FILE_MB << 20
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise EdgeOcrError(f"cannot read the lexicon {path}: {error.strerror}") from error
    if len(content) > most_bytes:
        raise EdgeOcrError(f"the lexicon {path} is larger than {_LARGEST_FILE_MB} MB")
    text = unicodedata.normalize("NFKC", decode_saved_text(content, path))
    if rounded := _ROUNDED_NUMBER.search(text):
        raise EdgeOcrError(
            f"{path} holds {rounded[0]}: a spreadsheet has rounded a long number. "
            "Format that column as text, enter the numbers again, and save it"
        )
    return _CELL.findall(_COLUMN_GAP.sub("\t", text))


def load_lexicon(source: LexiconSource) -> Lexicon:
    if source == BUILTIN_LEXICON:
        return _shipped()
    is_file = isinstance(source, str | os.PathLike)
    lexicon = Lexicon.of(_cells(Path(source)) if isinstance(source, str | os.PathLike) else source)
    if not lexicon:
        name = f"the lexicon {source}" if is_file else "the lexicon"
        raise EdgeOcrError(f"{name} has no entry of {_SHORTEST_ENTRY} or more letters and digits")
    return lexicon
