"""Decoders for a reader that spells a character at a time. Class 0 starts and ends a line."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.pack import Pack
from edge_ocr.inference.search import BEAM_WIDTH, Spelling, rivals, strongest
from edge_ocr.language.guide import Guide

_CHARACTERS_PER_COLUMN, _LEAST_ROOM = 2, 40
# A path this far behind a finished text only keeps the search going.
_HOPELESS_ODDS = 1e-4

Arrays = Sequence[NDArray[Any]]


class Step(Protocol):
    """`encoded` is what the role's graph gave: for one line, or for as many as there are paths."""

    def start(self, encoded: Arrays) -> Arrays:
        """The state before the first character, a row for each line."""

    def advance(self, encoded: Arrays, previous: NDArray[Any], state: Arrays) -> Arrays:
        """For each path, the top probabilities of the next class, those classes, and then the new state."""


class StepGraph:
    """A `Step` on the CPU. It is too small for a GPU or a second thread to gain on the cost of calling it."""

    def __init__(self, graph: bytes) -> None:
        self.graph, self._session = graph, OnnxRuntimeSession(graph, threads=1)

    @classmethod
    def of(cls, pack: Pack, role: str) -> "StepGraph | None":
        file = pack.roles[role].step
        return cls(pack.read(file)) if file else None

    def start(self, encoded: Arrays) -> Arrays:
        lines, rows, columns, _ = encoded[0].shape
        hidden = np.zeros((lines, self._session.input_shapes["state"][1]), np.float32)
        return hidden, hidden, np.zeros((lines, rows, columns), np.float32)

    def advance(self, encoded: Arrays, previous: NDArray[Any], state: Arrays) -> Arrays:
        return self._session.run(*encoded, previous, *state)


def _longest(encoded: Arrays) -> int:
    return max(_CHARACTERS_PER_COLUMN * int(encoded[0].shape[2]), _LEAST_ROOM)


def greedy(step: Step, encoded: Arrays, charset: str) -> list[Spelling]:
    """Each line of a batch by its top class at every step. One that never ends has no confidence."""
    previous, state = np.zeros(len(encoded[0]), np.int64), step.start(encoded)
    spelt: list[tuple[list[str], list[float]]] = [([], []) for _ in previous]
    going = np.arange(len(previous))
    for _ in range(_longest(encoded)):
        probabilities, classes, *state = step.advance(encoded, previous, state)
        previous = classes[:, 0]
        for line, index, p in zip(
            going.tolist(), previous.tolist(), probabilities[:, 0].tolist(), strict=True
        ):
            spelt[line][0].append(charset[index - 1] if index else "")
            spelt[line][1].append(p)
        if not previous.all():
            rows = np.flatnonzero(previous)
            encoded, state = [part[rows] for part in encoded], [part[rows] for part in state]
            going, previous = going[rows], previous[rows]
        if not len(going):
            break
    for line in going.tolist():
        spelt[line][0].append("")
        spelt[line][1].append(0.0)
    return [Spelling(*pair) for pair in spelt]


def rival_strings(
    step: Step, encoded: Arrays, charset: str, guide: Guide, width: int = BEAM_WIDTH
) -> dict[str, float]:
    """The texts of one line that a beam search finishes, with their probabilities."""
    # A path is its text, the row of the state that it grew from, and its last class.
    paths: dict[tuple[str, int, int], float] = {("", 0, 0): 1.0}
    finished: dict[str, float] = {}
    state = step.start(encoded)
    for _ in range(_longest(encoded)):
        _, rows, previous = map(list, zip(*paths, strict=True))
        probabilities, classes, *state = step.advance(
            encoded, np.array(previous, np.int64), [part[rows] for part in state]
        )
        hopeless, extended = _HOPELESS_ODDS * max(finished.values(), default=0.0), {}
        options = map(rivals, classes.tolist(), probabilities.tolist())
        for row, (((text, _, _), so_far), open_classes) in enumerate(
            zip(paths.items(), options, strict=True)
        ):
            for index, p in open_classes:
                if so_far * p <= hopeless:
                    break
                if index:
                    extended[text + charset[index - 1], row, index] = so_far * p
                else:
                    finished[text] = so_far * p
        paths = strongest(extended, width, lambda path: guide.score(path[0], finished=False))
        if not paths:
            break
    return finished
