"""Makes a role's FP16 and 8-bit graphs, and judges each against its FP32 graph."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import onnx

from calibration.geometry import Image
from edge_ocr.errors import ModelError
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.engine_cache import ShapeProfile
from edge_ocr.inference.findings import Finding, loss_points
from edge_ocr.inference.golden import Golden, drift
from edge_ocr.inference.latency import least_milliseconds
from export import ranges
from export.graphs import simplified
from export.half import halved
from export.mixers import mixers, with_8_bit_mixers
from export.packs import checked_bytes
from export.quantize import Quantizer
from export.samples import Photos, Samples, rendered

_TUNING_SEED, _JUDGING_SEED = 1, 2
_RANGE_BATCHES, _PROBE_BATCHES = 24, 3
_FLOAT_LAYER_COUNTS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55)
# Keeps an 8-bit graph within 35% of the FP32 graph's size.
_MOST_FLOAT_WEIGHT_SHARE = 0.09
# The search aims well inside the budget, since the gate judges other pictures.
_SEARCH_SHARE_OF_BUDGET = 0.4
# Any smaller gain may be noise, and is not worth leaving FP32 for.
_LEAST_SPEEDUP = 1.2
_TRUE_BOX_IOU = 0.5


@dataclass(frozen=True)
class Variant:
    precision: str
    graph: bytes
    milliseconds: float
    right_percent: float
    """Of the strings and boxes that were rendered."""
    loss_points: float
    """Against FP32, on whichever source of samples shows more."""
    float_layers: int | None
    refusal: str | None


def _findings(golden: Golden, session: OnnxRuntimeSession, samples: Samples) -> list[list[Finding]]:
    return [found for batch in samples.batches for found in golden.findings(session.run(batch))]


def _spread(sources: Sequence[Samples], most: int) -> list[Image]:
    """Up to `most` batches of each source."""
    return [batch for one in sources for batch in one.batches[:: math.ceil(len(one.batches) / most)]]


class _Comparison:
    """Some samples, and what the FP32 graph finds in them."""

    def __init__(self, golden: Golden, fp32: OnnxRuntimeSession, sources: Sequence[Samples]) -> None:
        self._golden = golden
        self.sources = [source for source in sources if source.batches]
        self._reference = self.findings(fp32)

    def findings(self, session: OnnxRuntimeSession) -> list[list[list[Finding]]]:
        return [_findings(self._golden, session, source) for source in self.sources]

    def loss_points(self, found: list[list[list[Finding]]]) -> float:
        return max(map(loss_points, self._reference, found))


class VariantMaker:
    def __init__(self, golden: Golden, fp32: bytes, photos: Photos, count: int, budget_points: float) -> None:
        self._golden, self._role, self._budget_points = golden, golden.role, budget_points
        self._fp32_graph, self._fp32 = fp32, OnnxRuntimeSession(fp32)
        self._model = simplified(onnx.load_from_string(fp32))
        self._count = count
        self._real_tuning, real_judging = photos.halves(self._role)
        judging = [rendered(self._role, count, _JUDGING_SEED), real_judging]
        self._judging = _Comparison(golden, self._fp32, judging)

    @cached_property
    def _tuning(self) -> _Comparison:
        # Rendered samples always take part: a site's crops show only the digits of its past.
        tuning = [rendered(self._role, -(-self._count // 2), _TUNING_SEED), self._real_tuning]
        return _Comparison(self._golden, self._fp32, tuning)

    @cached_property
    def _histograms(self) -> dict[str, ranges.Histogram]:
        # Every tensor of a run is held at once, so the pictures go in few at a time.
        return ranges.measure(
            self._model, (batch[:4] for batch in _spread(self._tuning.sources, _RANGE_BATCHES))
        )

    def _by_sensitivity(self, quantizer: Quantizer) -> Iterator[str]:
        """The layers that may stay in float, first the one whose rounding alone moves the outputs most."""
        probes = [batch[:4] for batch in _spread(self._tuning.sources, _PROBE_BATCHES)]
        expected = [output for batch in probes for output in self._fp32.run(batch)]

        def harm(layer: str) -> float:
            session = OnnxRuntimeSession(quantizer.quantized([layer]).SerializeToString())
            actual = [output for batch in probes for output in session.run(batch)]
            return sum(drift(a, b) for a, b in zip(expected, actual, strict=True) if a.dtype.kind == "f")

        room = _MOST_FLOAT_WEIGHT_SHARE * sum(quantizer.layers.values())
        small_enough = [layer for layer, weights in quantizer.layers.items() if weights <= room]
        for layer in sorted(small_enough, key=harm, reverse=True):
            if quantizer.layers[layer] <= room:
                room -= quantizer.layers[layer]
                yield layer

    def _eight_bit(self, for_cpu: bool) -> tuple[onnx.ModelProto, int]:
        """The graph, and how many of its layers stay in float: as few as the budget allows."""
        quantizer = Quantizer(self._model, self._histograms, for_cpu)
        sensitive = list(self._by_sensitivity(quantizer))
        counts = sorted({min(count, len(sensitive)) for count in _FLOAT_LAYER_COUNTS})

        def keeping(count: int) -> onnx.ModelProto:
            return quantizer.quantized(quantizer.layers.keys() - sensitive[:count])

        # A register takes a millisecond either way, and its digits are what the unit is for.
        if self._role.decoder == "ctc-distribution":
            return keeping(counts[-1]), counts[-1]
        losses = {}
        for count in counts:
            session = OnnxRuntimeSession(keeping(count).SerializeToString())
            losses[count] = self._tuning.loss_points(self._tuning.findings(session))
            if losses[count] <= _SEARCH_SHARE_OF_BUDGET * self._budget_points:
                break
        best = min(losses, key=losses.__getitem__)
        return keeping(best), best

    def make(self, precision: str) -> Variant:
        if precision == "fp32":
            return self.judge(precision, self._fp32_graph)
        if precision == "fp16":
            return self.judge(precision, checked_bytes(halved(self._model, self._histograms), precision))
        if precision == "uint8" and any(mixers(self._model.graph)):
            return self.judge(precision, checked_bytes(with_8_bit_mixers(self._model), precision))
        model, float_layers = self._eight_bit(for_cpu=precision == "uint8")
        return self.judge(precision, checked_bytes(model, precision), float_layers)

    def judge(self, precision: str, graph: bytes, float_layers: int | None = None) -> Variant:
        session = OnnxRuntimeSession(graph, threads=1)
        found = self._judging.findings(session)
        lost, refusal = self._judging.loss_points(found), None
        if lost > self._budget_points:
            refusal = f"it loses {lost:.2f} points, and the budget is {self._budget_points:g}"
        else:
            try:
                self._golden.check(session.run)
            except ModelError as error:
                refusal = str(error)
        truths = self._judging.sources[0].truths or []
        right = [t.is_among(f, _TRUE_BOX_IOU) for true, f in zip(truths, found[0], strict=True) for t in true]
        # Processor time, which other programs disturb far less than the clock's.
        milliseconds = least_milliseconds(session.run, ShapeProfile.of(self._role).usual, time.thread_time)
        return Variant(
            precision, graph, milliseconds, 100 * sum(right) / max(len(right), 1), lost, float_layers, refusal
        )


def fastest_on_cpu(passed: Sequence[Variant]) -> str:
    def cost(variant: Variant) -> float:
        return variant.milliseconds * (1 if variant.precision == "fp32" else _LEAST_SPEEDUP)

    return min(passed, key=cost).precision
