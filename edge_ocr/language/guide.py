"""How a beam search weighs a text, apart from what the picture says of it."""

from dataclasses import dataclass

from edge_ocr.language.lexicon import Lexicon
from edge_ocr.language.trigram import Trigram

TRIGRAM_WEIGHT = 0.3
LISTED_CHARACTER_BONUS = 1.0


@dataclass(frozen=True)
class Guide:
    trigram: Trigram | None = None
    lexicon: Lexicon | None = None

    def score(self, text: str, finished: bool = True) -> float:
        """To be added to the reader's log probability of a line, or of the start of one."""
        text = text.strip() if finished else text.lstrip()
        score = TRIGRAM_WEIGHT * self.trigram.log_probability(text, finished) if self.trigram else 0.0
        if self.lexicon:
            score += LISTED_CHARACTER_BONUS * self.lexicon.listed_characters(text, finished)
        return score
