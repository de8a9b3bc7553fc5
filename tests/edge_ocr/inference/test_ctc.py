import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edge_ocr.inference.ctc import best_path, likely_strings
from edge_ocr.inference.search import Reading


@given(st.integers(0, 10_000))
def test_string_probabilities_agree_with_torchs_ctc_loss(seed):
    distribution = np.random.default_rng(seed).dirichlet([1, 1, 1], 4).clip(0.01)
    distribution /= distribution.sum(axis=1, keepdims=True)
    text, probability = max(likely_strings(distribution, "ab").items(), key=lambda pair: pair[1])
    classes = torch.tensor(["ab".index(character) + 1 for character in text], dtype=torch.long)
    loss = torch.nn.functional.ctc_loss(
        torch.tensor(distribution).log(), classes, [4], [len(text)], reduction="sum"
    )
    # The beam drops unlikely alignments, so it may fall a little short but never overstate.
    assert 0.95 < probability / float((-loss).exp()) < 1.000001


def test_the_best_path_joins_repeats_and_is_as_sure_as_its_weakest_character():
    classes = np.array([0, 1, 1, 0, 1, 3, 2, 0])
    probabilities = np.array([0.2, 0.5, 0.9, 0.9, 0.8, 0.3, 0.99, 0.1])
    assert best_path(classes, probabilities, "ab ").reading == Reading("aa b", 0.8)
    assert best_path(np.zeros(3, int), np.ones(3), "ab").reading == Reading("", 0.0)


def test_steps_with_one_option_still_part_and_weigh_their_characters():
    distribution = np.eye(3)[[1, 1, 0, 0, 1, 2, 2]] * 0.9
    assert likely_strings(distribution, "ab") == pytest.approx({"aab": 0.9**7})
