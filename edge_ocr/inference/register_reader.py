"""Reads the main row of display windows, and decides whether to believe it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from calibration.geometry import Image, Quad, box_quad, grow, rectify, resize
from edge_ocr.inference.backends import Graph
from edge_ocr.inference.charsets import ILLEGIBLE, WHEEL_MARK
from edge_ocr.inference.ctc import likely_strings
from edge_ocr.inference.pack import Role

ACCEPT_CONFIDENCE = 0.9

# Margins along and across a window, in heights. A misread rarely survives a different cut,
# and the closer one enlarges small decimals.
_VIEWS = ((0.0, 0.0), (0.15, -0.06), (0.4, 0.0))
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Candidates:
    """What a window may show, with the probability of each."""

    texts: dict[str, float]
    wheel_share: float

    @classmethod
    def of(cls, labels: dict[str, float]) -> "Candidates":
        texts: dict[str, float] = defaultdict(float)
        for label, p in labels.items():
            texts[label.replace(WHEEL_MARK, "")] += p
        wheels = sum(p for label, p in labels.items() if WHEEL_MARK in label)
        return cls(dict(texts), wheels / max(sum(labels.values()), 1e-9))

    @classmethod
    def mean(cls, several: Sequence["Candidates"]) -> "Candidates":
        """Looks at one display are far from independent, so they are averaged and not multiplied."""
        texts = {text for one in several for text in one.texts}
        return cls(
            {text: sum(one.texts.get(text, 0) for one in several) / len(several) for text in sorted(texts)},
            sum(one.wheel_share for one in several) / len(several),
        )

    @property
    def kind(self) -> Literal["lcd", "wheel"]:
        return "wheel" if self.wheel_share > 0.5 else "lcd"

    @cached_property
    def text(self) -> str:
        return max(self.texts, key=self.texts.__getitem__, default="")

    @cached_property
    def confidence(self) -> float:
        """A last wheel between two digits shows both, so its likelier neighbour counts as right."""
        text = self.text
        confidence = self.texts.get(text, 0.0)
        if self.kind == "wheel" and _NUMBER.fullmatch(text):
            confidence += max(self.texts.get(counted_on(text, step), 0.0) for step in (-1, 1))
        return min(confidence, 1.0)

    def refusal_under(self, least_confidence: float) -> str | None:
        return form_refusal(self.text) or ("uncertain" if self.confidence < least_confidence else None)

    @property
    def refusal(self) -> str | None:
        return self.refusal_under(ACCEPT_CONFIDENCE)


def form_refusal(text: str) -> str | None:
    """Why a row is no reading, however clearly it was seen."""
    if not text:
        return "blank"
    if ILLEGIBLE in text:
        return "illegible"
    if re.fullmatch("-?8{5,}", re.sub("[.:]", "", text)):
        return "all_segments"
    return None if _NUMBER.fullmatch(text) else "not_a_number"


def counted_on(text: str, counts: int) -> str:
    """What a counter showing `text` shows after its last wheel has turned by `counts` digits."""
    digits = re.sub(r"\D", "", text)
    turned = iter(f"{(int(digits) + counts) % 10 ** len(digits):0{len(digits)}}")
    return re.sub(r"\d", lambda _: next(turned), text)


class RegisterReader:
    def __init__(self, graph: Graph, role: Role) -> None:
        self.graph = graph
        self._charset = role.charset
        height, width, _ = role.input_shape
        assert height
        assert width
        self._size = width, height

    def read_windows(self, windows: Sequence[Image]) -> list[Candidates]:
        """One look at each upright window."""
        if not windows:
            return []
        (distributions,) = self.graph.run(np.stack([resize(window, *self._size) for window in windows]))
        return [Candidates.of(likely_strings(distribution, self._charset)) for distribution in distributions]

    def read(self, image: Image, quads: Sequence[Quad]) -> list[Candidates]:
        """Several looks at each window of a picture."""
        looks = self.read_windows([rectify(image, grow(quad, *view)) for quad in quads for view in _VIEWS])
        return [
            Candidates.mean(looks[start : start + len(_VIEWS)]) for start in range(0, len(looks), len(_VIEWS))
        ]

    def read_crop(self, crop: Image) -> Candidates:
        """Several looks at a picture that is one window."""
        return self.read(crop, [box_quad(0, 0, *crop.shape[1::-1])])[0]
