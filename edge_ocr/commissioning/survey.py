"""Looks at a source and proposes its meters."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import closing

import cv2

from calibration.alignment import LEAST_LANDMARKS, Aligner
from calibration.geometry import Image, Quad, box_quad, contains, grow, quad_size
from calibration.quality import Quality
from edge_ocr.capture.cameras import Camera, Controls
from edge_ocr.capture.frames import Frame, Source, bursts, turned
from edge_ocr.commissioning.proposals import CameraProposal, MeterProposal
from edge_ocr.commissioning.screens import ScreenWatch
from edge_ocr.registers import cut_window, lasting_window
from edge_ocr.results import Line, Meter, Result, quad_of
from edge_ocr.service.displays import look_at
from edge_ocr.service.eyes import Eyes
from edge_ocr.service.view import identity_line
from edge_ocr.validation.identity import legible_identifiers

_BURST = 3
_MOST_STILLS = 40
_LONGEST_WATCH_S = 600
_FRAMES_TO_FIND_A_METER = 5
_CLEARLY_UPRIGHT = 25
_CLEARLY_UPRIGHT_A_CHARACTER = 0.25


def _legibility(result: Result) -> float:
    """Upside down or on its side, next to nothing reads with confidence."""
    lines = sum(len(line.text) for line in result.lines if line.confidence > 0.8 and len(line.text) > 3)
    return lines + sum(10 * register.confidence for register in result.registers if register.accepted)


def _is_clearly_upright(result: Result) -> bool:
    """In a full cabinet some print reads well by chance, whichever way up it is."""
    characters = sum(len(line.text) for line in result.lines)
    return _legibility(result) >= max(_CLEARLY_UPRIGHT, _CLEARLY_UPRIGHT_A_CHARACTER * characters)


def _upright(eyes: Eyes, image: Image, likely_degrees: int) -> tuple[int, Result]:
    results = {}
    for degrees in dict.fromkeys((likely_degrees, 0, 90, 180, 270)):
        results[degrees] = eyes.reader.read_wide_view(turned(image, degrees))
        if _is_clearly_upright(results[likely_degrees]):
            break
    rotation = max(results, key=lambda degrees: _legibility(results[degrees]) + 3 * (degrees == 0))
    return rotation, results[rotation]


def _unit(meter: Meter, lines: Sequence[Line]) -> str:
    """As printed in or beside the display, or else as the meter's constant implies."""
    near = grow(quad_of(meter.registers[0].quad), 2, 1)
    printed = {
        re.sub(r"[\W_]", "", line.text).lower() for line in lines if contains(near, quad_of(line.quad))
    }
    units = [unit for unit in ("kWh", "kvarh", "kVAh", "MWh", "Mvarh") if unit.lower() in printed]
    is_reactive = "constant" in meter.fields and "per_kvarh" in meter.fields["constant"].parsed
    return units[0] if units else "kvarh" if is_reactive else "kWh"


def _proposal(eyes: Eyes, image: Image, meter: Meter, lines: Sequence[Line]) -> MeterProposal:
    fields = {name: value for name, value in meter.fields.items() if value.accepted}
    fields |= legible_identifiers(meter.fields)
    register = meter.registers[0]
    return MeterProposal(
        register.kind,
        lasting_window(eyes.models, image, register),
        quad_of(meter.quad),
        identity_line(meter),
        fields,
        unit=_unit(meter, lines),
    )


def _in_reading_order(meters: list[MeterProposal]) -> list[MeterProposal]:
    ordered: list[MeterProposal] = []
    rest = sorted(meters, key=lambda meter: meter.window[:, 1].mean())
    while rest:
        limit = rest[0].window[:, 1].mean() + quad_size(rest[0].outline)[1] / 2
        row = [meter for meter in rest if meter.window[:, 1].mean() <= limit]
        ordered += sorted(row, key=lambda meter: meter.window[:, 0].mean())
        rest = rest[len(row) :]
    return ordered


def _clarity(result: Result) -> tuple[int, int]:
    shown = [meter.registers[0] for meter in result.meters if meter.registers]
    return len(shown), sum(register.accepted for register in shown)


def _first_meters(eyes: Eyes, source: Source) -> tuple[int, Image, list[MeterProposal]]:
    """From the clearest of a stream's first frames, as a display may be caught blank or changing."""
    looks, rotation = [], 0
    with closing(source.watch()) as frames:
        for frame in itertools.islice(frames, _FRAMES_TO_FIND_A_METER):
            rotation, result = _upright(eyes, frame.image, rotation)
            looks.append((rotation, turned(frame.image, rotation), result))
            # Stills may lie hours apart, and the installer's word is about the first.
            if frame.elapsed_s is None and _clarity(result)[0]:
                break
    rotation, image, result = max(looks, key=lambda look: _clarity(look[2]))
    meters = [_proposal(eyes, image, meter, result.lines) for meter in result.meters if meter.registers]
    return rotation, image, _in_reading_order(meters)


def _lock(camera: Camera, rotation: int, reference: Image, windows: Sequence[Quad]) -> Controls:
    usual = [Quality.of(cut_window(reference, window)) for window in windows]

    def crops(image: Image) -> Iterator[Image]:
        return (cut_window(turned(image, rotation), window) for window in windows)

    def detail(image: Image) -> float:
        return sum(float(cv2.Laplacian(cv2.blur(crop, (3, 3)), cv2.CV_32F).var()) for crop in crops(image))

    def as_bright(image: Image) -> bool:
        pairs = zip(map(Quality.of, crops(image)), usual, strict=True)
        return all(
            0.7 < now.highlight / max(then.highlight, 1) < 1.4 and not now.fault(then) for now, then in pairs
        )

    return camera.lock_controls(detail, as_bright)


def find_meters(eyes: Eyes, name: str, source: Source) -> CameraProposal:
    rotation, reference, meters = _first_meters(eyes, source)
    controls = None
    if isinstance(source, Camera):
        # With no meter made out, the lens may be far out of focus: sweep on the whole picture.
        whole = box_quad(0, 0, *reference.shape[1::-1])
        controls = _lock(source, rotation, reference, [meter.window for meter in meters] or [whole])
        rotation, reference, meters = _first_meters(eyes, source)
    return CameraProposal(name, rotation, reference, meters, controls)


def watch_screens(
    eyes: Eyes, camera: CameraProposal, meters: Sequence[MeterProposal], frames: Iterator[Frame]
) -> None:
    """Watch each display through a whole cycle, and propose its registers."""
    aligner = Aligner(camera.reference, [meter.window for meter in camera.meters])
    watches = {str(index): ScreenWatch(meter) for index, meter in enumerate(meters)}
    usual = {
        key: Quality.of(cut_window(camera.reference, watch.meter.window)) for key, watch in watches.items()
    }
    for count, burst in enumerate(bursts(frames, _BURST, camera.rotation), 1):
        elapsed_s = burst[-1].elapsed_s
        if alignment := aligner.align(burst[0].image):
            windows = {
                key: alignment.place(watch.meter.window) for key, watch in watches.items() if not watch.done
            }
            lcds = {key for key in windows if watches[key].meter.kind == "lcd"}
            for key, look in look_at(eyes, burst, windows, usual, lcds).items():
                watches[key].add(look, elapsed_s)
        too_long = count >= _MOST_STILLS if elapsed_s is None else elapsed_s > _LONGEST_WATCH_S
        if too_long or aligner.landmarks < LEAST_LANDMARKS or all(watch.done for watch in watches.values()):
            break
    for watch in watches.values():
        watch.propose()
