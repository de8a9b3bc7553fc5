"""Compares two runs of one role by what they find, whatever its decoder."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.geometry import Image, Quad
from edge_ocr.inference.attention import Step, greedy
from edge_ocr.inference.ctc import likely_strings
from edge_ocr.inference.detector import decode_objects
from edge_ocr.inference.line_finder import core_quads
from edge_ocr.inference.pack import ATTENTION, Role
from edge_ocr.inference.register_reader import Candidates
from edge_ocr.inference.text_map import line_quads

_SAME_BOX_IOU = 0.75


@dataclass(frozen=True)
class Finding:
    """A string that was read, or a box that was found."""

    label: str
    firmness: float
    """Its lead in probability over the next best answer: 0 for a coin toss, 1 for a certainty."""
    quad: Quad | None = None

    def is_among(self, others: Sequence["Finding"], least_iou: float = _SAME_BOX_IOU) -> bool:
        return any(self.label == other.label and _iou(self.quad, other.quad) >= least_iou for other in others)


def _iou(first: Quad | None, second: Quad | None) -> float:
    if first is None or second is None:
        return 1.0
    shared, _ = cv2.intersectConvexConvex(first, second)
    return shared / max(cv2.contourArea(first) + cv2.contourArea(second) - shared, 1e-6)


def _best_of(strings: dict[str, float]) -> list[Finding]:
    best, second, *_ = sorted([0.0, 0.0, *strings.values()], reverse=True)
    return [Finding(max(strings, key=strings.__getitem__, default=""), best - second)]


def _register(role: Role, distribution: NDArray[Any]) -> list[Finding]:
    return _best_of(Candidates.of(likely_strings(distribution, role.charset)).texts)


def _text(role: Role, probabilities: NDArray[Any], classes: NDArray[Any]) -> list[Finding]:
    present = np.union1d([0], classes)
    distribution = np.zeros((len(classes), len(present)), np.float32)
    np.put_along_axis(distribution, np.searchsorted(present, classes), probabilities, axis=1)
    charset = "".join(role.charset[index - 1] for index in present[1:])
    unspaced: dict[str, float] = defaultdict(float)
    for text, probability in likely_strings(distribution, charset).items():
        unspaced[text.replace(" ", "")] += probability
    return _best_of(unspaced)


def _lines(cores: Image, quads_of: Callable[[Image], list[Quad]]) -> list[Finding]:
    """A line has no score. It is firm if it stays the same when the map's odds are halved or doubled."""
    lines, *nudged = (
        [Finding("line", 0.0, quad) for quad in quads_of(odds * cores / (1 + (odds - 1) * cores))]
        for odds in (1.0, 0.5, 2.0)
    )
    return [Finding("line", float(all(map(line.is_among, nudged))), line.quad) for line in lines]


def _layout(
    _: Role, scores: NDArray[Any], offsets: NDArray[Any], cores: NDArray[Any], log_heights: NDArray[Any]
) -> list[Finding]:
    objects = [
        Finding("object", max(0.0, 2 * found.score - 1), found.quad)
        for found in decode_objects(scores, offsets)
    ]
    return objects + _lines(cores[0], lambda nudged: line_quads(nudged, log_heights[0]))


_OF_ONE_PICTURE: dict[str, Callable[..., list[Finding]]] = {
    "ctc-distribution": _register,
    "ctc-top-k": _text,
    "quads-and-text-cores": _layout,
    "text-cores": lambda _, cores: _lines(cores[0], core_quads),
}
DECODERS = {*_OF_ONE_PICTURE, ATTENTION}


def findings(role: Role, outputs: Sequence[NDArray[Any]], step: Step | None = None) -> list[list[Finding]]:
    """A list for each picture of a batch. An attention decoder needs its `step`."""
    if step:
        readings = (spelling.reading for spelling in greedy(step, outputs, role.charset))
        return [[Finding(one.text.replace(" ", ""), max(0.0, 2 * one.confidence - 1))] for one in readings]
    return [_OF_ONE_PICTURE[role.decoder](role, *one) for one in zip(*outputs, strict=True)]


def loss_points(reference: Sequence[list[Finding]], other: Sequence[list[Finding]]) -> float:
    """The percentage of findings that changed, each counted by how firm the firmer side was.

    If a model's probabilities are honest, this is the accuracy that it can be expected to lose.
    It needs no labels, and a change for the better does not cancel one for the worse.
    """

    def unmatched(these: list[Finding], those: list[Finding]) -> float:
        return sum(found.firmness for found in these if found.firmness and not found.is_among(those))

    changed = sum(max(unmatched(a, b), unmatched(b, a)) for a, b in zip(reference, other, strict=True))
    return 100 * changed / max(sum(map(len, reference)), 1)
