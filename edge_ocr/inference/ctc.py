"""Decoders for CTC outputs. Class 0 is the blank; class n is character n - 1 of the charset."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_ocr.inference.search import BEAM_WIDTH, Spelling, rivals, strongest
from edge_ocr.language.guide import Guide

_NEGLIGIBLE, _NEGLIGIBLE_PATH = 5e-4, 2e-5
_UNGUIDED_PATHS = 16
_SHARE_OF_THE_WEAKEST = 0.5

Options = Sequence[Sequence[tuple[int, float]]]
"""For each step, its classes with their probabilities."""


def best_path(classes: NDArray[Any], probabilities: NDArray[Any], charset: str) -> Spelling:
    """The text of each step's top class. A character is as probable as its best step."""
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    kept = classes[starts] > 0
    characters = [charset[index - 1] for index in classes[starts][kept].tolist()]
    return Spelling(characters, np.maximum.reduceat(probabilities, starts)[kept].tolist())


def beam_search(
    options: Options, charset: str, guide: Guide, width: int, negligible: float = 0.0
) -> dict[str, float]:
    """The strings that stay in the beam, each with its probability summed over its alignments."""
    # A path is its text so far and the class of its last step.
    paths: dict[tuple[str, int], float] = {("", 0): 1.0}
    certain, previous = 1.0, None
    for step_options in options:
        # Most steps only repeat the one before, and change no path.
        only = step_options[0][0] if len(step_options) == 1 else None
        repeats, previous = only is not None and only == previous, only
        if repeats:
            certain *= step_options[0][1]
            continue
        extended: dict[tuple[str, int], float] = defaultdict(float)
        # Each path goes on by the step's best class, so this much is enough to fill a full beam.
        filling = min(paths.values()) * max(p for _, p in step_options) if len(paths) == width else 0.0
        least = max(negligible, filling * _SHARE_OF_THE_WEAKEST) if negligible else 0.0
        for (text, last), so_far in paths.items():
            for index, p in step_options:
                if (joint := so_far * p) > least:
                    extended[text + charset[index - 1] if index and index != last else text, index] += joint
        paths = strongest(extended, width, lambda path: guide.score(path[0], finished=False))
    strings: dict[str, float] = defaultdict(float)
    for (text, _), p in paths.items():
        strings[text] += p * certain
    return dict(strings)


def likely_strings(distribution: NDArray[Any], charset: str) -> dict[str, float]:
    """The most probable strings of a (steps, classes) distribution."""
    options: list[list[tuple[int, float]]] = [[] for _ in distribution]
    steps, classes = np.nonzero(distribution > _NEGLIGIBLE)
    for step, index, p in zip(
        steps.tolist(), classes.tolist(), distribution[steps, classes].tolist(), strict=True
    ):
        options[step].append((index, p))
    return beam_search(options, charset, Guide(), _UNGUIDED_PATHS, _NEGLIGIBLE_PATH)


def rival_strings(
    classes: NDArray[Any], probabilities: NDArray[Any], charset: str, guide: Guide, width: int = BEAM_WIDTH
) -> dict[str, float]:
    """What the top classes, shaped (steps, k), leave open. Each has its odds against the best path."""
    steps = map(rivals, classes.tolist(), probabilities.tolist())
    # Odds, since the probability of a long, poor line is too small for a float.
    options = [[(index, p / step[0][1]) for index, p in step] for step in steps]
    return beam_search(options, charset, guide, width)
