"""The standard, the accuracy class and the year."""

import re
from collections.abc import Iterator

from edge_ocr.nameplate.letters import CIRCLED, MONTH_NAME, as_digits
from edge_ocr.nameplate.plate import TAKEN, Candidate, Plate
from edge_ocr.nameplate.values import NUMBER, take_value, to_float

YEAR = r"(?:19[5-9]|20[0-4])\d"

_LATER_IN_LIST = 0.6
"""Plates list what holds for active energy first."""

_STANDARD = re.compile(
    r"(?:(?<![A-Za-z])(?:(?:(?:BS|DIN|PN|SFS)[ -]?)?(?:[I1l]EC|EN)(?:/EN)?|IS|BS|NBR|TCVN|SNI|VDE)[ :]{0,2}"
    r"|(?P<chinese>G[B8]|JB|DL) ?(?P<advisory>/? ?[TI](?=[ \d])|/)? ?|Q ?/ ?GDW ?|JJG ?"
    r"|(?P<gost>[rTF]?[Oo0][Cc]T) ?(?P<russian>P)? ?|(?:ANSI|IEEE) ?C(?=\d\d\.))"
    r"(?P<number>\d{5}[. ]{0,2}\d{3} ?(?:19|20)\d\d"
    r"|(?:\d{3,5}|(?<= )[Il]\d{4}|(?<=C)\d\d)(?:(?:\. ?| (?=\d{2,3}-))\d{1,3}(?!\d))*(?: ?- ?\d{1,2}(?!\d))*"
    r"(?: ?[-:] ?(?:19|20)\d\d)?)(?!\d)"
)
_UNPUNCTUATED = re.compile(r"(\d{5})[. ]{0,2}(\d{3}) ?(\d{4})")
_CLASS = r"(?:0[.,] ?[125] ?[Ss]?|[123](?:[.,]0)?[Ss]?|[ABCD]|(?:5|10)P\d\d?)"
_CAPTIONED_CLASS = re.compile(rf"\(?(?P<value>{_CLASS})(?![A-Za-z\d]|[.,]\d)")
_MARKED_CLASS = re.compile(
    rf"[{''.join(CIRCLED)}]|(?<![A-Za-z\d.]){_CLASS}(?= ?级)|(?<![\w.])0[.,][25]S(?!\w)|^[12]\.0$"
)
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DATE = re.compile(
    rf"(?<![\d/.,-])(?:(?:[0-3]?\d[./-])?{_MONTH} ?[./-] ?|(?i:{MONTH_NAME})-?|(?<![A-Za-z])(?<![A-Za-z]-))"
    rf"(?P<value>{YEAR})(?:(?P<word> ?年| ?r\b)"
    rf"|(?:[./-] ?{_MONTH}(?:[./-][0-3]?\d)?)?(?![\dA-Za-z]|[/.,-]\d| ?k?[WVg]\b| ?kVA| ?mm))"
)


def _issuer(printed: str, found: re.Match[str]) -> str:
    """A standard's letters, spelled right."""
    if found["gost"]:
        return "ГОСТ Р " if found["russian"] else "ГОСТ "
    if found["chinese"]:
        return (
            found["chinese"].replace("8", "B") + "/T" * bool(found["advisory"]) + " " * printed.endswith(" ")
        )
    return re.sub("^[1l]EC", "IEC", printed)


def standards(plate: Plate) -> Iterator[Candidate]:
    for order, (span, found) in enumerate(plate.find(_STANDARD)):
        issuer = _issuer(span.text[: -len(found["number"])], found)
        number = _UNPUNCTUATED.sub(r"\1.\2-\3", as_digits(found["number"]))
        number = re.sub(r"(?<=\d) (?=\d)", ".", number).replace(" ", "")
        yield take_value(span, issuer + number, -_LATER_IN_LIST * order, False, {})


def accuracy_classes(plate: Plate) -> Iterator[Candidate]:
    for span, _ in plate.in_slots("accuracy_class", _CAPTIONED_CLASS):
        # Of an active and a reactive class, the active one is the finer, or a letter.
        percent = re.match(NUMBER, span.free)
        yield take_value(span, span.text, 5 - min(to_float(percent[0]), 4) if percent else 5, True, {})
    for order, (span, _) in enumerate(plate.find(_MARKED_CLASS)):
        # Circled digits also number the items of a list.
        if not (span.text in CIRCLED and re.match(r" ?[A-Za-z][a-z]{3}", span.after)):
            yield take_value(span, CIRCLED.get(span.text, span.text), -_LATER_IN_LIST * order, False, {})


def years(plate: Plate) -> Iterator[Candidate]:
    for span, found in plate.find(_DATE):
        marked = bool(found["word"]) or plate.has_caption("year", span)
        is_a_model = plate.has_caption("model", span) and TAKEN not in span.before
        if marked or not is_a_model:
            yield take_value(span, found["value"], marked, marked, {"year": int(found["value"])})
