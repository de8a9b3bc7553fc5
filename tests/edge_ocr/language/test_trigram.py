import math
import string

import pytest

from edge_ocr.language.lexicon import SHIPPED_LEXICON
from edge_ocr.language.trigram import SHIPPED_TRIGRAM, Trigram, shipped_trigram


@pytest.mark.parametrize("start", ["", "a", "ab", "b7", "zz"])
def test_what_may_follow_is_a_distribution_with_a_little_left_for_surprises(start):
    trigram = Trigram.learn(["ab", "abc", "b1", "ca", "aab"] * 40)
    before = trigram.log_probability(start, finished=False)
    after = [trigram.log_probability(start + c, finished=False) for c in "abc" + string.digits]
    total = sum(math.exp(score - before) for score in [*after, trigram.log_probability(start)])
    assert 0.95 < total < 1


def test_the_shipped_model_knows_plates_and_prefers_no_digit():
    score = shipped_trigram().log_probability
    for usual, odd in [("50Hz", "5OHz"), ("Serial", "Serlal"), ("有限公司", "有限公电")]:
        assert score(usual) > score(odd) + 2
    assert score("220V No.2017") == score("839V No.5555")


def test_the_shipped_files_are_small():
    assert SHIPPED_TRIGRAM.stat().st_size + SHIPPED_LEXICON.stat().st_size < 400_000
