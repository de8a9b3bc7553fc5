"""What the beam searches of all text decoders share: they may settle doubt, and nothing else."""

import heapq
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeVar

from edge_ocr.language.guide import Guide

K = TypeVar("K")

CLEAR = 0.9
"""A character of at least this probability stays as it was seen."""
BEAM_WIDTH = 12
_FAINTEST_RIVAL = 0.02
# The picture alone preferred another text, so this one is less than a coin toss, and no field accepts it.
_MOST_CONFIDENCE_OF_A_CHANGE = 0.45


class Reading(NamedTuple):
    text: str
    confidence: float
    seen: str | None = None
    """What the picture alone gave, if the search chose another text."""


@dataclass(frozen=True)
class Spelling:
    """A line as the picture alone gives it. An empty character is a decoder's end mark."""

    characters: Sequence[str]
    probabilities: Sequence[float]

    @property
    def reading(self) -> Reading:
        """As sure as its weakest character. Whether a gap counts as a space says little about the rest."""
        text = "".join(self.characters).strip()
        weights = (p for c, p in zip(self.characters, self.probabilities, strict=True) if c != " ")
        return Reading(text, min(weights) if text else 0.0)

    def allows(self, text: str) -> bool:
        """Whether `text` differs only where a character was in doubt."""
        runs = groupby(zip(self.characters, self.probabilities, strict=True), lambda pair: pair[1] >= CLEAR)
        marked = "".join("".join(c for c, _ in run) if clear else "\n" for clear, run in runs)
        first, *rest = marked.split("\n")
        if not rest:
            return text == first
        *inner, last = rest
        place = len(first)
        for run in inner:
            if (found := text.find(run, place)) < 0:
                return False
            place = found + len(run)
        return text.startswith(first) and text[place:].endswith(last)


def rivals(classes: Sequence[int], probabilities: Sequence[float]) -> list[tuple[int, float]]:
    """Of one step's classes, best first, those that the picture leaves open."""
    if probabilities[0] >= CLEAR:
        return [(classes[0], probabilities[0])]
    least = _FAINTEST_RIVAL * probabilities[0]
    return [(index, p) for index, p in zip(classes, probabilities, strict=True) if p >= least]


def strongest(paths: Mapping[K, float], width: int, prior: Callable[[K], float]) -> dict[K, float]:
    """The beam: the paths whose log probability and prior add up to the most."""
    if len(paths) <= width:
        return dict(paths)
    return dict(heapq.nlargest(width, paths.items(), lambda path: math.log(path[1]) + prior(path[0])))


def settled(seen: Spelling, search: Callable[[Guide], Mapping[str, float]], guide: Guide | None) -> Reading:
    """`search` gives texts with their probabilities. It is run only for a line with doubt."""
    plain = seen.reading
    if not guide or plain.confidence >= CLEAR or not plain.text:
        return plain
    scores = {text: math.log(p) + guide.score(text) for text, p in search(guide).items() if text.strip()}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    best = next(filter(seen.allows, ranked), plain.text).strip()
    if best == plain.text:
        return plain
    return Reading(best, min(plain.confidence, _MOST_CONFIDENCE_OF_A_CHANGE), plain.text)
