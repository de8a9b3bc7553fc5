"""Serial numbers and asset codes. A changed one means a changed meter, so they need the most proof."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rapidfuzz import fuzz

from calibration.geometry import Quad
from edge_ocr.nameplate import asset_codes
from edge_ocr.nameplate.barcodes import Barcode
from edge_ocr.nameplate.captions import BARE_NUMBER
from edge_ocr.nameplate.letters import as_digits, key
from edge_ocr.nameplate.marks import YEAR
from edge_ocr.nameplate.plate import Candidate, Plate, Slot, Span

Inspect = Callable[[Span], str | None]
"""Looks at a number in the picture again, and gives the reason not to trust it, if there is one."""

_NEAR_MISS_PERCENT = 70
_FEWEST_DIGITS = 4
_FEWEST_DIGITS_WITHOUT_CAPTION = 7
_SHORTEST_ASSET_CODE = 16
_LONGEST_SERIAL = 18  # A longer one is probably a misread asset code.
_WIDEST_GAP_AFTER_NO = 4  # In text heights.

_LONG_NUMBER = re.compile(rf"(?<![\dA-Z])\d(?: ?[\dOIl]){{{_SHORTEST_ASSET_CODE - 2},}} ?\d(?!\d)")
_SOUTHERN_GRID_CODE = re.compile(r"(?<![\dA-Z])0\d{4}[A-Z]{2}[\dA-Z]{17}(?![\dA-Z])")
_DIN_NUMBER = r"1 ?[A-Z]{3} ?[\dA-F]{2}(?: ?\d){8}"
_CAPTIONED = re.compile(
    rf"{_DIN_NUMBER}(?!\d)|(?:[A-Z]{{1,5}}[ /-]?){{0,2}}\d[\dA-Z]*"
    r"(?:(?: ?[-/] ?|[ .])[A-Z]{0,3}\d[\dA-Z]*)*(?:[ -][A-Z](?=$| ?\|))?(?![A-Za-z\d])"
)
_UNCAPTIONED = re.compile(rf"(?<![\w.,/+=-])(?:{_DIN_NUMBER}|[A-Z]{{0,3}}\d+(?:[- ]\d+)*)(?![\w,/(%-]|\.\d)")
_TRAILING_YEAR = re.compile(rf"(?<=\d{{5}})(?: ?[-/] ?| ){YEAR}$")
_WHEEL_SCALE = re.compile(r"[01 ]+")
_STANDARD_NUMBER = re.compile(rf"\d{{5}} \d{{2,3}}-{YEAR}")


def _asset_candidate(code: str, confidence: float, quad: Quad, evidence: list[str]) -> Candidate:
    rank, parsed = (confidence + len(evidence)) / 5, {"key": code}
    doubt = None if "barcode" in evidence and "print" in evidence else "unconfirmed"
    if asset_codes.is_valid(code):
        evidence = [*evidence, "check_digit"]
        if asset_codes.is_of_a_meter(code):
            rank += 4
            parsed["address"] = asset_codes.bus_address(code)
            doubt = None
        else:
            doubt = "not_a_meter_code"
    elif doubt and abs(len(code) - asset_codes.LENGTH) <= 1:
        doubt = "check_digit"
    return Candidate(code, confidence, quad, rank, doubt, parsed | {"evidence": evidence})


def _payloads(barcode: Barcode) -> list[str]:
    """The numbers in a code. A 2D code may list several, with labels."""
    din = re.findall(rf"(?:^|AA|\W)({_DIN_NUMBER})", barcode.text)
    return din or [part for part in re.split(r"[^A-Za-z\d-]+", barcode.text) if _digit_count(part) > 5]


def _digit_count(text: str) -> int:
    return sum(map(str.isdigit, text))


def _nearly(read: str, encoded: str) -> bool:
    return fuzz.ratio(read, encoded) >= _NEAR_MISS_PERCENT


def _contradicts(encoded: str, read: str) -> bool:
    """A code may wrap the serial number in more, but a digit or two more were probably missed in print."""
    return _nearly(read, encoded) and not (read in encoded and len(encoded) > len(read) + 2)


def asset_candidates(plate: Plate, barcodes: Sequence[Barcode], inspect: Inspect) -> Iterator[Candidate]:
    encoded = {
        payload: barcode
        for barcode in barcodes
        for payload in _payloads(barcode)
        if _LONG_NUMBER.fullmatch(payload) or _SOUTHERN_GRID_CODE.fullmatch(payload)
    }
    printed = [(span, as_digits(span.free).replace(" ", "")) for span, _ in plate.find(_LONG_NUMBER)]
    printed += [(span, span.free) for span, _ in plate.find(_SOUTHERN_GRID_CODE)]
    printed += [(span, key(span.free)) for span, _ in plate.in_slots("asset_code", _CAPTIONED)]
    for span, code in printed:
        has_asset_form = len(code) >= asset_codes.LENGTH - 1 or plate.has_caption("asset_code", span)
        if not has_asset_form and (plate.has_caption("serial", span) or plate.has_caption(BARE_NUMBER, span)):
            encoded.pop(code, None)
            continue
        if not has_asset_form and (len(span.lines) > 1 or _WHEEL_SCALE.fullmatch(code)):
            continue
        span.take()
        if code in encoded:
            yield _asset_candidate(code, 1.0, span.quad, ["print", "barcode"])
        elif asset_codes.is_valid(code) or not any(_nearly(code, payload) for payload in encoded):
            candidate = _asset_candidate(code, span.confidence, span.quad, ["print"])
            # One wrong string in ten passes the check digit.
            yield replace(candidate, doubt=candidate.doubt or inspect(span))
    for payload, barcode in encoded.items():
        yield _asset_candidate(payload, 1.0, barcode.quad, ["barcode"])


def _may_be_serial(span: Span) -> bool:
    """For a number without a caption. Licence numbers, standards and wheel scales are as long."""
    is_licence = span.before.rstrip().endswith(("制", "字")) or span.after.lstrip().startswith("号")
    return (
        _digit_count(span.text) >= _FEWEST_DIGITS_WITHOUT_CAPTION
        and len(span.lines) == 1
        and bool(re.search(r"\d{5}|\d{4} \d{4}|\d\d \d{3} \d{3}", span.free))
        and not (is_licence or _WHEEL_SCALE.fullmatch(span.free) or _STANDARD_NUMBER.fullmatch(span.free))
    )


def _is_unmistakable(slot: Slot) -> bool:
    """Whether a bare "No." stands close before its value, and after no word such as "Relay"."""
    gap = math.dist(slot.caption.quad[1], slot.value.quad[0]) / slot.caption.phrase.height
    return (
        gap < _WIDEST_GAP_AFTER_NO
        and not slot.below
        and not re.search(r"[A-Za-z]{2}[ .-]*$", slot.caption.before)
    )


def _printed_serials(plate: Plate) -> Iterator[tuple[Span, float]]:
    """Each with the worth of its caption: 2 if it can only mean a serial number, 0 if there is none."""
    for kind in ("serial", BARE_NUMBER):
        for span, slot in plate.in_slots(kind, _CAPTIONED):
            if _digit_count(span.text) >= _FEWEST_DIGITS + (kind == BARE_NUMBER):
                yield span, 2 if kind == "serial" or _is_unmistakable(slot) else 1
    for span, _ in plate.find(_UNCAPTIONED):
        if re.fullmatch(_DIN_NUMBER, span.free):
            yield span, 2.5
        elif _may_be_serial(span):
            yield span, 0


def serial_candidates(plate: Plate, barcodes: Sequence[Barcode], inspect: Inspect) -> Iterator[Candidate]:
    payloads = [key(payload) for barcode in barcodes for payload in _payloads(barcode)]
    printed = set()
    for whole, caption in _printed_serials(plate):
        span = whole.part(0, len(_TRAILING_YEAR.sub("", whole.free)))
        # The separator goes too, so that the year stands free.
        (whole if span == whole else whole.part(0, len(whole.text) - 4)).take()
        read = key(span.text)
        printed.add(read)
        evidence = ["print", *["caption"] * (caption >= 2), *["barcode"] * (read in payloads)]
        doubt = None
        if read in payloads:
            if caption < 2 and plate.captioned & {"serial", BARE_NUMBER}:
                doubt = "no_caption"
        elif any(_contradicts(payload, read) for payload in payloads):
            doubt = "barcode_differs"
        elif caption < 2:
            doubt = "no_caption"
        elif len(read) > _LONGEST_SERIAL:
            doubt = "check_digit"
        else:
            doubt = inspect(span)
        confidence = 1.0 if read in payloads else span.confidence
        rank = caption + (read in payloads) + confidence / 2
        yield Candidate(span.text, confidence, span.quad, rank, doubt, {"key": read, "evidence": evidence})
    for barcode in barcodes:
        for payload in _payloads(barcode):
            is_din = bool(re.fullmatch(_DIN_NUMBER, payload))
            stands_alone = payload == barcode.text and len(payload) < _SHORTEST_ASSET_CODE
            if (is_din or stands_alone) and key(payload) not in printed:
                parsed = {"key": key(payload), "evidence": ["barcode"]}
                yield Candidate(payload, 1.0, barcode.quad, 0.6 + is_din, "unconfirmed", parsed)
