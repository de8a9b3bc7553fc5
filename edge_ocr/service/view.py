"""Keeps track of where a camera's meters are, and that they are still the same meters."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from calibration.alignment import Aligner, Alignment
from calibration.geometry import Image, Quad, box_quad, contains, grow, is_region, rectify
from calibration.imprint import Imprint
from calibration.quality import Quality
from edge_ocr.profile.schema import MeterSettings
from edge_ocr.reader import Reader
from edge_ocr.registers import cut_window, lasting_window
from edge_ocr.results import Meter, quad_of
from edge_ocr.store.records import SWAP_UNCONFIRMED
from edge_ocr.validation.identity import IDENTIFIERS, is_same_meter, legible_identifiers

RECALIBRATE = "recalibrate"
_PLATE_HEIGHT_PX = 1200


def cut_face(image: Image, outline: Quad, *inside: Quad) -> Image:
    """The whole meter. A detected outline may stop short of things that belong `inside` it."""
    left, top, width, height = cv2.boundingRect(
        np.vstack([grow(outline, 0.04, 0.04), *(grow(q, 1, 1) for q in inside)])
    )
    right, bottom = min(left + width, image.shape[1]), min(top + height, image.shape[0])
    return rectify(image, box_quad(max(left, 0), max(top, 0), right, bottom), _PLATE_HEIGHT_PX)


def identity_line(meter: Meter) -> Quad | None:
    """Where the number that identifies a meter is printed."""
    lines = (grow(quad_of(field.quad), 0.3, 0) for field in legible_identifiers(meter.fields).values())
    # A barcode's corners may run backwards, or lie on the one row of pixels in which it was read.
    return next((corners for line in lines for corners in (line, line[::-1]) if is_region(corners)), None)


@dataclass
class _Place:
    """A meter's corners on an anchor picture."""

    window: Quad
    outline: Quad
    line: Quad | None
    imprint: Imprint | None


class _Anchor:
    """A picture on which the meters' places are known."""

    def __init__(self, image: Image, places: dict[str, tuple[Quad, Quad, Quad | None]]) -> None:
        self.aligner = Aligner(image, [window for window, _, _ in places.values()])
        self.places = {
            meter: _Place(window, outline, line, None if line is None else Imprint(image, line))
            for meter, (window, outline, line) in places.items()
        }


class View:
    def __init__(self, reference: Image, meters: Sequence[MeterSettings], reader: Reader) -> None:
        self._meters, self._reader = {meter.id: meter for meter in meters}, reader
        self._reference_shape = reference.shape
        self._calibrated = _Anchor(
            reference,
            {
                m.id: (
                    quad_of(m.window),
                    quad_of(m.outline),
                    quad_of(m.identity_line) if m.identity_line else None,
                )
                for m in meters
            },
        )
        self._recovered: _Anchor | None = None
        self.last_windows = {meter.id: quad_of(meter.window) for meter in meters}
        self.last_outlines = {meter.id: quad_of(meter.outline) for meter in meters}
        self.usual = {
            name: Quality.of(cut_window(reference, quad)) for name, quad in self.last_windows.items()
        }
        self.alignment: Alignment | None = None
        self.state = "unknown"
        """"aligned" with the calibration, "recovered" by the meters' plates, or "lost"."""
        self.strangers: dict[str, str] = {}
        """The number on each meter that has taken the place of a calibrated one."""

    def locate(self, image: Image, check_plates: bool) -> dict[str, Quad | str]:
        """Each meter's window, or the reason that it cannot be read."""
        if not (fit := self._align(image)):
            return self._locate_lost(image, check_plates)
        anchor, alignment = fit
        if check_plates and len(anchor.places) < len(self._meters) and self._recover(image):
            return self.locate(image, False)
        return self._place(image, anchor, alignment, check_plates)

    def _locate_lost(self, image: Image, check_plates: bool) -> dict[str, Quad | str]:
        faults = {name: self._fault_at_last_place(image, name) for name in self._meters}
        # A black or blurred frame says nothing of where the camera points.
        if all(fault in ("dark", "blurred") for fault in faults.values()):
            return {name: fault or RECALIBRATE for name, fault in faults.items()}
        self.state = "lost"
        if check_plates and self._recover(image) and (fit := self._align(image)):
            return self._place(image, *fit, check_plates)
        return {name: self._absence(name, fault) for name, fault in faults.items()}

    def _place(
        self, image: Image, anchor: _Anchor, alignment: Alignment, check_plates: bool
    ) -> dict[str, Quad | str]:
        self.alignment, self.state = alignment, "aligned" if anchor is self._calibrated else "recovered"
        located: dict[str, Quad | str] = {name: self._absence(name, None) for name in self._meters}
        for name, place in anchor.places.items():
            if check_plates:
                self._check_plate(image, name, place, alignment)
            self.last_outlines[name] = alignment.place(place.outline)
            window = self.last_windows[name] = alignment.place(place.window)
            located[name] = SWAP_UNCONFIRMED if name in self.strangers else window
        return located

    def _absence(self, name: str, fault: str | None) -> str:
        return SWAP_UNCONFIRMED if name in self.strangers else fault or RECALIBRATE

    def _align(self, image: Image) -> tuple[_Anchor, Alignment] | None:
        for anchor in (self._recovered, self._calibrated):
            if anchor and (alignment := anchor.aligner.align(image)):
                return anchor, alignment
        return None

    def _fault_at_last_place(self, image: Image, name: str) -> str | None:
        if image.shape != self._reference_shape:
            return None
        return Quality.of(cut_window(image, self.last_windows[name])).fault(self.usual[name])

    def _check_plate(self, image: Image, name: str, place: _Place, alignment: Alignment) -> None:
        """Reads the plate only when its number looks changed. An illegible plate changes no verdict."""
        if place.line is None or place.imprint is None:
            return
        line = alignment.place(place.line)
        if place.imprint.matches(image, line):
            self.strangers.pop(name, None)
            return
        seen = self._reader.read(cut_face(image, alignment.place(place.outline), line)).meters
        if seen and self._compare(name, seen[0], print_changed=True):
            place.imprint = Imprint(image, line)

    def _compare(self, name: str, seen: Meter, print_changed: bool = False) -> bool:
        same = is_same_meter(self._meters[name].nameplate, seen.fields, print_changed)
        if same:
            self.strangers.pop(name, None)
        elif same is False:
            self.strangers[name] = next(seen.fields[key].text for key in IDENTIFIERS if key in seen.fields)
        return bool(same)

    def _recover(self, image: Image) -> bool:
        """Detect afresh, and take up those meters whose plates prove who they are."""
        seen = [meter for meter in self._reader.read_wide_view(image).meters if meter.registers]
        places = {}
        for meter in seen:
            owners = [
                name for name, known in self._meters.items() if is_same_meter(known.nameplate, meter.fields)
            ]
            window = quad_of(meter.registers[0].quad)
            if len(owners) == 1 and meter.registers[0].reason != "cut_off":
                window = lasting_window(self._reader.models, image, meter.registers[0])
                places[owners[0]] = window, quad_of(meter.quad), identity_line(meter)
            elif not owners:
                for name, place in self._calibrated.places.items():
                    if name not in places and contains(place.outline, window):
                        self._compare(name, meter)
        for name in places:
            self.strangers.pop(name, None)
        if places:
            self._recovered = _Anchor(image, places)
        return bool(places)
