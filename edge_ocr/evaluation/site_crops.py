"""The crops of a site, from its folder or its backup."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from edge_ocr.backup import opened_backup
from edge_ocr.capture.images import load_image
from edge_ocr.errors import EdgeOcrError, ImageError
from edge_ocr.evaluation.crops import Crop, distinct
from edge_ocr.profile.schema import MeterSettings, Profile, RegisterSettings
from edge_ocr.profile.site import Site
from edge_ocr.service.watcher import format_of
from edge_ocr.store.queries import confirmed_readings
from edge_ocr.store.records import Reading
from edge_ocr.store.store import Store

_MOST_CONFIRMED_A_REGISTER, _UNCONFIRMED_A_REGISTER = 400, 24
# A person may know the value of such a reading, but not from its crop. Learning it would teach guessing.
_NOT_IN_THE_CROP = {"dark", "glare", "blurred", "changing", "unknown_screen", "all_segments"}
_LEADING_ZERO = re.compile(r"-?0\d")

_Register = tuple[MeterSettings, RegisterSettings]


@dataclass
class SiteCrops:
    confirmed: list[Crop] = field(default_factory=list)
    """Oldest first."""
    unconfirmed: list[Crop] = field(default_factory=list)
    """The last good readings of registers with no confirmed crop. Guesses, never to be learned."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Confirmed readings, by reason."""


def _padded(row: Reading, register: RegisterSettings) -> str:
    assert row.value is not None
    return "-" * (row.value < 0) + f"{abs(row.value):f}".zfill(register.digits + bool(register.decimals))


def _shown(row: Reading, meter: MeterSettings, register: RegisterSettings, shows_zeros: bool) -> str:
    """People leave out leading zeros, and some displays do too."""
    # A register that only rises cannot have grown shorter since its digits were counted.
    since_counted = register.confirmed_at is None or row.captured_at >= register.confirmed_at
    if shows_zeros or meter.kind == "wheel" or (register.cumulative and since_counted):
        return _padded(row, register)
    return f"{row.value:f}"


class _Collector:
    def __init__(self, store: Store, read: Callable[[Path], bytes]) -> None:
        self._store, self._read = store, read
        self.crops = SiteCrops()

    def _crop(self, row: Reading, text: str, meter: MeterSettings, register: RegisterSettings) -> Crop | None:
        path = self._store.crop_path(row.id)
        assert path
        try:
            load_image(content := self._read(path))
        except (FileNotFoundError, ImageError):
            return None
        name, display = f"reading {row.id}", f"{meter.id} {register.name}"
        return Crop(name, display, content, text, meter.kind == "wheel", format_of(meter, register))

    def _objection(self, row: Reading, typed: str, register: RegisterSettings) -> str | None:
        capture = self._store.reading(self._store.capture_id(row.id)) or row
        # With no text, `covered` was judged before recognition. With one, it may be a digit of odd shape.
        if capture.quality in _NOT_IN_THE_CROP or (capture.quality == "covered" and not capture.raw_text):
            return f"the crop does not show the value ({capture.quality})"
        if row.value is not None and row.value.as_tuple().exponent != -register.decimals:
            return "the profile now has other decimals"
        if _LEADING_ZERO.match(typed) and sum(map(str.isdigit, typed)) > register.digits:
            return "more digits were typed than the profile has"
        return None

    def _confirmed(self, words: Sequence[tuple[Reading, str]], place: _Register) -> dict[int, Crop]:
        meter, register = place
        typed_texts = [register.confirmed_value or "", *(typed for _, typed in words)]
        shows_zeros, crops = any(_LEADING_ZERO.match(text.strip()) for text in typed_texts), {}
        for row, typed in words[-_MOST_CONFIRMED_A_REGISTER:]:
            if objection := self._objection(row, typed.strip(), register):
                self.crops.left_out[objection] += 1
            elif crop := self._crop(row, _shown(row, meter, register, shows_zeros), *place):
                crops[row.id] = crop
            else:
                self.crops.left_out["the crop is gone or damaged"] += 1
        return crops

    def _unconfirmed(self, place: _Register) -> list[Crop]:
        meter, register = place
        rows = self._store.decoded_history(
            meter.id, meter.series, register.name, _UNCONFIRMED_A_REGISTER, True
        )
        crops = (self._crop(row, f"{row.value:f}", *place) for row in rows if not row.confirmed)
        return [crop for crop in crops if crop]

    def collect(self, profile: Profile) -> SiteCrops:
        everything, by_register = confirmed_readings(self._store), defaultdict(list)
        for row, typed in everything:
            by_register[row.meter, row.series, row.register].append((row, typed))
        by_id: dict[int, Crop] = {}
        for place in ((meter, register) for meter in profile.meters for register in meter.registers):
            words = by_register.pop((place[0].id, place[0].series, place[1].name), [])
            by_id |= (confirmed := self._confirmed(words, place))
            if not confirmed:
                self.crops.unconfirmed += self._unconfirmed(place)
        for words in by_register.values():
            self.crops.left_out["the meter is no longer in the profile"] += len(words)
        self.crops.confirmed = distinct([by_id[row.id] for row, _ in everything if row.id in by_id])
        return self.crops


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Site, Callable[[Path], bytes]]]:
    if path.is_file():
        with opened_backup(path) as opened:
            yield opened
    else:
        yield Site(path), Path.read_bytes


def site_crops(folder_or_backup: Path) -> SiteCrops:
    """The service may go on running."""
    with _opened(folder_or_backup) as (site, read):
        profile = site.load().profile
        if not site.database_path.exists():
            return SiteCrops()
        try:
            with closing(Store(site.database_path, site.evidence_folder)) as store, store.snapshot() as now:
                return _Collector(now, read).collect(profile)
        except sqlite3.Error as error:
            raise EdgeOcrError(f"cannot read the readings of {folder_or_backup}: {error}") from error
