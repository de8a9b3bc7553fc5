"""A site with readings, their crops and a person's corrections, entered through the real ledger."""

from datetime import timedelta
from decimal import Decimal

from served_site import small_cabinet, write_site
from simulated_site import START

from edge_ocr.clock import SimulatedClock, Timeline
from edge_ocr.profile.site import Site
from edge_ocr.service.album import Album
from edge_ocr.service.ledger import Ledger
from edge_ocr.service.watcher import Observation
from edge_ocr.simulation.cabinet import Screen, SimulatedMeter
from edge_ocr.store.store import Store


def window(value):
    """The glass of an LCD with eight digits, two of them decimals."""
    return SimulatedMeter("1", [Screen("", float(value) + 0.001, 0)]).picture(1)[58:186, 30:410]


def values(count):
    return [f"{4100 + 2.37 * index:.2f}" for index in range(count)]


class CorrectedSite:
    def __init__(self, folder, *edits):
        self.site, self.clock = Site(folder), SimulatedClock(START)
        write_site(self.site, {"first": small_cabinet(), "second": small_cabinet()})
        self.store, self.timeline = (
            Store(self.site.database_path, self.site.evidence_folder),
            Timeline(self.clock),
        )
        self.edit(*edits)

    def edit(self, *edits):
        for old, new in edits:
            self.site.profile_path.write_text(self.site.profile_path.read_text().replace(old, new))
        loaded = self.site.load()
        self.profile, self.ledger = loaded.profile, Ledger(self.store, loaded, self.timeline, True)

    def capture(self, shown, refusal="uncertain", meter=0, raw_text="?", read_as=None):
        self.clock.advance(timedelta(hours=1))
        settings, value = self.profile.meters[meter], None if refusal else Decimal(read_as or shown)
        place = settings, settings.registers[0], self.timeline.now()
        seen = Observation(*place, refusal=refusal, value=value, raw_text=raw_text, crop=window(shown))
        row = self.ledger.enter(seen, "")[-1]
        Album(self.store, self.profile).keep_crop(row, seen)
        return row

    def correct(self, row, typed):
        return self.ledger.correct(row.id, Decimal(typed), typed=typed)

    def confirm(self, shown_values):
        return [self.correct(self.capture(value), value) for value in shown_values]
