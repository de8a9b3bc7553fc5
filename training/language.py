"""Writes the trigram and the lexicon that ship: `python -m training.language`."""

import string
from dataclasses import replace

from edge_ocr.language.lexicon import SHIPPED_LEXICON, Lexicon
from edge_ocr.language.trigram import SHIPPED_TRIGRAM, Trigram
from edge_ocr.nameplate.makers import CHINESE_MAKERS, LATIN_MAKERS
from edge_ocr.simulation import grammar, vocabulary
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from training.material import WORD_LIST

_PHRASES, _CHINESE_SHARE = 120_000, 0.3
# Tags and type codes follow no grammar, and the model must not find them strange.
_CODES, _CODE_ALPHABET = 25_000, string.ascii_uppercase + string.digits * 2 + "--/.:"


def write_language_files() -> None:
    words = [
        word for word in WORD_LIST.read_text(encoding="utf-8").split() if word.isascii() and word.isalpha()
    ]
    dice, assets = Dice(0), replace(builtin_assets(), words=words)
    phrases = [grammar.phrase(dice, assets, dice.chance(_CHINESE_SHARE)) for _ in range(_PHRASES)]
    codes = [dice.string(_CODE_ALPHABET, 2, 10) for _ in range(_CODES)]
    SHIPPED_TRIGRAM.write_bytes(Trigram.learn(phrases + codes).to_bytes())
    on_plates = [
        *LATIN_MAKERS,
        *CHINESE_MAKERS,
        *vocabulary.PLATE_WORDS,
        *vocabulary.COMPANY_ENDINGS,
        *vocabulary.DISPLAY_UNITS,
        *vocabulary.CHINESE_TERMS,
        *vocabulary.CHINESE_COMPANY_ENDINGS,
        *vocabulary.CHINESE_METER_KINDS,
        *vocabulary.CHINESE_WIRINGS,
    ]
    SHIPPED_LEXICON.write_bytes(Lexicon.of([*words, *on_plates]).to_bytes())


if __name__ == "__main__":
    write_language_files()
