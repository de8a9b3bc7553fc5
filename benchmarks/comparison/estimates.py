"""Figures with 95% intervals, by the bootstrap over crops."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DRAWS = 2000


@cache
def _draws(count: int) -> NDArray[Any]:
    """How often each crop is taken: once in the first row, and at random in the others."""
    random = np.random.default_rng(count).multinomial(count, np.full(count, 1 / count), _DRAWS)
    return np.vstack([np.ones(count), random]).astype(np.float32)


@dataclass(frozen=True)
class Estimate:
    """A figure in each draw. Figures of the same crops share their draws, so a difference is paired."""

    values: NDArray[Any]
    decimals: int = 1

    @classmethod
    def mean(cls, values: Sequence[float], decimals: int = 1) -> "Estimate":
        return cls(_draws(len(values)) @ np.array(values, np.float32) / len(values), decimals)

    @classmethod
    def percent(cls, hits: Sequence[bool], among: Sequence[bool]) -> "Estimate":
        part, whole = (_draws(len(hits)) @ np.array([np.logical_and(hits, among), among], np.float32).T).T
        return cls(100 * part / np.maximum(whole, 1))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.values - other.values, self.decimals)

    @property
    def value(self) -> float:
        return float(self.values[0])

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.values[1:], [2.5, 97.5])
        return float(low), float(high)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.value:.{self.decimals}f} ±{(high - low) / 2:.{self.decimals}f}"

    def as_difference(self) -> str:
        return "{} ({} to {})".format(*(f"{one:+.{self.decimals}f}" for one in (self.value, *self.interval)))

    def verdict(self, claimed: float | None = None) -> str:
        """On the claim that this difference is above zero, by `claimed` if the paper gives a figure."""
        low, high = self.interval
        if claimed == 0:
            return "Holds" if low <= 0 <= high else "Does not hold"
        if low > 0:
            return "Holds, by less" if claimed and high < claimed else "Holds"
        return "Does not hold" if high < (claimed or 0) else "Not shown"
