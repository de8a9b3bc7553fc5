"""Runs the rules over one device's print, and chooses each field."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from calibration.geometry import Quad
from edge_ocr.meters import distance_outside
from edge_ocr.nameplate import identities, marks, names, ratings
from edge_ocr.nameplate.barcodes import Barcode
from edge_ocr.nameplate.identities import Inspect
from edge_ocr.nameplate.letters import CIRCLED, as_printed, key
from edge_ocr.nameplate.plate import Candidate, Plate
from edge_ocr.results import Field, Line, corners_of

FIELD_NAMES = (
    "manufacturer",
    "model",
    "serial",
    "asset_code",
    "voltage",
    "current",
    "frequency",
    "constant",
    "accuracy_class",
    "year",
    "standard",
)
IDENTITIES = ("serial", "asset_code")

_LEAST_CONFIDENCE = 0.3
_CLEAR_LEAD = 0.55
_OUTLINE_TOLERANCE = 0.12


class Nameplate(NamedTuple):
    fields: dict[str, Field]
    """In the order of `FIELD_NAMES`."""
    respelled: dict[Line, Line]
    """Each line in which a field's form corrected a character, and the line so corrected."""


def _placed(found: Candidate, outline: Quad) -> Candidate:
    """Print outside the outline may be that of a neighbour which the detector missed."""
    beyond = distance_outside(outline, found.quad) - _OUTLINE_TOLERANCE
    return replace(found, rank=found.rank - 6 * beyond, doubt="outside_meter") if beyond > 0 else found


def _rivals(other: Candidate, best: Candidate) -> bool:
    # Of two good identities, the next picture might show only the other, and so suggest a swap.
    is_a_good_identity = "key" in other.parsed and not other.doubt
    return key(other.text) not in key(best.text) and (
        is_a_good_identity or other.rank > best.rank - _CLEAR_LEAD
    )


def _choose(candidates: Iterable[Candidate]) -> Candidate | None:
    legible = (found for found in candidates if found.usual or found.confidence >= _LEAST_CONFIDENCE)
    ranked = sorted(legible, key=lambda found: -found.rank)
    if not ranked:
        return None
    best = ranked[0]
    doubt = best.doubt or ("ambiguous" if any(_rivals(other, best) for other in ranked[1:]) else None)
    return replace(best, doubt=doubt)


def _field(best: Candidate) -> Field:
    return Field(best.text, best.confidence, not best.doubt, corners_of(best.quad), best.parsed, best.doubt)


def _respelled(chosen: Iterable[Candidate]) -> dict[Line, Line]:
    lines: dict[Line, Line] = {}
    for found in chosen:
        if not found.span or len(found.span.lines) != 1 or found.span.text in CIRCLED:
            continue
        read, (line,) = found.span.text, found.span.lines
        # A unit from another column, or a change of spacing, corrects no character.
        if not found.text.replace(" ", "").startswith(read.replace(" ", "")):
            text = as_printed(lines.get(line, line).text).replace(read, found.text, 1)
            lines[line] = replace(line, text=text, seen=line.seen or line.text)
    return lines


def read_nameplate(
    lines: Iterable[Line], barcodes: Sequence[Barcode], inspect: Inspect, outline: Quad
) -> Nameplate:
    """What these lines and codes of one device show."""
    plate = Plate(lines)
    # From the most distinctive form to the least: a standard's year is then no year of manufacture.
    rules = {
        "standard": marks.standards(plate),
        "constant": ratings.constants(plate),
        "frequency": ratings.frequencies(plate),
        "voltage": ratings.voltages(plate),
        "current": ratings.currents(plate),
        "accuracy_class": marks.accuracy_classes(plate),
        "asset_code": identities.asset_candidates(plate, barcodes, inspect),
        "serial": identities.serial_candidates(plate, barcodes, inspect),
        "year": marks.years(plate),
        "model": names.models(plate),
        "manufacturer": names.manufacturers(plate),
    }
    chosen = {
        name: _choose(_placed(found, outline) for found in candidates) for name, candidates in rules.items()
    }
    best = {name: found for name in FIELD_NAMES if (found := chosen[name])}
    return Nameplate({name: _field(found) for name, found in best.items()}, _respelled(best.values()))
