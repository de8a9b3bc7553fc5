"""The intervals and verdicts of benchmarks/recognizers.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

Estimate = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/comparison/estimates.py"))["Estimate"]


def test_an_interval_is_the_binomials_and_a_difference_is_paired():
    before = np.arange(400) % 2 * 100
    after = np.where(np.arange(400) < 24, 100, before)
    first, second = Estimate.mean(before), Estimate.mean(after)
    assert first.interval == pytest.approx((45.1, 54.9), abs=0.5)
    assert second.interval[0] < first.interval[1]
    assert (second - first).interval == pytest.approx((1.4, 4.7), abs=0.3)


def test_a_share_counts_only_the_crops_that_it_is_among():
    assert Estimate.percent([True, True, False, False], [True, False, True, True]).value == pytest.approx(
        100 / 3
    )


@pytest.mark.parametrize(
    ("low", "high", "claimed", "verdict"),
    [
        (1, 3, None, "Holds"),
        (1, 3, 10, "Holds, by less"),
        (-1, 3, 2, "Not shown"),
        (-1, 3, 10, "Does not hold"),
        (-3, -1, None, "Does not hold"),
        (-1, 1, 0, "Holds"),
        (1, 3, 0, "Does not hold"),
    ],
)
def test_a_verdict_follows_from_the_interval(low, high, claimed, verdict):
    assert Estimate(np.linspace(low, high)).verdict(claimed) == verdict
