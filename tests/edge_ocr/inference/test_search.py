"""Beam search with a trigram and a lexicon, under both kinds of decoder."""

import itertools
import math
import zlib
from collections import defaultdict
from functools import partial

import numpy as np
import pytest

from edge_ocr.inference import attention, ctc
from edge_ocr.inference.search import CLEAR, Reading, Spelling, settled
from edge_ocr.language.guide import Guide
from edge_ocr.language.lexicon import Lexicon
from edge_ocr.language.trigram import Trigram, shipped_trigram

SMALL = Guide(Trigram.learn(["abba", "ab", "b1a", "baa"] * 30), Lexicon.of(["aba", "b11"]))
DIGITS = "0123456789"
ENCODED = [np.zeros((1, 1, 1, 1))]


def doubtful(random, classes):
    """A distribution in which no class is clear and none is too faint to be searched."""
    weights = random.uniform(0.1, 1, classes)
    return weights / weights.sum()


def top_first(distribution):
    classes = np.argsort(-distribution, axis=-1, kind="stable")
    return np.take_along_axis(distribution, classes, -1), classes


def best(strings, guide):
    return max(strings, key=lambda text: math.log(strings[text]) + guide.score(text))


class TableStep:
    """A decoder whose next class depends on all classes so far, which are its state."""

    def __init__(self, distribution_after):
        self.distribution_after = distribution_after

    def start(self, encoded):
        return [np.zeros((len(encoded[0]), 0), int)]

    def advance(self, encoded, previous, state):
        so_far = np.column_stack([state[0], previous])
        return *top_first(np.array([self.distribution_after(tuple(row[1:])) for row in so_far])), so_far


def read_by_ctc(rows, charset, guide):
    """Each row is one character's distribution. A blank parts it from the next."""
    steps = np.array([step for row in rows for step in (row, np.eye(len(row))[0])])
    probabilities, classes = top_first(steps)
    seen = ctc.best_path(classes[:, 0], probabilities[:, 0], charset)
    return settled(seen, partial(ctc.rival_strings, classes, probabilities, charset), guide)


def read_by_attention(rows, charset, guide):
    step = TableStep(lambda so_far: [*rows, np.eye(len(rows[0]))[0]][len(so_far)])
    (seen,) = attention.greedy(step, ENCODED, charset)
    return settled(seen, partial(attention.rival_strings, step, ENCODED, charset), guide)


def shown(text, rival, shares):
    """The rows of a picture of `text`, in which each character of `rival` has that share."""
    one_hot = np.eye(len(DIGITS) + 1)[1:]
    return [
        (1 - share) * one_hot[int(a)] + share * one_hot[int(b)]
        for a, b, share in zip(text, rival, shares, strict=True)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_a_wide_ctc_beam_equals_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    distribution = np.array([doubtful(random, 4) for _ in range(5)])
    strings = defaultdict(float)
    for path in itertools.product(range(4), repeat=5):
        text = "".join("ab1"[index - 1] for index, _ in itertools.groupby(path) if index)
        strings[text] += distribution[range(5), path].prod() / distribution.max(1).prod()
    probabilities, classes = top_first(distribution)
    assert ctc.rival_strings(classes, probabilities, "ab1", SMALL, width=1000) == pytest.approx(strings)
    # This beam is too narrow to hold every path.
    narrow = ctc.rival_strings(classes, probabilities, "ab1", SMALL, width=48)
    assert len(narrow) < len(strings)
    assert best(narrow, SMALL) == best(strings, SMALL)


@pytest.mark.parametrize("seed", range(10))
def test_a_wide_attention_beam_equals_exhaustive_search(seed):
    def after(so_far):
        random = np.random.default_rng([seed, zlib.crc32(bytes(map(int, so_far)))])
        return doubtful(random, 4) if len(so_far) < 4 else np.eye(4)[0]

    strings = {
        "".join("ab1"[index - 1] for index in path): math.prod(
            after(path[:place])[index] for place, index in enumerate([*path, 0])
        )
        for length in range(5)
        for path in itertools.product((1, 2, 3), repeat=length)
    }
    found = attention.rival_strings(TableStep(after), ENCODED, "ab1", SMALL, width=1000)
    assert len(found) > 100
    assert found == pytest.approx({text: strings[text] for text in found})
    narrow = attention.rival_strings(TableStep(after), ENCODED, "ab1", SMALL, width=12)
    assert best(found, SMALL) == best(narrow, SMALL) == best(strings, SMALL)


@pytest.mark.parametrize("read", [read_by_ctc, read_by_attention])
def test_a_list_changes_no_clear_digit_and_never_adds_confidence(read):
    random, changes = np.random.default_rng(0), 0
    for _ in range(300):
        serial = random.integers(0, 10, 8)
        listed = np.where(random.random(8) < 0.25, random.integers(0, 10, 8), serial)
        serial, listed = ("".join(map(str, digits)) for digits in (serial, listed))
        rows = shown(serial, listed, random.choice([0.01, 0.09, 0.12, 0.4], 8))
        plain = read(rows, DIGITS, None)
        guided = read(rows, DIGITS, Guide(shipped_trigram(), Lexicon.of([listed])))
        assert plain.text == serial
        assert all(
            new == old for new, old, row in zip(guided.text, serial, rows, strict=True) if row.max() >= CLEAR
        )
        assert guided.confidence <= plain.confidence
        if guided != plain:
            changes += 1
            assert (guided.text, guided.seen) == (listed, serial)
            assert guided.confidence < 0.5
    assert changes > 30


@pytest.mark.parametrize("read", [read_by_ctc, read_by_attention])
def test_the_trigram_settles_a_letter_and_leaves_a_toss_up_of_digits(read):
    guide = Guide(shipped_trigram())
    rows = np.eye(6)[[1, 2, 4, 5]]
    rows[1, 2:4] = 0.6, 0.4
    assert read(rows, "5O0Hz", guide) == Reading("50Hz", 0.45, "5OHz")
    assert read(shown("228", "220", [0, 0, 0.49]), DIGITS, guide) == Reading("228", 0.51)


def test_a_list_cannot_slip_a_digit_between_clear_ones():
    steps = np.eye(11)[[2, 0, 3, 0, 4, 0, 5]]
    steps[1, [0, 10]], steps[6, [5, 8]] = (0.6, 0.4), (0.7, 0.3)
    probabilities, classes = top_first(steps)
    search, guide = (
        partial(ctc.rival_strings, classes, probabilities, DIGITS),
        Guide(None, Lexicon.of(["19234"])),
    )
    assert best(search(guide), guide) == "19234"
    assert settled(ctc.best_path(classes[:, 0], probabilities[:, 0], DIGITS), search, guide).text == "1234"


def test_only_doubtful_characters_may_differ():
    seen = Spelling("12x21", [1, 1, 0.5, 1, 1])
    assert all(map(seen.allows, ["12x21", "1221", "12ab21"]))
    assert not any(map(seen.allows, ["121", "13x21", "12x210", "012x21"]))


def test_a_decoder_that_never_ends_has_no_confidence():
    (seen,) = attention.greedy(TableStep(lambda _: np.eye(2)[1]), ENCODED, "a")
    assert seen.reading.confidence == 0
