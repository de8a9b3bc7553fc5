"""Known pictures with known outputs: the proof that a way of running a role gives right answers."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_ocr.errors import ModelError
from edge_ocr.inference.attention import StepGraph
from edge_ocr.inference.findings import Finding, findings, loss_points
from edge_ocr.inference.pack import Pack, Role

# One firm string among a role's golden crops is worth more than this, and one box of many is less.
_MOST_LOSS_POINTS = 10.0
_MOST_DRIFT = 0.3


def drift(expected: NDArray[Any], actual: NDArray[Any]) -> float:
    """The size of the difference, as a share of the expected output's."""
    return float(np.linalg.norm(actual - expected) / max(float(np.linalg.norm(expected)), 1.0))


def are_finite(outputs: Sequence[NDArray[Any]]) -> bool:
    return all(np.isfinite(output).all() for output in outputs)


@dataclass(frozen=True)
class Golden:
    role: Role
    pictures: NDArray[Any]
    outputs: list[NDArray[Any]]
    step: StepGraph | None = None

    @classmethod
    def load(cls, pack: Pack, name: str) -> "Golden":
        role = pack.roles[name]
        if not role.golden:
            raise ModelError(f"{pack.folder} has no golden crops for {name}; `edge-ocr export` adds them")
        with np.load(io.BytesIO(pack.read(role.golden))) as arrays:
            pictures, *outputs = (arrays[key] for key in arrays.files)
        return cls(role, pictures, outputs, StepGraph.of(pack, name))

    def findings(self, outputs: Sequence[NDArray[Any]]) -> list[list[Finding]]:
        return findings(self.role, outputs, self.step)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, self.pictures, *self.outputs)
        return file.getvalue()

    def check(self, run: Callable[[NDArray[Any]], list[NDArray[Any]]]) -> None:
        """Raise `ModelError` unless `run` finds what the FP32 graph found."""
        if fault := self._fault(run(self.pictures)):
            raise ModelError(f"it misreads the golden crops: {fault}")

    def _fault(self, outputs: list[NDArray[Any]]) -> str | None:
        if [(one.shape, one.dtype) for one in outputs] != [(one.shape, one.dtype) for one in self.outputs]:
            return "its outputs have other shapes or types"
        if not are_finite(outputs):
            return "its outputs are not finite"
        for expected, actual in zip(self.outputs, outputs, strict=True):
            if actual.dtype.kind == "f" and (share := drift(expected, actual)) > _MOST_DRIFT:
                return f"an output is off by {share:.0%}"
            if actual.dtype.kind == "i" and not 0 <= actual.min() <= actual.max() <= len(self.role.charset):
                return "it names classes that the charset lacks"
        lost = loss_points(self.findings(self.outputs), self.findings(outputs))
        return f"{lost:.0f}% of what it finds is different" if lost > _MOST_LOSS_POINTS else None
