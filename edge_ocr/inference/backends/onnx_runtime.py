"""ONNX Runtime on the CPU."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from edge_ocr.errors import ModelError


def usable_cores() -> int:
    """The cores that this process may run on, which a container or unit file can narrow."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def has_8_bit_dot_products() -> bool:
    """Without them, ONNX Runtime's fast 8-bit sums overflow on x86, and its safe ones gain nothing."""
    facts = Path("/proc/cpuinfo")
    return facts.exists() and bool(re.search(rb"\b(avx_vnni|avx512_vnni|asimddp)\b", facts.read_bytes()))


class OnnxRuntimeSession:
    def __init__(self, graph: bytes, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(usable_cores(), 4)
        options.log_severity_level = 4
        # Idle workers would otherwise spin on the cores that decoding and the API need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if not has_8_bit_dot_products():
            options.add_session_config_entry("session.x64quantprecision", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"ONNX Runtime cannot load the graph: {error}") from error
        self.input_shapes = {one.name: one.shape for one in self._session.get_inputs()}

    def run(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        try:
            named = dict(zip(self.input_shapes, inputs, strict=True))
            outputs: list[NDArray[Any]] = self._session.run(None, named)
        except Exception as error:
            raise ModelError(f"ONNX Runtime cannot run the graph: {error}") from error
        return outputs

    def close(self) -> None:
        """Another thread may still be running it, so the garbage collector frees it."""
