"""The loaded models of one process."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from calibration.geometry import Image
from edge_ocr.errors import ModelError
from edge_ocr.inference.attention import StepGraph
from edge_ocr.inference.backends import Graph
from edge_ocr.inference.backends.gpu import find_gpu
from edge_ocr.inference.backends.ladder import Ladder
from edge_ocr.inference.backends.rungs import rungs_of
from edge_ocr.inference.catalog import BUILTIN, find_pack, packs_by_role, update_folders
from edge_ocr.inference.detector import Detector, Layout
from edge_ocr.inference.findings import DECODERS
from edge_ocr.inference.line_finder import LineFinder, spare_lines
from edge_ocr.inference.pack import Pack, Role
from edge_ocr.inference.register_reader import RegisterReader
from edge_ocr.inference.text_reader import TextReader

T = TypeVar("T")
log = logging.getLogger(__name__)


def _updates_stamp() -> object:
    """An update that is undone gives its name to the next, so names alone would not tell them apart."""
    with suppress(OSError):
        return [(folder.name, folder.stat().st_ctime_ns) for folder in update_folders().values()]
    return None


class Models:
    """Loads each role once, when it is first needed. A role that cannot load falls to the built-in pack."""

    def __init__(self, choice: str | os.PathLike[str] | None = None, threads: int | None = None) -> None:
        self.choice, self._updates = choice, _updates_stamp()
        self.packs = packs_by_role(choice)
        self._threads = threads
        self._loaded: dict[str, Any] = {}
        self._status: dict[str, Callable[[], dict[str, str]]] = {}
        self._lock = threading.Lock()
        self._gpu, fault = find_gpu()
        self._gpu_fault = {"tensorrt": fault} if fault else {}

    def have_updates_changed(self) -> bool:
        """Whether one was installed or undone since this was last asked."""
        before, self._updates = self._updates, _updates_stamp()
        return self.choice != BUILTIN and before != self._updates

    def _ladder(self, name: str, pack: Pack, passed_over: dict[str, str]) -> Ladder:
        if (decoder := pack.roles[name].decoder) not in DECODERS:
            raise ModelError(f"this release has no decoder {decoder!r}")
        ladder = Ladder(name, rungs_of(pack, name, self._gpu, self._threads), passed_over | self._gpu_fault)
        self._status[name] = lambda: _status(pack, ladder.description, ladder.sha256, ladder.stepped_down)
        return ladder

    def _load(self, name: str, build: Callable[[Graph, Role], T]) -> T | None:
        pack = self.packs[name]
        try:
            return build(self._ladder(name, pack, {}), pack.roles[name])
        except ModelError as error:
            builtin, fault = find_pack(BUILTIN), str(error)
            if pack.folder.resolve() == builtin.folder.resolve():
                raise
        if name in builtin.roles:
            self.packs[name] = builtin
            return build(self._ladder(name, builtin, {f"pack {pack.name}": fault}), builtin.roles[name])
        log.warning("going on without the %s of pack %s: %s", name, pack.name, fault)
        self._status[name] = lambda: _status(pack, "none", "", fault)
        return None

    def _role(self, name: str, build: Callable[[Graph, Role], T]) -> T:
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = self._load(name, build) if name in self.packs else None
            loaded: T = self._loaded[name]
            return loaded

    @property
    def detector(self) -> Detector:
        return self._role("detector", lambda graph, _: Detector(graph))

    @property
    def line_finder(self) -> LineFinder | None:
        """Where there is one, it finds text lines in the detector's place."""
        return self._role("line_finder", lambda graph, _: LineFinder(graph))

    @property
    def registers(self) -> RegisterReader:
        return self._role("register", RegisterReader)

    @property
    def text(self) -> TextReader:
        return self._role(
            "text", lambda graph, role: TextReader(graph, role, StepGraph.of(self.packs["text"], "text"))
        )

    def find(self, image: Image) -> Layout:
        """Meters, windows, plates and text lines."""
        layout = self.detector.find(image)
        if not (finder := self.line_finder):
            return replace(layout, lines=self.detector.small_print(image, layout.lines))
        lines = finder.find(image, layout.lines)
        return replace(layout, lines=lines, spare_lines=spare_lines(lines, layout.lines))

    def status(self) -> dict[str, dict[str, str]]:
        """The pack, backend and hash of each role in use, and why nothing better runs it."""
        return {role: status() for role, status in self._status.copy().items()}


def _status(pack: Pack, backend: str, sha256: str, stepped_down: str) -> dict[str, str]:
    return {"pack": pack.name, "backend": backend, "sha256": sha256, "stepped_down": stepped_down}
