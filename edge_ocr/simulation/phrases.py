"""What lines say besides a meter's own fields: ratings, codes, wire markers and the words of signs."""

import string

from edge_ocr.inference.charsets import LATIN_CHARACTERS
from edge_ocr.simulation import grammar
from edge_ocr.simulation import vocabulary as words
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice

_CAPITALS = string.ascii_uppercase
# Makers avoid I and O beside digits, and a reader that expects them there misreads 1 and 0.
_CODE_LETTERS = _CAPITALS + _CAPITALS.replace("I", "").replace("O", "") * 3
_ACCENTED = {"a": "äääåáà", "o": "ööóò", "u": "ü", "e": "éè", "n": "ñ", "i": "í", "s": "ß"}


def _name(dice: Dice, assets: Assets) -> str:
    """A word of no dictionary, as names and other languages have them."""
    first, second = dice.choices(assets.words, k=2)
    name = (first[: dice.randint(2, 6)] + second[-dice.randint(1, 6) :]).lower()
    if dice.chance(0.2):
        letter = dice.choice(name)
        name = name.replace(letter, dice.choice(_ACCENTED.get(letter, letter)), dice.randint(1, 2))
    return name


def _word(dice: Dice, assets: Assets) -> str:
    return _name(dice, assets) if dice.chance(0.17) else dice.choice(assets.words)


def _cased(dice: Dice, text: str, capitals: float) -> str:
    if dice.chance(capitals):
        return grammar.spellable(text.upper())
    return grammar.spellable(text[0].upper() + text[1:] if dice.chance(0.55) else text)


def _amount(dice: Dice) -> str:
    whole = str(int(dice.log_uniform(0.4, 5000)))
    return whole + (dice.choice("..,") + dice.digits(1, 2)) * dice.chance(0.35)


def rating(dice: Dice) -> str:
    amount = _amount(dice)
    if dice.chance(0.3):
        amount += dice.choice(["/", "/", "-", "-", "~", "...", " / ", " - ", "x", "×", "±"]) + _amount(dice)
    sign = dice.choice(["-", "+", "±", "<", ">", "3~ ", "1~", "AC ", "DC", "max. "]) * dice.chance(0.12)
    return sign + amount + dice.choice(["", " "]) + dice.choice(words.UNITS) * dice.chance(0.85)


def caption(dice: Dice, assets: Assets) -> str:
    if dice.chance(0.6):
        text = dice.choice(words.CAPTIONS)
        text = grammar.spellable(text.upper()) if dice.chance(0.35) else text
    else:
        text = _cased(dice, _word(dice, assets), 0.4)
    form = dice.weighted({"{}": 10, "{}:": 6, "{}.": 1, "({})": 1, "{} =": 0.5, "[{}]": 0.2, "{}/": 0.3})
    return form.format(text)


def part_number(dice: Dice) -> str:
    def group() -> str:
        kinds = [_CODE_LETTERS, string.digits, string.digits]
        return "".join(dice.string(dice.choice(kinds), 1, 3) for _ in range(dice.randint(1, 3)))

    joint = dice.choice(["-", "-", "-", ".", "/", " "])
    groups = [group() for _ in range(dice.choice([1, 1, 2, 2, 3, 5]))]
    return joint.join(groups) + dice.choice(string.ascii_lowercase) * dice.chance(0.05)


def date(dice: Dice) -> str:
    day, month, year = f"{dice.randint(1, 31):02}", f"{dice.randint(1, 12):02}", grammar.year(dice)
    named = dice.choice(words.MONTHS)
    forms = [(day, month, year), (year, month, day), (month, year), (year, month), (month, year[2:])]
    return dice.choice("--//. ").join(dice.choice([*forms, (named, year)]))


def contact(dice: Dice, assets: Assets) -> str:
    kind = dice.randrange(4)
    if kind == 0:
        groups = [dice.digits(2, 4) for _ in range(dice.randint(2, 4))]
        return dice.choice(["", "", "+", "Tel. ", "Fax: ", f"({dice.digits(3)}) "]) + dice.choice("- .").join(
            groups
        )
    if kind == 1:
        return f"{dice.digits(1, 5)} {_cased(dice, _word(dice, assets), 0.5)}{dice.choice(['', ','])}"
    start = dice.choice(["www.", "www.", "", "http://www.", f"{_word(dice, assets)}@"])
    ending = dice.choice(
        ["com", "com", "com", "net", "org", "com.cn", dice.string(string.ascii_lowercase, 2)]
    )
    return f"{start}{_word(dice, assets)}.{ending}".lower()


def random_string(dice: Dice) -> str:
    """These keep the reader from trusting the grammar over the picture."""
    alphabets = {
        _CODE_LETTERS + string.digits * 12 + "--/.:" * 3: 4,
        string.digits: 4,
        string.digits * 2 + ".,-/:()": 1,
        string.ascii_letters: 1,
        _CAPITALS: 1,
        LATIN_CHARACTERS[1:]: 1.2,
    }
    return dice.string(dice.weighted(alphabets), 1, 14)


def marker(dice: Dice) -> str:
    """A wire number, or a device's or terminal's designation."""
    kind = dice.weighted({"number": 2, "wire": 3, "device": 4, "terminal": 2})
    if kind == "number":
        return dice.digits(2, 5)
    letters = dice.choice(words.DEVICE_LETTERS) if dice.chance(0.6) else dice.string(_CODE_LETTERS, 1, 3)
    if kind == "wire":
        start = dice.choice(
            [letters, letters[0], dice.digits(1, 3) + letters[0], letters[0] + dice.digits(2)]
        )
        middle = dice.choice(_CODE_LETTERS) * dice.chance(0.3)
        return start + middle + dice.digits(1, 4 if len(start) == 1 else 2)
    device = letters + dice.digits(1, dice.choice([1, 2, 3]))
    if kind == "terminal":
        joint = dice.choice("::::-._/#")
        pins = [dice.digits(1, 2) if dice.chance(0.8) else dice.string(_CAPITALS, 1, 2) + dice.digits(0, 2)]
        return joint.join([device, *[dice.digits(1, 2)] * dice.chance(0.35), *pins])
    suffix = dice.string(_CAPITALS, 1, 4) + dice.digits(0, 2) if dice.chance(0.5) else ""
    return dice.weighted({"": 5, "-": 5, "+": 0.3, "=": 0.3}) + device + suffix


def sign_word(dice: Dice, assets: Assets) -> str:
    kind = dice.weighted({"word": 88, "number": 7, "initials": 3, "contact": 2})
    if kind == "number":
        return (
            dice.digits(1, 6) if dice.chance(0.7) else _amount(dice) + dice.choice(["", "%", "th", "st", "m"])
        )
    if kind == "initials":
        return dice.choice(["", "", "", ".", "&"]).join(dice.string(_CAPITALS, 1, 4))
    if kind == "contact":
        return contact(dice, assets)
    ending = dice.choice([".", ",", "'s", "!", "?", ":", "-", '"']) * dice.chance(0.08)
    return _cased(dice, _word(dice, assets) + ending, 0.55)


def plate_phrase(dice: Dice, assets: Assets, kind: str) -> str:
    """One thing that a line of this kind may hold."""
    if kind == "random":
        return random_string(dice)
    if kind == "characters":
        return dice.string(grammar.CHINESE_CHARACTERS, 2, 10)
    if kind == "legend":
        return dice.choice(["", " "]).join(dice.choices(words.DISPLAY_LABELS, k=dice.randint(1, 4)))
    if kind == "words":
        return grammar.plain_words(dice, assets) if dice.chance(0.6) else caption(dice, assets)
    if kind == "chinese":
        return grammar.chinese_phrase(dice) if dice.chance(0.6) else grammar.field(dice, True)
    if kind == "meter":
        return grammar.field(dice, False) if dice.chance(0.8) else grammar.latin_maker(dice, assets)
    value = dice.weighted({rating: 6, part_number: 4, date: 1, grammar.serial: 1})(dice)
    if dice.chance(0.45):
        label = caption(dice, assets)
        return label + " " * (label[-1] != ":" or dice.chance(0.6)) + value
    return contact(dice, assets) if dice.chance(0.1) else value
