"""Electrical ratings, which their units give away: voltage, current, frequency and meter constant."""

import itertools
import math
import re
from collections.abc import Iterator

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from edge_ocr.nameplate.letters import as_digits, plain
from edge_ocr.nameplate.plate import Candidate, Plate, Span
from edge_ocr.nameplate.values import NUMBER, SURE, take_value, to_float

_USUAL_VOLTS = {57.7, 58, 63.5, 100, 110, 115, 120, 127, 208, 220, 230, 240, 277, 380, 400, 415, 440, 480}
_USUAL_BASIC_AMPERES = {0.3, 1, 1.5, 2, 2.5, 3, 5, 10, 15, 20, 30, 40, 50}
_USUAL_MAX_AMPERES = {1.2, 2, 6, 10, 15, 20, 30, 32, 40, 45, 50, 60, 63, 65, 80, 85, 90, 100, 120, 200, 320}
_MOST_TRANSFORMER_FED_AMPERES = 10

# Patterns see plain text, in which the Russian units read "B", "A", "ru" and "kBT".
_START = r"(?<!\d)(?<!\d[.,])"
_POLES = r"(?:[123] ?[xX] ?)"
_SCALAR = rf"{NUMBER}(?: ?/ ?√3)?(?: ?± ?(?:\d ?[xX] ?)?{NUMBER} ?%)?"
_LEVELS = rf"{_POLES}?\(?{_SCALAR}(?: ?(?:/|-|~|\.{{2,3}}) ?{_POLES}?{_SCALAR}){{0,5}}\)?"
_VOLTAGE = re.compile(
    rf"{_START}(?:{_POLES}?{NUMBER} ?V ?[-/~] ?)?{_LEVELS} ?(?:[kK]?[Vv](?: ?[AD]C)?|B)"
    r"(?![A-Za-z]|\d{1,2}\b(?![(.,-]))"
)
_METER_CURRENT = re.compile(
    rf"(?:{_START}{_POLES}?(?:{NUMBER} ?[-~] ?)?{NUMBER}|(?<![A-Za-z])S) ?A? ?"
    r"\( ?[\dO]+(?:[.,] ?\d+)? ?A? ?\)(?: ?A)?"
)
_CURRENT_WITH_ONE_BRACKET = re.compile(
    rf"{_START}(?<![A-Za-z/x-])({NUMBER}) ?(?:[\[{{tIl](\d+)\)|\((\d+)[\]}}JjIl]) ?A"
)
_MAX_CURRENT = re.compile(rf"(?<![A-Za-z])[Il] ?max\.? ?[=:]? ?(?P<value>{NUMBER} ?A)")
_BASIC_CURRENT = re.compile(rf"(?<![A-Za-z])(?:TA|[Il] ?(?:b|ref)) ?[=:]? ?({NUMBER})|({NUMBER}) ?TA\b")
_CURRENT = re.compile(rf"{_START}(?<![A-Za-z]-)(?<![A-Z]){_LEVELS} ?(?:k?A|Amps?)(?![A-Za-z]|-\w)")
_ANSI_CURRENT = re.compile(r"(?<![A-Za-z])C(?:L|LASS) ?(?:10|20|100|200|320|480)(?![\d.])")
_ANSI_PLATE = re.compile(r"ANSI|Kh|FM ?\d|TA\b|TA ?\d|60 ?H|CL ?\d{3}")
_FREQUENCY = re.compile(r"(?:[5S6][0O] ?[/-] ?)?(?:[5S6][0O]|400|16[.,]7) ?(?:H[zZ2]|hz|[rT]u\b)")
_CONSTANT = re.compile(
    rf"{_START}(?P<count>(?:[125]0|100) 000|\d(?-i:[\dO])*(?:[.,]\d+)?) ?"
    rf"(?P<per>[^\W\d]{{1,8}}(?: ?[^\W\d])?)\.? ?[/ ] ?"
    r"\(?(?P<unit>k ?(?:W|BT|var)[ ·.-]{0,2}[hч])\)?",
    re.IGNORECASE,
)
_COUNT_ALONE = re.compile(rf"{_START}\d{{1,4}}00(?: ?[^\W\d]{{1,4}} ?/)?$")
_COUNTED_UNIT = re.compile(r"(?i)(?<!\w)(?:[^\W\d]{1,4} ?/ ?)?k ?(?:W|BT|var)[ ·.-]{0,2}[hч]")
_PER_WORDS = "imp rev r u obr ot vòng pulses giri tr put имп об 转".split()
_RECIPROCAL_CONSTANT = re.compile(
    rf"(?<![A-Za-z])Kh ?=? ?({NUMBER})|{_START}({NUMBER}) ?(?:Kh\b|Wh ?/ ?(?:imp|rev|r|pulse)\b)"
)
_BARE_VALUE = re.compile(rf"{_LEVELS}(?![\w%(]| ?[a-zA-Z%])")
_THREE_PHASES = re.compile(r"(?i)(?<![\d.])3 ?-?(?:ph|~|p ?[34] ?w)|three.?phase|三相|drehstrom|tri[fp]h?as")
_FOUR_WIRES = re.compile(r"(?i)(?<![\d.])4 ?-?(?:wire|w\b)|four.?wire|四线")


def _numbers(text: str) -> list[float]:
    """In volts or amperes, without the count of phases and the range of taps."""
    bare = re.sub(rf"± ?(?:\d ?[xX] ?)?{NUMBER} ?%|{_START}{_POLES}|√3", "", plain(text))
    scale = 1000 if re.search("[kK][VvAB]", bare) else 1
    return [round(to_float(number) * scale, 6) for number in re.findall(NUMBER, bare)]


def _measures(plate: Plate, kind: str, pattern: re.Pattern[str]) -> Iterator[tuple[Span, str, bool]]:
    """Values with their unit, then those that only a caption explains; and whether each has a caption."""
    for span, _ in plate.find(pattern):
        yield span, span.text, plate.has_caption(kind, span)
    for span, slot in plate.in_slots(kind, _BARE_VALUE):
        yield span, f"{span.text} {slot.unit or plate.unit_beside(span)}".strip(), True


def _unit_doubt(text: str) -> str | None:
    return None if text[-1].isalpha() else "no_unit"


def voltages(plate: Plate) -> Iterator[Candidate]:
    for span, text, captioned in _measures(plate, "voltage", _VOLTAGE):
        levels = _numbers(text)
        pairs = map(sorted, itertools.pairwise(levels))
        to_neutral = [low for low, high in pairs if math.isclose(high, low * math.sqrt(3), rel_tol=0.03)]
        volts = max(to_neutral or levels, default=0)
        usual = volts in _USUAL_VOLTS
        # Alone, "4kV" is a test voltage, "12V" an output's rating and "22B" part of a code.
        if not volts or not (captioned or usual or (len(levels) > 1 and "V" in text)):
            continue
        polyphase = bool(to_neutral or re.match("3 ?[xX]", span.free))
        parsed = {"volts": volts, "phases": 1}
        if polyphase or plate.says(_THREE_PHASES):
            parsed |= {"phases": 3, "wires": 4 if to_neutral or plate.says(_FOUR_WIRES) else 3}
        yield take_value(span, text, 2 * captioned + polyphase, usual, parsed, _unit_doubt(text))


def _amperes(basic: float | None, most: float) -> dict[str, float | None]:
    return {"basic_amperes": basic, "max_amperes": most}


def _current_range(span: Span, text: str, rank: float) -> Iterator[Candidate]:
    """Basic and maximum current, perhaps after a minimum. A range that no meter has was misread."""
    span.take()
    *lower, most = _numbers(text)
    basic = lower[-1] if lower else 0
    if not 0 < basic < most or lower[0] > basic or most / basic > (25 if len(lower) == 1 else 500):
        return
    if most / basic >= 50:
        # China's newer plates give the transitional current where European ones give the reference.
        basic = round(basic * (20 if most <= _MOST_TRANSFORMER_FED_AMPERES else 10), 6)
    usual = basic in _USUAL_BASIC_AMPERES and most in _USUAL_MAX_AMPERES
    yield take_value(span, text, rank, usual, _amperes(basic, most))


def currents(plate: Plate) -> Iterator[Candidate]:
    for span, found in plate.find(_METER_CURRENT):
        if "A" in found[0] or plate.has_caption("current", span):
            yield from _current_range(span, as_digits(span.text), 3)
    for span, found in plate.find(_CURRENT_WITH_ONE_BRACKET):
        basic, most = filter(None, found.groups())
        yield from (one for one in _current_range(span, f"{basic}({most})A", 1) if one.usual)
    # On other plates, "CL10" is class 1.0 with its point missed.
    ansi = plate.find(_ANSI_CURRENT) if plate.says(_ANSI_PLATE) else ()
    for span, _ in itertools.chain(ansi, plate.find(_MAX_CURRENT)):
        basic = next((to_float(found[1] or found[2]) for _, found in plate.find(_BASIC_CURRENT)), None)
        most = _numbers(span.text)[0]
        yield take_value(span, span.text, 3, most in _USUAL_MAX_AMPERES, _amperes(basic, most))
    for span, text, captioned in _measures(plate, "current", _CURRENT):
        most = max(_numbers(text), default=0)
        if re.fullmatch(rf"{_POLES}?{NUMBER} ?- ?{NUMBER} ?A", plain(text)):
            yield from _current_range(span, text, 2)
        elif most and (captioned or "/" in text or (most < 1000 and span.confidence >= SURE)):
            # On a meter, a lone "30A" is more often the end of "5-30A" than the whole rating.
            doubt = _unit_doubt(text) if captioned else "no_caption"
            yield take_value(span, text, 2 * captioned, False, _amperes(None, most), doubt)


def frequencies(plate: Plate) -> Iterator[Candidate]:
    for span, printed, captioned in _measures(plate, "frequency", _FREQUENCY):
        text = as_digits(re.sub("[rT]u$", "Гц", re.sub("H[2Z]$", "Hz", printed)))
        hertz = _numbers(text)[0]
        if 16 <= hertz <= 400:
            yield take_value(span, text, captioned, hertz in (50, 60), {"hertz": hertz})
    for span in plate.numbers_before("Hz"):
        if span.text in ("50", "60"):
            yield take_value(span, f"{span.text} Hz", -1, True, {"hertz": float(span.text)})


def _per_word(read: str, confidence: float) -> str | None:
    """What a constant counts, spelled right. An unknown word is taken only from a sure read."""
    known = process.extractOne(
        read.lower(), _PER_WORDS, scorer=Levenshtein.distance, score_cutoff=len(read) > 1
    )
    if known:
        return known[0] if known[1] else read
    return read if confidence >= SURE else None


def _constant(span: Span, printed: str, found: re.Match[str]) -> Iterator[Candidate]:
    """`found` is the match in the plain form of `printed`."""
    start, end = found.span("per")
    count, read = as_digits(printed[found.start() : start]), printed[start:end]
    if read.lower() == "mp" and count.endswith("01"):  # That is the "i".
        count = count[:-1]
    number = to_float(re.sub(r"(?<!^0)[ ,.](?=\d00\b)", "", count))
    if number and (per := _per_word(read, span.confidence)):
        unit = printed[end : found.end()]
        text = count + per + (unit if "/" in unit else f"/{unit.strip()}")
        active = "var" not in found["unit"].lower()
        # Of a normal and a test constant, the normal one is the smaller.
        rank = 3 * active - math.log10(number)
        yield take_value(span, text, rank, number % 25 == 0, {"per_kwh" if active else "per_kvarh": number})


def constants(plate: Plate) -> Iterator[Candidate]:
    for span, found in plate.find(_CONSTANT):
        yield from _constant(span, span.phrase.text, found)
    # Beside the pulse lamp there is often room only for two short rows.
    for top, bottom in plate.stacked(_COUNT_ALONE, _COUNTED_UNIT):
        printed = f"{top.text} {bottom.text}".replace("/ ", "/")
        if whole := _CONSTANT.match(plain(printed)):
            yield from _constant(top, printed, whole)
    for span, found in plate.find(_RECIPROCAL_CONSTANT):
        if watt_hours := to_float(found[1] or found[2]):
            yield take_value(span, span.text, 0, False, {"per_kwh": round(1000 / watt_hours, 3)})
