"""Reads the located displays of one burst."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from calibration.geometry import Image, Quad
from calibration.quality import Quality
from edge_ocr.capture.frames import Frame
from edge_ocr.inference.register_reader import Candidates, RegisterReader
from edge_ocr.registers import cut_window
from edge_ocr.service.eyes import Eyes

# Near the threshold, on either side of it, one cut is too little to go by.
_WORTH_MORE_LOOKS = 0.6, 0.97


@dataclass(frozen=True)
class Look:
    crop: Image
    fault: str | None = None
    fused: Candidates | None = None
    singles: Sequence[Candidates] = ()
    """Each frame by itself, where there were several."""
    screen: str | None = None


def _mean(crops: Sequence[Image]) -> Image:
    """A multiplexed LED shows only some of its digits in any one frame."""
    total = np.zeros(crops[0].shape, np.float32)
    for crop in crops:
        cv2.accumulate(crop, total)
    return cv2.convertScaleAbs(total, alpha=1 / len(crops))


def settled(reader: RegisterReader, crop: Image, first_look: Candidates) -> Candidates:
    if _WORTH_MORE_LOOKS[0] < first_look.confidence < _WORTH_MORE_LOOKS[1]:
        return reader.read_crop(crop)
    return first_look


def look_at(
    eyes: Eyes,
    burst: Sequence[Frame],
    windows: Mapping[str, Quad],
    usual: Mapping[str, Quality],
    with_screens: set[str],
) -> dict[str, Look]:
    """A look at each window. Frames that are unfit are left out before anything is recognized."""
    looks, stacks, ends = {}, {}, {}
    for name, window in windows.items():
        crops = [cut_window(frame.image, window) for frame in burst]
        faults = [Quality.of(crop).fault(usual[name]) for crop in crops]
        kept = [index for index, fault in enumerate(faults) if not fault]
        if fit := [crops[index] for index in kept]:
            ends[name] = {kept[0], kept[-1]}
            stacks[name] = [_mean(fit), *fit] if len(fit) > 1 else fit
        else:
            looks[name] = Look(crops[0], faults[0])
    read = iter(eyes.models.registers.read_windows([crop for stack in stacks.values() for crop in stack]))
    for name, stack in stacks.items():
        fused, *singles = (next(read) for _ in stack)
        fused = settled(eyes.models.registers, stack[0], fused)
        screen = None
        if name in with_screens:
            # The same legend at both ends of the burst shows that the screen was not changing.
            screens = {eyes.screen(burst[index].image, windows[name]) for index in ends[name]}
            screen = screens.pop() if len(screens) == 1 else None
        looks[name] = Look(stack[0], None, fused, singles, screen)
    return looks
