"""A character trigram model. It holds all ten digits equally likely, so it never prefers one to another."""

import io
import math
import string
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHIPPED_TRIGRAM = Path(__file__).with_name("trigram.npz")

_START, _END = "\x02", "\x03"
_ONE_DIGIT = str.maketrans(string.digits, "0" * 10)
# How many sightings of a context weigh as much as the shorter context does.
_SMOOTHING = 50.0
# Real plates say much that the grammar does not.
_SURPRISE_SHARE, _SURPRISES = 0.05, 100
_REMEMBERED = 1 << 16


def _symbols(text: str, finished: bool) -> str:
    return 2 * _START + text.translate(_ONE_DIGIT) + _END * finished


class Trigram:
    def __init__(self, grams: NDArray[Any], counts: NDArray[Any]) -> None:
        """Sorted strings of up to three symbols, and how often each ended at a character of the corpus."""
        self._grams, self._counts = grams, counts
        self._log_probability = lru_cache(_REMEMBERED)(self._estimate)

    @classmethod
    def learn(cls, lines: Iterable[str]) -> "Trigram":
        counts: Counter[str] = Counter()
        for line in lines:
            symbols = _symbols(line, finished=True)
            counts.update(
                symbols[end - size : end] for end in range(3, len(symbols) + 1) for size in range(4)
            )
            counts.update([_START, 2 * _START])
        # Three symbols that met once are chance, and would be a third of the file.
        grams = sorted(gram for gram, count in counts.items() if count > 1 or len(gram) < 3)
        return cls(np.array(grams), np.array([counts[gram] for gram in grams], np.uint32))

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, grams=self._grams, counts=self._counts)
        return file.getvalue()

    def _count(self, gram: str) -> int:
        # Searching the array spares each start of the program from building a dictionary.
        place = min(int(self._grams.searchsorted(gram)), len(self._grams) - 1)
        return int(self._counts[place]) if self._grams[place] == gram else 0

    def _estimate(self, first: str, second: str, symbol: str) -> float:
        probability = self._count(symbol) / self._count("")
        for context in (second, first + second):
            seen = self._count(context + symbol) + _SMOOTHING * probability
            probability = seen / (self._count(context) + _SMOOTHING)
        probability /= len(string.digits) if symbol == "0" else 1
        return math.log((1 - _SURPRISE_SHARE) * probability + _SURPRISE_SHARE / _SURPRISES)

    def log_probability(self, text: str, finished: bool = True) -> float:
        """Of a whole line, or of the start of one."""
        symbols = _symbols(text, finished)
        return sum(map(self._log_probability, symbols, symbols[1:], symbols[2:]))


@cache
def shipped_trigram() -> Trigram:
    with np.load(SHIPPED_TRIGRAM) as arrays:
        return Trigram(arrays["grams"], arrays["counts"])
