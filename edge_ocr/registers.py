"""From detected windows to registers, each accepted or refused."""

import re
from dataclasses import replace

import numpy as np

from calibration.geometry import Image, Quad, grow, quad_size, rectify
from edge_ocr.inference.detector import Detection
from edge_ocr.inference.models import Models
from edge_ocr.inference.register_reader import Candidates, RegisterReader
from edge_ocr.results import Register, corners_of, quad_of

WINDOW_MARGINS = (0.2, 0.06)
"""Added along and across a window, in heights, so that a corner a little off cuts no digit."""

# For the mean of several cuts, by benchmarks/threshold.py. The service reads one cut, and asks for more.
PHOTO_CONFIDENCE = 0.8
_SURE_WINDOW_SCORE = 0.5
_PROBE_REACH = 1.0
_DOUBTFUL_PROBE, _SURE_PROBE = 0.3, 0.85
_FEWEST_DIGITS = 3


def register_of(candidates: Candidates, quad: Quad, doubt: str | None = None) -> Register:
    reason = candidates.refusal_under(PHOTO_CONFIDENCE) or doubt
    confidence = round(candidates.confidence, 4)
    return Register(candidates.text, confidence, reason is None, reason, candidates.kind, corners_of(quad))


def cut_window(image: Image, window: Quad) -> Image:
    return rectify(image, grow(window, *WINDOW_MARGINS))


def _digits(candidates: Candidates) -> str:
    return re.sub(r"\D", "", candidates.text)


def _has_row(candidates: Candidates) -> bool:
    return len(_digits(candidates)) >= _FEWEST_DIGITS


def _lengthened(window: Quad, left: bool, right: bool) -> Quad:
    moves = np.array([left, right, right, left])[:, None]
    return np.where(moves, grow(window, _PROBE_REACH, 0), window)


def _completed(
    reader: RegisterReader, picture: Image, windows: list[Detection]
) -> list[tuple[Detection, bool]]:
    """A window cut one digit short reads as a perfectly good wrong number, so look past both its ends.

    Each window comes with whether its extent is still in doubt.
    """
    plains = reader.read_windows([cut_window(picture, window.quad) for window in windows])
    probes = [
        cut_window(picture, _lengthened(window.quad, *ends))
        for window, plain in zip(windows, plains, strict=True)
        if _has_row(plain)
        for ends in ((True, False), (False, True))
    ]
    longer, completed = iter(reader.read_windows(probes)), []
    for window, plain in zip(windows, plains, strict=True):
        if _has_row(plain):
            left, right = (
                look.confidence * (_digits(plain) in _digits(look)[cut])
                for look, cut in ((next(longer), np.s_[1:]), (next(longer), np.s_[:-1]))
            )
            quad = _lengthened(window.quad, left >= _SURE_PROBE, right >= _SURE_PROBE)
            unsettled = any(_DOUBTFUL_PROBE < confidence < _SURE_PROBE for confidence in (left, right))
            completed.append((replace(window, quad=quad), unsettled))
        elif window.score >= _SURE_WINDOW_SCORE:
            completed.append((window, True))
    return completed


def _runs_off(window: Quad, picture: Image) -> bool:
    """Whether the picture's edge may have cut a digit off the window."""
    ends = (window[[0, 1]] + window[[3, 2]]) / 2
    return bool(np.minimum(ends, picture.shape[1::-1] - ends).min() < 0.02 * quad_size(window)[1])


def read_registers(reader: RegisterReader, picture: Image, windows: list[Detection]) -> list[Register]:
    """Best first."""
    completed = _completed(reader, picture, windows)
    read = reader.read(picture, [grow(window.quad, *WINDOW_MARGINS) for window, _ in completed])
    ranked = []
    for (window, unsettled), candidates in zip(completed, read, strict=True):
        has_row, doubt = _has_row(candidates), None
        if _runs_off(window.quad, picture):
            doubt = "cut_off"
        elif window.score < _SURE_WINDOW_SCORE or unsettled or not has_row:
            doubt = "uncertain_window"
        register = register_of(candidates, window.quad, doubt)
        ranked.append(((register.accepted, has_row, window.score * (1 + register.confidence)), register))
    return [register for _, register in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def lasting_window(models: Models, picture: Image, register: Register) -> Quad:
    """Corners for a camera to keep: placed with more care, unless that changes what is read."""
    found = quad_of(register.quad)
    refined = models.detector.refined(picture, found)
    (window, _), *_ = _completed(models.registers, picture, [Detection(register.kind, refined, 1)])
    (seen,) = models.registers.read_windows([cut_window(picture, window.quad)])
    return window.quad if seen.text == register.text or not register.accepted else found
