"""What the rules for numeric fields share."""

import re
from typing import Any

from edge_ocr.nameplate.plate import Candidate, Span

NUMBER = r"\d+(?:(?:,|\. ?)\d+)?"
"""Readers often put a space after a decimal point."""

SURE = 0.9
_SURE_IF_USUAL = 0.5


def to_float(number: str) -> float:
    return float(number.replace(",", ".").replace(" ", ""))


def take_value(
    span: Span, text: str, rank: float, usual: bool, parsed: dict[str, Any], doubt: str | None = None
) -> Candidate:
    """A value that plates often print needs less of the reader than one they seldom do."""
    span.take()
    if span.confidence < (_SURE_IF_USUAL if usual else SURE):
        doubt = "low_confidence"
    rank += usual + span.confidence / 2
    return Candidate(
        re.sub(r"(?<=\d\.) (?=\d)", "", text), span.confidence, span.quad, rank, doubt, parsed, usual, span
    )
