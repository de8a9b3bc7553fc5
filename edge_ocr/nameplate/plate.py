"""The layout of a plate: lines joined into phrases, and captions tied to their values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calibration.geometry import Quad, quad_size
from edge_ocr.nameplate.captions import OTHER, find_captions
from edge_ocr.nameplate.letters import as_printed, plain
from edge_ocr.results import Line, corners_of, quad_of

TAKEN = "|"
"""Stands for each character that a rule has explained, so that no later rule reads it again."""

# In text heights.
_WIDEST_SPACE = 0.9
_FARTHEST_BESIDE = 16
_FARTHEST_BELOW = 2.2

_SEPARATORS = " .:=#,;-_"
_RATING = re.compile(r"(?<=[\w,]) [\dx/.,]+ ?(?:V|Hz|\(\d)")
_BARE_NUMBER = re.compile(r"^\d+$")
_UNIT_ALONE = re.compile(r"[(\[/]?(k?V|k?A|Hz)[)\]]?")


class Phrase:
    """Lines that follow one another closely on one baseline."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.texts = [as_printed(line.text) for line in lines]
        self.text = " ".join(self.texts)
        self.free = plain(self.text)
        """The plain text, less what is `TAKEN`."""
        first, last = lines[0].quad, lines[-1].quad
        self.quad = quad_of((first[0], last[1], last[2], first[3]))
        self.height = quad_size(self.quad)[1]


@dataclass(frozen=True)
class Span:
    phrase: Phrase
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.phrase.text[self.start : self.end]

    @property
    def free(self) -> str:
        return self.phrase.free[self.start : self.end]

    @property
    def before(self) -> str:
        return self.phrase.free[: self.start]

    @property
    def after(self) -> str:
        return self.phrase.free[self.end :]

    def _pieces(self) -> Iterator[tuple[Line, float, float]]:
        """Each line touched, with the shares of its length at which the span starts and ends."""
        offset = 0
        for line, text in zip(self.phrase.lines, self.phrase.texts, strict=True):
            start, end = max(self.start - offset, 0), min(self.end - offset, len(text))
            if start < end:
                yield line, start / len(text), end / len(text)
            offset += len(text) + 1

    @property
    def lines(self) -> list[Line]:
        return [line for line, _, _ in self._pieces()]

    @property
    def confidence(self) -> float:
        return min(line.confidence for line in self.lines)

    @property
    def quad(self) -> Quad:
        """Estimated as if the characters of a line were equally wide."""
        pieces = list(self._pieces())
        edges = []
        for line, share in (pieces[0][:2], pieces[-1][::2]):
            quad = quad_of(line.quad)
            edges.append(quad[[0, 3]] + (quad[[1, 2]] - quad[[0, 3]]) * share)
        return np.array([edges[0][0], edges[1][0], edges[1][1], edges[0][1]], np.float32)

    def part(self, start: int, end: int) -> "Span":
        return Span(self.phrase, self.start + start, self.start + end)

    def trimmed(self, characters: str = _SEPARATORS + TAKEN) -> "Span":
        start = len(self.free) - len(self.free.lstrip(characters))
        return self.part(start, start + len(self.free.strip(characters)))

    def take(self) -> None:
        self.phrase.free = self.before + TAKEN * (self.end - self.start) + self.after


@dataclass(frozen=True)
class Slot:
    """Where a caption's value should stand."""

    caption: Span
    value: Span
    unit: str
    """Tables print the unit with the caption, or in a column of its own."""
    below: bool


@dataclass(frozen=True)
class Candidate:
    """One reading of a field. The one of the highest rank is given."""

    text: str
    confidence: float
    quad: Quad
    rank: float
    doubt: str | None = None
    parsed: dict[str, Any] = field(default_factory=dict)
    usual: bool = False
    """Many plates print this very value, so it is worth giving even from a poorly read line."""
    span: Span | None = None
    """The print that `text` spells, perhaps otherwise than it was read."""


def _offsets(quads: Quad) -> tuple[Quad, Quad, Quad, Quad]:
    """How each quad (column) lies from each other (row), in the row's direction and text heights.

    Gives the gap after the row's end, the shift between their starts, the drop and the height.
    """
    starts, ends = (quads[:, 0] + quads[:, 3]) / 2, (quads[:, 1] + quads[:, 2]) / 2
    heights = np.array([max(quad_size(quad)[1], 1.0) for quad in quads])
    runs = ends - starts
    lengths = np.linalg.norm(runs, axis=1, keepdims=True)
    # A short word's own direction is unsure, so it leans on that of the whole plate.
    common = runs.sum(axis=0) / max(float(lengths.sum()), 1e-6)
    along = runs + common * 6 * heights[:, None]
    along /= np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-6) * heights[:, None]
    from_end, from_start = starts[None] - ends[:, None], starts[None] - starts[:, None]
    gap, shift = (np.einsum("ijk,ik->ij", offset, along) for offset in (from_end, from_start))
    drop = np.einsum("ijk,ik->ij", from_end, along[:, ::-1] * (-1, 1))
    return gap, shift, drop, heights[None] / heights[:, None]


def _phrases(lines: Sequence[Line]) -> list[Phrase]:
    gap, shift, drop, height = _offsets(np.array([line.quad for line in lines], np.float32))
    joins = (
        (gap > -1) & (gap < _WIDEST_SPACE) & (shift > 0.3) & (abs(drop) < 0.45) & (abs(np.log(height)) < 0.5)
    )
    following: dict[int, int] = {}
    for left, right in sorted(np.argwhere(joins).tolist(), key=lambda pair: abs(gap[pair[0], pair[1]])):
        if left not in following and right not in following.values():
            following[left] = right
    phrases = []
    for first in sorted(set(range(len(lines))) - set(following.values())):
        chain = [first]
        while chain[-1] in following:
            chain.append(following[chain[-1]])
        phrases.append(Phrase([lines[index] for index in chain]))
    return sorted(phrases, key=lambda phrase: float(phrase.quad[0, 1]))


def joined(lines: Sequence[Line]) -> list[Line]:
    """A line finder parts one printed line at its wider spaces. This puts the parts together again."""
    whole = []
    for phrase in _phrases(lines) if lines else []:
        parts = phrase.lines
        text, seen = " ".join(part.text for part in parts), " ".join(part.seen or part.text for part in parts)
        confidence = min(part.confidence for part in parts)
        whole.append(Line(text, confidence, corners_of(phrase.quad), None if seen == text else seen))
    return whole


class Plate:
    """The print on one device. Rules take what they explain, so their order matters."""

    def __init__(self, lines: Iterable[Line]) -> None:
        printed = [line for line in lines if line.text.strip()]
        self.phrases = _phrases(printed) if printed else []
        self.slots: dict[str, list[Slot]] = defaultdict(list)
        self.captioned: set[str] = set()
        """The kinds of caption seen, with a value or without."""
        if printed:
            self._gap, self._shift, self._drop, _ = _offsets(np.array([p.quad for p in self.phrases]))
            self._captions = [find_captions(phrase.free) for phrase in self.phrases]
            for index in range(len(self.phrases)):
                self._find_slots(index)
        for slot in self.slots[OTHER]:
            # What stands below such a caption is too often something else.
            if not slot.below:
                rating = _RATING.search(slot.value.free)
                (slot.value.part(0, rating.start()) if rating else slot.value).take()

    def _beside(self, index: int) -> list[int]:
        gap, drop = self._gap[index], abs(self._drop[index])
        near = np.flatnonzero((gap > -0.8) & (gap < _FARTHEST_BESIDE) & (drop < 0.75 + 0.02 * gap))
        return sorted(set(near.tolist()) - {index}, key=lambda other: gap[other] + 4 * drop[other])

    def _below(self, index: int) -> list[int]:
        drop = self._drop[index]
        under = (self._gap[index] < 0) & (self._shift[index] > -3)
        near = np.flatnonzero(under & (drop > 0.6) & (drop < _FARTHEST_BELOW))
        return sorted(near.tolist(), key=lambda other: drop[other])

    def _opening(self, index: int) -> Span:
        """A phrase up to its first caption."""
        phrase, captions = self.phrases[index], self._captions[index]
        return Span(phrase, 0, captions[0][1] if captions else len(phrase.text)).trimmed()

    def _find_slots(self, index: int) -> None:
        phrase, captions = self.phrases[index], self._captions[index]
        ends = [start for _, start, _ in captions[1:]] + [len(phrase.text)]
        for (kind, start, end), value_end in zip(captions, ends, strict=False):
            self.captioned.add(kind)
            caption, unit = Span(phrase, start, end), ""
            places = [(Span(phrase, end, value_end).trimmed(_SEPARATORS + "/"), False)]
            if not re.search(r"\d", phrase.free[end:]):
                places += [(self._opening(other), False) for other in self._beside(index)[:2]]
                places += [(self._opening(other), True) for other in self._below(index)[:1]]
            for place, below in places:
                if kind != "accuracy_class" and (found := _UNIT_ALONE.fullmatch(place.free)):
                    unit = found[1]
                elif re.search(r"\w", place.free):
                    self.slots[kind].append(Slot(caption, place, unit, below))
                    # "Type and version" may still have its value in the next column.
                    if place.phrase is not phrase or re.search(r"[\dA-Z]", place.free):
                        break

    def find(self, pattern: re.Pattern[str]) -> Iterator[tuple[Span, re.Match[str]]]:
        """Every match in what is not yet taken. A group named `value` narrows the span."""
        group = "value" if "value" in pattern.groupindex else 0
        for phrase in self.phrases:
            for found in pattern.finditer(phrase.free):
                yield Span(phrase, *found.span(group)), found

    def in_slots(self, kind: str, pattern: re.Pattern[str]) -> Iterator[tuple[Span, Slot]]:
        """The matches with which the values of these captions begin."""
        for slot in self.slots[kind]:
            if found := pattern.match(slot.value.free):
                yield slot.value.part(*found.span("value" if "value" in pattern.groupindex else 0)), slot

    def has_caption(self, kind: str, span: Span) -> bool:
        return any(
            slot.value.phrase is span.phrase and span.start < slot.value.end and slot.value.start < span.end
            for slot in self.slots[kind]
        )

    def stacked(self, upper: re.Pattern[str], lower: re.Pattern[str]) -> Iterator[tuple[Span, Span]]:
        """Where a phrase ends in `upper`, and `lower` stands right below that."""
        for top, _ in self.find(upper):
            for bottom, _ in self.find(lower):
                along, down = np.linalg.lstsq(
                    (top.quad[[1, 3]] - top.quad[0]).T, bottom.quad.mean(axis=0) - top.quad[0], rcond=None
                )[0]
                if -0.25 < along < 1.25 and 0.4 < down - 0.5 < _FARTHEST_BELOW:
                    yield top, bottom

    def numbers_before(self, unit: str) -> Iterator[Span]:
        """Bare numbers with this unit in the next column."""
        for span, _ in self.find(_BARE_NUMBER):
            if self.unit_beside(span) == unit:
                yield span

    def says(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(plain(phrase.text)) for phrase in self.phrases)

    def unit_beside(self, number: Span) -> str:
        """The unit that a table prints in the next column, if any."""
        neighbours = [] if number.after else self._beside(self.phrases.index(number.phrase))[:1]
        return "".join(found[1] for i in neighbours if (found := _UNIT_ALONE.fullmatch(self.phrases[i].free)))
