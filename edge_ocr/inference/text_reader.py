"""Reads upright text lines, in batches of like width."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from calibration.geometry import Image
from edge_ocr.inference import attention, ctc
from edge_ocr.inference.backends import Graph
from edge_ocr.inference.pack import Role
from edge_ocr.inference.preprocess import fit_line, line_input
from edge_ocr.inference.search import Reading, settled
from edge_ocr.language.guide import Guide

WIDEST_IN_HEIGHTS = 48
MAX_BATCH = 16


def line_batches(lines: Sequence[Image], role: Role) -> Iterator[tuple[Sequence[int], Image]]:
    """Graph inputs, each with the places of its lines in `lines`."""
    height, _, channels = role.input_shape
    assert height
    assert channels
    # A line's padding depends on that line alone, so it reads the same in any company.
    by_width: dict[int, list[tuple[int, Image]]] = defaultdict(list)
    for index, line in enumerate(lines):
        fitted = fit_line(line, height, WIDEST_IN_HEIGHTS * height)
        width = -(-fitted.shape[1] // height) * height
        by_width[width].append((index, line_input(fitted, width, channels)))
    for group in by_width.values():
        for start in range(0, len(group), MAX_BATCH):
            indexes, pictures = zip(*group[start : start + MAX_BATCH], strict=True)
            yield indexes, np.stack(pictures)


class TextReader:
    def __init__(self, graph: Graph, role: Role, step: attention.Step | None = None) -> None:
        self.graph, self._role, self._step = graph, role, step
        assert role.input_shape[0]
        self.height = role.input_shape[0]
        self.suits_trigram = step is not None

    def _decode(self, pictures: Image, guide: Guide | None) -> Iterator[Reading]:
        charset, outputs = self._role.charset, self.graph.run(pictures)
        if self._step:
            for row, seen in enumerate(attention.greedy(self._step, outputs, charset)):
                encoded = [output[row : row + 1] for output in outputs]
                yield settled(seen, partial(attention.rival_strings, self._step, encoded, charset), guide)
            return
        for probabilities, classes in zip(*outputs, strict=True):
            seen = ctc.best_path(classes[:, 0], probabilities[:, 0], charset)
            yield settled(seen, partial(ctc.rival_strings, classes, probabilities, charset), guide)

    def readings(self, lines: Sequence[Image], guide: Guide | None) -> list[Reading]:
        """With a guide, a beam search settles the characters that are in doubt."""
        results = [Reading("", 0.0)] * len(lines)
        for indexes, pictures in line_batches(lines, self._role):
            for index, reading in zip(indexes, self._decode(pictures, guide), strict=True):
                results[index] = reading
        return results

    def read(self, lines: Sequence[Image]) -> list[tuple[str, float]]:
        """The text and confidence of each line, by the picture alone."""
        return [(text, confidence) for text, confidence, _ in self.readings(lines, None)]
