"""The figures by which readers are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from rapidfuzz.distance import Levenshtein

from edge_ocr.results import Result

ACCEPT_LINE_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Attempt:
    truths: Sequence[str]
    """The label, then any others that are equally right."""
    text: str
    accepted: bool

    @classmethod
    def of_result(cls, truths: Sequence[str], result: Result, as_line: bool) -> "Attempt":
        if as_line:
            return cls(truths, result.lines[0].text, result.lines[0].confidence >= ACCEPT_LINE_CONFIDENCE)
        # Counters in much of the world print a decimal comma, and people copy it.
        truths = [truth.replace(",", ".") for truth in truths]
        best = next(iter(result.registers), None)
        return cls(truths, best.text, best.accepted) if best else cls(truths, "", False)

    @property
    def distance(self) -> int:
        """Only spaces are ignored. A lost point or leading zero is an error."""
        return min(
            Levenshtein.distance("".join(truth.split()), "".join(self.text.split())) for truth in self.truths
        )

    @property
    def right(self) -> bool:
        return self.distance == 0

    @property
    def character_accuracy(self) -> float:
        return max(0, 1 - self.distance / max(1, len("".join(self.truths[0].split()))))


@dataclass(frozen=True)
class Scores:
    samples: int
    word_accuracy_percent: float
    character_accuracy_percent: float
    mean_edit_distance: float
    wrong_among_accepted_percent: float | None
    refused_percent: float


def _percent(shares: Sequence[float]) -> float:
    return round(100 * fmean(shares), 2)


def score(attempts: Sequence[Attempt]) -> Scores:
    wrong = [not attempt.right for attempt in attempts if attempt.accepted]
    return Scores(
        len(attempts),
        _percent([attempt.right for attempt in attempts]),
        _percent([attempt.character_accuracy for attempt in attempts]),
        round(fmean(attempt.distance for attempt in attempts), 3),
        _percent(wrong) if wrong else None,
        _percent([not attempt.accepted for attempt in attempts]),
    )
