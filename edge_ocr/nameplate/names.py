"""The maker and the model, which have no form of their own: captions, company words and size tell."""

import re
from collections.abc import Iterator

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from edge_ocr.nameplate import makers
from edge_ocr.nameplate.captions import find_captions
from edge_ocr.nameplate.letters import MONTH_NAME, key, plain
from edge_ocr.nameplate.plate import TAKEN, Candidate, Plate, Span
from edge_ocr.nameplate.values import SURE

_LEAST_CONFIDENCE_OF_A_GUESS = 0.7
_LETTER, _SYMBOL = "[A-Za-zА-я]", "[A-Za-zА-я0-9]"
_HAN = "\u4e00-\u9fff"

_BRANDS = {key(name): name for name in makers.LATIN_MAKERS + makers.UNRENDERED_MAKERS} | makers.LOGOS
_BRAND_KEYS = list(_BRANDS)
_EVERYDAY_BRANDS = {"STAR", "PEOPLE", "SECURE", "WISDOM", "SUNRISE", "FINDER"}
_CHINESE_BRAND = re.compile("|".join(makers.CHINESE_MAKERS))
_CHINESE_WORD = re.compile(f"[{_HAN}]+")
_CHINESE_COMPANY = re.compile(rf"[{_HAN}][{_HAN}() ]{{2,}}(?:有限.{{0,3}}公司|公司|厂(?![{_HAN}]))")
_LEGAL_FORM = re.compile("(?:有.责任|.限责任|有限.任|有限责.)公司$")
_NO_NAME = re.compile("(?:电子|电气|科技|仪器|仪表|集团|股份)*有限")
_LATIN_COMPANY = re.compile(
    r"(?<![\w(])(?:[A-Z(][\w&+.()'-]*,? (?:& |and )?){1,6}"
    r"(?:(?i:co\.?,? ?ltd|pvt\.? ?ltd|ltd|ltda|limited|gmbh(?: & co\.? ?kg)?|inc|corp|corporation|company"
    r"|industries|instruments)|LLC|JSC|AG|AB|Oyj?|A/S|S\.A|S\.p\.A|S\.r\.l|B\.V|d\.d|s\.r\.o)\.?(?!\w)"
)
_RUSSIAN_COMPANY = re.compile(r"(?<!\w)(?:OOO|[3ЗOП]?AO) ?[«\"“][^»\"”]{2,40}[»\"”]")
_OWNER = re.compile(
    r"(?i)电网|供电|电力公司|电力有限|电业|stadtwerke|netz|distribution|supply|board|nigam|vitran"
)
_NAME = re.compile(r"[^\W\d][^|,]*[^\W_]\.?")
_LOGO = re.compile(r"^[A-Z][A-Za-z]{2,}(?:[ +&-][A-Z][A-Za-z]*)?$")
_PLATE_WORD = re.compile(
    r"(?i)meter|zahler|compteur|[cm][oe][nd][ti][ad][do]|licznik|phas|wire|watt|hour|energ|static|electr|smart"
    r"|single|three|activ|power|puls|alarm|rever|tamper|tarif|total|earth|made|grid|danger|warn"
    r"|caution|transform|prepa|card|class|type|model|serial|rated|k ?[wv]|imp|[rt]xd|info|menu|test|reset"
    r"|china|india|germany|japan|korea|france|italy|spain|poland|brasil|turkey|[a-z]{3}(?:land|stan|desh)\b"
    r"|\b(?:c?mc|cpa|pa|ce|eac|isi|led|lcd|cal|rev|ac|dc|on|off|max|min|esc|set|ok|ona[nf]|plc|gprs|nfc)\b"
)

_CHINESE_MODEL = re.compile(
    r"(?<![A-Z\d])D[DSTX][A-Z]{0,4} ?\d{1,4}[A-Z]?(?: ?- ?[A-Z\d]{1,4}(?![a-z\d]))*(?![\d(.])"
)
_CODE = rf"{_SYMBOL}(?:(?:{_SYMBOL}|[./+()_-])*{_SYMBOL})?"
_CAPTIONED_MODEL = re.compile(rf"{_CODE}(?: (?!\d\b){_CODE}){{0,3}}")
_MODEL_BEFORE_WORD = re.compile(r"[A-Z][A-Z\d./-]+(?= ?型(?!号))")
_LONE_MODEL = re.compile(
    rf"(?:^|(?<=\| ))(?:{_LETTER}{{3,12}} )?{_LETTER}{{1,10}}(?:[ -]?\d{{1,4}}(?!\d)|-[A-Z]+\d)"
    r"[A-Za-z\d./+-]*(?: [A-Z][A-Z\d./-]{0,7}){0,2}(?= ?$| ?\|| ?[^\0-\u052f])"
)
_NOT_A_MODEL = re.compile(
    r"(?i)(?:ip ?\d|rs.?(?:485|232)|[lts] ?\d(?!\d)|(?:ce ?)?m ?\d\d$|mi.?00|uc ?\d|v ?\d+\.|r\d{3}a"
    r"|cl ?\d\d?$"
    rf"|ce ?\d{{4}}|[dy]+n?\d\d?$|cat\b|iso ?\d|fm ?\d|ta ?\d|kh|[a-z] ?\d$|(?:{MONTH_NAME})[ -]?\d)"
)
_DESCRIPTION = re.compile(r"(?i) (?:[13] ?-?(?:ph|p\b)|single|three|static|class|made\b).*")


def _candidate(span: Span, rank: float, doubt: str | None = None, text: str | None = None) -> Candidate:
    doubt = "low_confidence" if span.confidence < SURE else doubt
    return Candidate(text or span.text, span.confidence, span.quad, rank + span.confidence, doubt, span=span)


def _prominence(plate: Plate, span: Span) -> float:
    """The share of the plate's phrases that are printed smaller."""
    return sum(phrase.height < span.phrase.height for phrase in plate.phrases) / len(plate.phrases)


def _brand(span: Span) -> Candidate | None:
    read = key(span.text)
    slips = 0 if len(read) < 6 else 1 if len(read) < 9 else 2
    if not (
        nearest := process.extractOne(read, _BRAND_KEYS, scorer=Levenshtein.distance, score_cutoff=slips)
    ):
        return None
    alone = span.free == span.phrase.free.strip(TAKEN + " ®")
    if not alone and (len(read) < 3 or nearest[0] in _EVERYDAY_BRANDS):
        return None
    name = _BRANDS[nearest[0]]
    text = span.text if key(name) == read else name.upper() if span.text.isupper() else name
    return _candidate(span, 2 + len(read) / 50, "respelled" if nearest[1] else None, text)


def _brands(plate: Plate) -> Iterator[Candidate]:
    for phrase in plate.phrases:
        words = list(re.finditer(rf"{_SYMBOL}+|[+&]", phrase.free))
        for index, first in enumerate(words):
            for last in words[index : index + 3]:
                if brand := _brand(Span(phrase, first.start(), last.end())):
                    yield brand
    for span, _ in plate.find(_CHINESE_WORD):
        if len(span.text) <= 8 and _CHINESE_BRAND.search(span.text) and not re.search("共和国|表", span.text):
            yield _candidate(span, 1.5)


def _in_cyrillic(text: str) -> str:
    """Respells a Russian name at the start, of which readers get only the letters that look Latin."""
    word = re.findall(r"^[^\W\d]*", text)[0]
    for name in makers.CYRILLIC_NAMES:
        if re.fullmatch(re.sub("[^A-Z]", ".", key(name)), key(word)):
            return (name.upper() if word.isupper() else name) + text[len(word) :]
    return text


def manufacturers(plate: Plate) -> Iterator[Candidate]:
    for slot in plate.slots["manufacturer"]:
        slot.caption.take()
    companies = [
        span for form in (_CHINESE_COMPANY, _LATIN_COMPANY, _RUSSIAN_COMPANY) for span, _ in plate.find(form)
    ]
    for span in companies:
        if not _OWNER.search(span.text):
            chinese = bool(_CHINESE_COMPANY.fullmatch(span.text))
            rank = 3 + 2 * plate.has_caption("manufacturer", span) + bool(_CHINESE_BRAND.search(span.text))
            name = _LEGAL_FORM.sub(r"有限责任公司", span.text.replace(" ", "")) if chinese else None
            yield _candidate(span, rank, "cut_off" if name and _NO_NAME.match(name) else None, name)
    for span, _ in plate.in_slots("manufacturer", _NAME):
        yield _candidate(span, 3)
    yield from _brands(plate)
    for span, _ in plate.find(_LOGO):
        prominence = _prominence(plate, span)
        is_a_word = _PLATE_WORD.search(span.free) or find_captions(span.free)
        if prominence >= 0.5 and span.confidence >= _LEAST_CONFIDENCE_OF_A_GUESS and not is_a_word:
            yield _candidate(span, prominence, "no_caption")


def models(plate: Plate) -> Iterator[Candidate]:
    for span, _ in plate.find(_CHINESE_MODEL):
        yield _candidate(span, 4 + plate.has_caption("model", span), text=span.text.replace(" ", ""))
    for span, slot in plate.in_slots("model", _CAPTIONED_MODEL):
        code = span.part(0, len(_DESCRIPTION.sub("", span.free)))
        coded = bool(re.search(r"\d", code.free))
        if len(code.text) > 1 and (coded or not (code.text.islower() or _PLATE_WORD.search(code.text))):
            # "Motor type" describes a part.
            of_a_part = bool(re.search(r"[A-Za-z]{3} $", slot.caption.before))
            yield _candidate(code, 2 + 1.5 * coded - of_a_part)
    for span, _ in plate.find(_MODEL_BEFORE_WORD):
        yield _candidate(span, 3)
    for span, _ in plate.find(_LONE_MODEL):
        known = re.match(r"(\S+) (?=.*[A-Za-z].*\d)", span.text)
        code = span.part(known.end(), len(span.text)) if known and key(known[1]) in _BRANDS else span
        text = plain(code.text)
        if (
            len(text) > 3
            and text[0].isupper()
            and not _NOT_A_MODEL.match(text)
            and not _PLATE_WORD.search(text)
        ):
            spelled = _in_cyrillic(code.text)
            if spelled != code.text or code.confidence >= _LEAST_CONFIDENCE_OF_A_GUESS:
                yield _candidate(code, _prominence(plate, code), "no_caption", spelled)
