"""The running service: the loop on its schedule, with a profile that may change under it.

Each camera has a thread, so that a dead one or a long watch holds up nothing else. Only the holder
of the turn touches the models and the ledger, and a round gives it up while it waits for a frame.
"""

import itertools
import logging
import queue
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from calibration.geometry import Image, Quad
from edge_ocr.capture.frames import Frame, Frames, turned
from edge_ocr.clock import Clock, Timeline
from edge_ocr.errors import EdgeOcrError, ModelError, ProfileError, SourceError
from edge_ocr.profile.schema import Profile
from edge_ocr.profile.site import Site
from edge_ocr.reader import Reader
from edge_ocr.service.broadcasts import Broadcasts, ToldClock
from edge_ocr.service.eyes import Eyes
from edge_ocr.service.faults import Faults
from edge_ocr.service.feeds import Errand, Feed, FileFeed, open_feed
from edge_ocr.service.lanes import Lanes
from edge_ocr.service.loop import Loop
from edge_ocr.service.notify import Notifier
from edge_ocr.service.profiles import Calibration, Profiles
from edge_ocr.service.schedule import slot_of
from edge_ocr.service.terminals import Terminals
from edge_ocr.service.upkeep import Upkeep
from edge_ocr.store.records import Reading
from edge_ocr.store.retention import is_short_of_space
from edge_ocr.store.store import Store

log = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")

_POLL_S = 0.25
# Longer than every deadline of a camera put together.
_STUCK_S = 180
_FULL_BYTES = 2**16
_PARTING_S = 2


class _Abandoned(BaseException):
    """The service is stopping, or has another profile. The round stores nothing."""


@dataclass(eq=False)
class _Request:
    cameras: set[str]
    future: Future[list[Reading]] = field(default_factory=Future)
    readings: list[Reading] = field(default_factory=list)


@dataclass
class _Round:
    camera: str
    loop: Loop
    requests: list[_Request]
    moved_s: float
    done: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class LastFrame:
    image: Image
    """Upright."""
    windows: dict[str, Quad]
    """By meter id."""
    captured_at: datetime


class Runner:
    def __init__(
        self, site: Site, eyes: Eyes, store: Store, clock: Clock, notifier: Notifier | None = None
    ) -> None:
        self.site, self.eyes, self.store, self.clock = site, eyes, store, clock
        self.stopping = threading.Event()
        self.on_readings: list[Callable[[list[Reading]], None]] = []
        self._notifier, self._profiles, self._faults = notifier or Notifier({}), Profiles(site), Faults(clock)
        self._turn, self._wake = threading.Lock(), threading.Event()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._requests: list[_Request] = []
        self._lanes = Lanes()
        self._rounds: dict[str, _Round] = {}
        self._frames: dict[str, tuple[Image, int, datetime]] = {}
        try:
            self._begin()
        except sqlite3.DatabaseError:
            if not store.damage:
                raise
            store.set_aside()
            self._begin()

    def _begin(self) -> None:
        store = self.store
        self.timeline = Timeline(self.clock, store.last_moment(), store.last_moment(trusted=True))
        self.terminals = Terminals(
            store, ToldClock(self.clock, self.timeline), self.timeline, self.site.folder
        )
        self._broadcasts = Broadcasts(self.timeline, self.terminals.status)
        self._upkeep = Upkeep(store, self.timeline)
        self._profiles.take_up_or_fall_back(self._take_up)

    def _take_up(self, calibration: Calibration) -> None:
        loop = Loop(calibration.loaded, calibration.references, self.eyes, self.store, self.timeline)
        self._feeds = {
            name: open_feed(watcher.camera, self.clock, self.store) for name, watcher in loop.watchers.items()
        }
        self.loop, self._calibration = loop, calibration
        self._slot: datetime | None = None
        self._faults.clear()

    @property
    def profile(self) -> Profile:
        return self.loop.profile

    @property
    def profile_error(self) -> str | None:
        return self._profiles.error

    @property
    def loop_error(self) -> str | None:
        return self._faults.first(of_storage=False) or self._faults.first(of_storage=True)

    def health(self) -> dict[str, str]:
        """Each present trouble by its name, with a sentence on it. Empty when all is well."""
        now, free_bytes = self.timeline.now(), shutil.disk_usage(self.site.folder).free
        is_full, is_low = free_bytes < _FULL_BYTES, is_short_of_space(self.store, self.profile.storage)
        aside = ", ".join(path.name for path in self.store.files_set_aside())
        causes = {
            "disk_full": is_full and "the disk is full, so readings may not be stored",
            "disk_low": is_low and not is_full and f"only {free_bytes / 1e6:.1f} MB of the disk are free",
            "storage": self._faults.first(of_storage=True),
            "database_set_aside": aside and f"a damaged database was set aside as {aside}",
            "clock": not now.trusted and f"the clock is {now.clock}, and says {now.at:%Y-%m-%d %H:%M} UTC",
            "profile": self.profile_error,
            "loop": self._faults.first(of_storage=False) or self._stuck(),
            **{f"camera:{name}": feed.error for name, feed in self._feeds.items()},
        }
        return {name: message for name, message in causes.items() if isinstance(message, str) and message}

    def last_frame(self, camera: str) -> LastFrame | None:
        """None before the camera's first frame, and for a camera that is not in the profile."""
        if not (watcher := self.loop.watchers.get(camera)) or camera not in self._frames:
            return None
        image, rotation, at = self._frames[camera]
        return LastFrame(turned(image, rotation), dict(watcher.view.last_windows), at)

    def submit(self, job: Callable[[], Outcome]) -> Future[Outcome]:
        """Run a job on the loop's thread. A reading that it returns, or a list of them, is announced."""
        future: Future[Outcome] = Future()
        self._jobs.put((job, future))
        self._wake.set()
        return future

    def read_now(self) -> Future[list[Reading]]:
        """A round of every camera, begun after this call. A folder with no new file gives nothing."""
        request = _Request({camera.id for camera in self.profile.cameras})
        request.future.set_running_or_notify_cancel()
        self._requests.append(request)
        self._wake.set()
        return request.future

    def run(self) -> None:
        """Until `stopping` is set."""
        while not self.stopping.is_set():
            self._wake.clear()
            self._do_what_is_due()
            self._wake.wait(_POLL_S)
        with self._turn:
            while not self._jobs.empty():
                self._jobs.get()[1].cancel()
            for request in self._requests.copy():
                self._refuse(request, "the service is stopping")
        self._wait_for_rounds(_PARTING_S)

    def tick(self) -> None:
        """Do whatever is due, and wait for the rounds that it begins."""
        self._do_what_is_due()
        self._wait_for_rounds(None)

    def _wait_for_rounds(self, timeout_s: float | None) -> None:
        for going in list(self._rounds.values()):
            going.done.wait(timeout_s)

    def _do_what_is_due(self) -> None:
        with self._turn:
            for task, work in (
                ("replacing the database", self._replace_damaged_database),
                ("loading the profile", self._reload_if_changed),
                ("loading the models", self._take_up_updates),
                ("keeping time", self._keep_time),
                ("pruning", self._keep_up),
            ):
                if not self._faults.is_resting(task):
                    with self._faults.caught(task):
                        work()
            # One at a time, so that a queue of uploads cannot keep a round from its turn.
            if not self._jobs.empty():
                self._do_job(*self._jobs.get())
                self._wake.set()
            with self._faults.caught("beginning a round"):
                self._begin_rounds()
            self._answer_requests()
        if not self._faults.first(of_storage=False) and not self._stuck():
            self._notifier.progress()

    def _stuck(self) -> str | None:
        now_s = self.clock.monotonic_s()
        stuck = [going.camera for going in list(self._rounds.values()) if now_s - going.moved_s > _STUCK_S]
        return f"the round of {stuck[0]} is stuck" if stuck else None

    def _replace_damaged_database(self) -> None:
        if self.store.damage:
            self.terminals.close()
            self.store.set_aside()
            self._upkeep = Upkeep(self.store, self.timeline)
            self._take_up(self._calibration)
            self.terminals.apply(self.profile)

    def _reload_if_changed(self) -> None:
        """A profile with mistakes is reported, and the last good one stays in force."""
        if not self._profiles.has_changed():
            return
        try:
            self._profiles.take_up(self._take_up)
        except ProfileError as error:
            self.loop.ledger.note(self.timeline.now(), "profile_refused", str(error))
        else:
            self.terminals.apply(self.profile)
            self.loop.ledger.note(
                self.timeline.now(), "profile_changed", f"now at version {self.loop.version}"
            )

    def _take_up_updates(self) -> None:
        """A round that is under way is begun again, so that no reading names a model that did not read it."""
        if not self.eyes.models.have_updates_changed():
            return
        try:
            eyes = Eyes(Reader(self.eyes.models.choice))
            sha256 = eyes.models.registers.graph.sha256
        except ModelError as error:
            log.error("going on with the models that are loaded: %s", error)
            return
        self.eyes = eyes
        self._take_up(self._calibration)
        packs = {role: pack.name for role, pack in eyes.models.packs.items()}
        message = ", ".join(f"{role}: {name}" for role, name in packs.items())
        self.loop.ledger.note(self.timeline.now(), "models_changed", message, packs=packs, sha256=sha256)

    def _keep_time(self) -> None:
        self._broadcasts.follow(self.profile.site.trust_time_broadcast)
        for redated in self.loop.follow_clock():
            self._announce(redated)
            self._notifier.progress()
        if (slot := slot_of(self.timeline.now().at, self.profile.site)) == self._slot:
            return
        # Files come when they will, so their slots are never missed, and their midnights need a nudge.
        of_files = [name for name, feed in self._feeds.items() if isinstance(feed, FileFeed)]
        if len(of_files) < len(self._feeds):
            self.loop.begin_slot()
        for camera in of_files:
            self.loop.freeze(camera)
        if of_files:
            self.terminals.refresh()
        self._slot = slot

    def _keep_up(self) -> None:
        if self._upkeep.step(self.loop, self._faults.first(of_storage=True)):
            self._wake.set()

    def _do_job(self, job: Callable[[], Any], future: Future[Any]) -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            outcome = job()
        except Exception as error:
            future.set_exception(error)
            return
        items = outcome if isinstance(outcome, list) else [outcome]
        if readings := [item for item in items if isinstance(item, Reading)]:
            self._announce(readings)
        future.set_result(outcome)

    def _announce(self, readings: list[Reading]) -> None:
        with self._faults.caught("handing readings on"):
            for listener in self.on_readings:
                listener(readings)
            self.terminals.refresh()

    def _begin_rounds(self) -> None:
        slot = slot_of(self.timeline.now().at, self.profile.site)
        for camera, feed in self._feeds.items():
            if camera in self._rounds:
                continue
            requests = [request for request in self._requests if camera in request.cameras]
            if errand := feed.errand(slot, bool(requests)):
                going = self._rounds[camera] = _Round(camera, self.loop, requests, self.clock.monotonic_s())
                self._lanes.start(camera, partial(self._round, going, feed, errand))
            else:
                for request in requests:
                    request.cameras.discard(camera)

    def _answer_requests(self) -> None:
        for request in [request for request in self._requests if not request.cameras & self._feeds.keys()]:
            self._requests.remove(request)
            request.future.set_result(request.readings)

    def _round(self, going: _Round, feed: Feed, errand: Errand) -> None:
        try:
            with closing(errand.watch()) as frames, self._turn:
                self._check_still_wanted(going)
                self._read(going, feed, errand, self._taking_turns(going, frames))
                self._answer_requests()
                self._notifier.status("; ".join(self.health().values()) or "reading")
        except _Abandoned:
            pass
        finally:
            del self._rounds[going.camera]
            going.done.set()
            self._wake.set()

    def _read(self, going: _Round, feed: Feed, errand: Errand, frames: Iterator[Frame]) -> None:
        loop, camera, readings = going.loop, going.camera, []
        with self._faults.caught(task := f"reading {camera}"):
            try:
                first = list(itertools.islice(frames, 1)) if errand.only_if_up else []
            except SourceError as error:
                feed.finish(str(error))
                return
            readings = loop.read(camera, itertools.chain(first, frames), errand.file_name, errand.also)
        fault = self._faults.of(task)
        feed.finish(loop.watchers[camera].error, fault)
        with self._faults.caught("saving pictures"):
            loop.keep_pictures()
        if readings:
            self._announce(readings)
        for request in going.requests:
            request.cameras.discard(camera)
            request.readings += readings
            if fault and request in self._requests:
                self._refuse(request, f"{task} failed: {fault.error}")

    def _refuse(self, request: _Request, reason: str) -> None:
        self._requests.remove(request)
        request.future.set_exception(EdgeOcrError(reason))

    def _check_still_wanted(self, going: _Round) -> None:
        if self.stopping.is_set() or going.loop is not self.loop:
            raise _Abandoned

    def _taking_turns(self, going: _Round, source: Iterable[Frame]) -> Frames:
        frames, rotation = iter(source), going.loop.watchers[going.camera].camera.rotation
        while True:
            self._turn.release()
            try:
                frame = next(frames, None)
            finally:
                self._turn.acquire()
                self._check_still_wanted(going)
            if frame is None:
                return
            going.moved_s = self.clock.monotonic_s()
            self._frames[going.camera] = frame.image, rotation, self.timeline.now().at
            yield frame
