"""The text of plates: field values in their printed forms, with captions and decoys."""

import string
from collections.abc import Callable

from edge_ocr.inference.charsets import LATIN_CHARACTERS
from edge_ocr.nameplate.asset_codes import check_digit
from edge_ocr.nameplate.makers import CHINESE_MAKERS, LATIN_MAKERS
from edge_ocr.simulation import vocabulary as words
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice

_CAPITALS = string.ascii_uppercase

CHINESE_CHARACTERS = "".join(
    sorted(
        character
        for character in {
            *"".join(words.DISPLAY_UNITS + words.DISPLAY_LABELS + CHINESE_MAKERS),
            *"".join(words.CHINESE_PLACES + words.CHINESE_TRADES + words.CHINESE_COMPANY_ENDINGS),
            *"".join(words.CHINESE_WIRINGS + words.CHINESE_METER_KINDS + words.CHINESE_TERMS),
            *words.CHINESE_NAME_CHARACTERS,
        }
        if character not in LATIN_CHARACTERS
    )
)
TEXT_CHARSET = LATIN_CHARACTERS + CHINESE_CHARACTERS


def _unit(dice: Dice, unit: str) -> str:
    return " " * dice.chance(0.35) + unit


def _times(dice: Dice) -> str:
    return "3" + dice.choice(["×", "×", "x", "X", " x ", "*"])


def voltage(dice: Dice) -> str:
    if dice.chance(0.55):
        level = dice.choice(["220", "220", "230", "240", "110", "400", "380-415", dice.digits(3)])
        return level + _unit(dice, dice.choice(["V", "V", "V", "VAC", "V~"]))
    levels = ["220/380", "230/400", "57.7/100", "100", "63.5/110", "240/415", "380", "400"]
    return _times(dice) + dice.choice(levels) + _unit(dice, "V")


def current(dice: Dice) -> str:
    basic = dice.choice(["5", "5", "10", "1.5", "1", "2.5", "15", "20", "30", "0.3", "3", dice.digits(2)])
    most = dice.choice(["6", "10", "20", "30", "40", "60", "80", "100", "1.2", "120", dice.digits(2)])
    least = dice.choice(["0.25", "0.2", "0.5", "0.015", "0,01", "0,1", "0,25", "0.05"])
    forms = {
        f"{basic}({most})": 6,
        f"{_times(dice)}{basic}({most})": 1.5,
        f"{least}-{dice.choice([basic, '0.5', '0.075'])}({most})": 1.5,
        f"{basic}-{most}": 1,
        f"{dice.randrange(300)}{dice.choice('.,')}{dice.digits(1, 2)}": 1,
    }
    return dice.weighted(forms) + _unit(dice, "A")


def frequency(dice: Dice) -> str:
    return dice.weighted({"50": 8, "60": 2, "50/60": 1}) + _unit(dice, "Hz")


def constant(dice: Dice) -> str:
    count = dice.choice([400, 500, 800, 1000, 1200, 1600, 2000, 3200, 6400, 10000, 15 * dice.randint(4, 99)])
    per = dice.weighted(
        {"imp": 10, "r": 3, "rev": 1, "U": 0.5, "Imp": 1, dice.string(string.ascii_lowercase, 2, 4): 1}
    )
    return f"{count}{_unit(dice, per)}/{dice.weighted({'kWh': 6, 'kW·h': 3, 'kvarh': 1, 'kW.h': 0.5})}"


def standard(dice: Dice) -> str:
    edition = dice.randint(1995, 2026)
    space = " " * dice.chance(0.5)
    return dice.choice(
        [
            f"GB/T{space}17215.{dice.choice(['321', '322', '311', '323', '301', dice.digits(3)])}-{edition}",
            f"{dice.choice(['GB/T', 'DL/T', 'Q/GDW', 'GB', 'JB/T'])}{space}{dice.digits(3, 5)}-{edition}",
            f"IEC{space}6205{dice.choice('23')}-{dice.choice(['11', '21', '22', '23'])}",
            f"{dice.choice(['IEC', 'EN', 'IS', 'BS', 'DIN'])}{space}{dice.digits(3, 5)}",
        ]
    )


def model(dice: Dice) -> str:
    if dice.chance(0.5):
        features = dice.choice(["", "S", "S", "SY", "SF", "SD", "Z", "ZY", "SU", "M"])
        suffix = dice.choice(["", "", "", "-Z", "C", "-G", "-J", "C-Z", "-M", f"-{dice.digits(1)}"])
        return f"D{dice.choice('DDSTTX')}{features}{dice.digits(2, 4)}{suffix}"
    name = dice.string(_CAPITALS, 1, 4) + dice.choice(["", "", "-", " "]) + dice.digits(1, 4)
    parts = [dice.string(_CAPITALS + string.digits, 1, 4) for _ in range(dice.choice([0, 0, 1, 1, 2, 3]))]
    return dice.choice("--./").join([name, *parts])


def year(dice: Dice) -> str:
    return str(dice.randint(1975, 2035))


def serial(dice: Dice) -> str:
    forms = {
        dice.digits(5, 13): 6,
        f"{year(dice)}-{dice.digits(6, 8)}": 1,
        f"{year(dice)}-{dice.randint(1, 12):02}-{dice.digits(6, 8)}": 1,
        f"1 {dice.string(_CAPITALS, 3)}00 {dice.digits(4)} {dice.digits(4)}": 0.5,
        dice.string(_CAPITALS, 1, 3) + dice.digits(5, 9): 1,
    }
    return dice.weighted(forms)


def asset_code(dice: Dice) -> str:
    """A State Grid code: 21 digits and their check digit."""
    body = f"{dice.randint(11, 65)}30001{dice.digits(14)}"
    return body + check_digit(body)


def accuracy_class(dice: Dice) -> str:
    return dice.choice(["1", "2", "1.0", "2.0", "0.5S", "0.2S", "A", "B", "C"])


def _approval(dice: Dice) -> str:
    return dice.choice(
        [
            f"{year(dice)}E{dice.digits(3)}-{dice.digits(2)}",
            f"CE M{dice.digits(2)} {dice.digits(4)}",
            f"-{dice.choice([10, 25, 40])}°C~+{dice.choice([45, 55, 70])}°C",
            f"{dice.randint(1, 31):02}.{dice.randint(1, 12):02}.{year(dice)}",
            str(dice.randint(1, 999))
            + dice.choice(["kVA", " kg", "%", "kV", " kW", "/5A", "VA", " bar", "Ω", "°C"]),
            f"10000±2×2.5%/{dice.choice(['400', '√3'])}V",
            dice.choice(["Dyn11", "YNd11", "ONAN", "IP54", "RS485", "5P20", "kWh", "kW·h", "①", "②"]),
        ]
    )


def spellable(text: str) -> str:
    """Some accented letters are in the charset only in lower case."""
    return "".join(c if c in LATIN_CHARACTERS else c.lower() for c in text)


def latin_maker(dice: Dice, assets: Assets) -> str:
    name = dice.choice(LATIN_MAKERS) if dice.chance(0.5) else dice.choice(assets.words).title()
    name += f" {dice.choice(words.COMPANY_ENDINGS)}" * dice.chance(0.5)
    return spellable(name.upper() if dice.chance(0.5) else name)


def chinese_maker(dice: Dice) -> str:
    name = dice.choice(CHINESE_MAKERS) if dice.chance(0.55) else dice.string(words.CHINESE_NAME_CHARACTERS, 2)
    place = dice.choice(words.CHINESE_PLACES) * dice.chance(0.85)
    if dice.chance(0.15):
        return place + name
    return place + name + dice.choice(words.CHINESE_TRADES) + dice.choice(words.CHINESE_COMPANY_ENDINGS)


def chinese_title(dice: Dice) -> str:
    parts = [dice.choice(words.CHINESE_WIRINGS), dice.choice(words.CHINESE_METER_KINDS)]
    title = "".join(parts[:: dice.choice([1, 1, 1, -1])]) + dice.choice(["电能表", "电能表", "电度表"])
    return f"{model(dice)}型{' ' * dice.chance(0.3)}" * dice.chance(0.55) + title


def plain_words(dice: Dice, assets: Assets) -> str:
    stock = words.PLATE_WORDS if dice.chance(0.35) else assets.words
    text = " ".join(dice.choices(stock, k=dice.choice([1, 1, 2, 3])))
    cased = dice.choice([text, text.upper(), text.upper(), text.title(), text.capitalize()])
    return spellable(cased) + dice.choice(":.,") * dice.chance(0.1)


_FIELDS: list[tuple[Callable[[Dice], str], list[str], str]] = [
    (voltage, ["Un", "Voltage", "U ="], "额定电压"),
    (current, ["Ib", "Current", "In"], "额定电流"),
    (frequency, ["fn", "Freq."], "额定频率"),
    (constant, ["C =", "Constant", "RL ="], "常数"),
    (standard, ["Standard"], "执行标准"),
    (model, ["Type", "TYPE", "Model", "MODEL", "Typ"], "型号"),
    (model, ["Type:", "Model No."], "型号"),
    (serial, ["No.", "NO.", "№", "S/N", "Serial No.", "Nr.", "Sl.No."], "出厂编号"),
    (serial, ["No.", "No", "SN"], "表号"),
    (asset_code, ["No."], "资产编号"),
    (year, ["Year", "Mfg.", "Baujahr"], "制造年月"),
    (accuracy_class, ["Cl.", "Class", "CLASS", "Kl."], "准确级"),
    (_approval, ["Ref."], "规格"),
]


def field(dice: Dice, chinese: bool) -> str:
    """One value, often after its caption."""
    make, captions, chinese_caption = dice.choice(_FIELDS)
    value = make(dice)
    if chinese and make is year:
        return value + "年"
    if not dice.chance(0.5 if make in (serial, model, accuracy_class) else 0.15):
        return value
    caption = chinese_caption if chinese and dice.chance(0.6) else dice.choice(captions)
    return caption + dice.choice(["", " "] if caption[-1] in ".:=" else [" ", ": ", ":"]) + value


def chinese_phrase(dice: Dice) -> str:
    kind = dice.weighted({"maker": 4, "title": 3, "term": 3, "licence": 0.5})
    if kind == "term":
        return "".join(dice.choices(words.CHINESE_TERMS + words.DISPLAY_LABELS[:20], k=dice.randint(1, 2)))
    if kind == "licence":
        return f"{dice.choice('浙苏沪京粤鲁湘')}制0000{dice.digits(4)}号"
    return chinese_maker(dice) if kind == "maker" else chinese_title(dice)


def phrase(dice: Dice, assets: Assets, chinese: bool = False) -> str:
    """Any one thing that a plate may say."""
    if dice.chance(0.55):
        return field(dice, chinese)
    if chinese:
        return chinese_phrase(dice)
    return latin_maker(dice, assets) if dice.chance(0.25) else plain_words(dice, assets)
