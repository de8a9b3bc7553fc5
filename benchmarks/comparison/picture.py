"""What three of the networks do inside, on rendered lines."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from calibration.geometry import Image
from edge_ocr.inference.preprocess import LINE_HEIGHT, fit_line, line_input
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.lines import line_sample
from edge_ocr.simulation.spoiling import spoiled, tilted_line
from training.networks.blocks import unit_range

_WIDTH, _ROWS, _SCALE, _GAP = 160, 4, 2, 6
_SEVERITY, _FEWEST_CHARACTERS, _LEVEL = 0.3, 5, 2.5
_COLOURS = np.array([(40, 40, 255), (40, 190, 0), (255, 110, 0)], np.float32)


def _drawn(pixels: torch.Tensor) -> Image:
    grey = (pixels[0, 0] * 128 + 128).clamp(0, 255).byte().numpy()
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def _framed(line: Image) -> Image:
    large = cv2.resize(line, None, fx=_SCALE, fy=_SCALE)
    margins = (0, _GAP), (_GAP, _GAP + _SCALE * _WIDTH - large.shape[1]), (0, 0)
    return np.pad(large, margins, constant_values=255)


def _attention_maps(network: Any, pictures: torch.Tensor) -> Image:
    """Where it looked for each character, in three colours by turns."""
    encoded, previous = network.encode(pictures), torch.zeros(1, dtype=torch.long)
    state, canvas = network.start(encoded[0]), _drawn(unit_range(pictures)).astype(np.float32)
    for place in range(_WIDTH):
        scores, *state = network.step(*encoded, previous, *state)
        if not (previous := scores.argmax(1)):
            break
        share = cv2.resize((state[2][0] / state[2].max()).numpy(), canvas.shape[1::-1])[..., None]
        canvas += 0.7 * share * (_COLOURS[place % len(_COLOURS)] - canvas)
    return canvas.astype(np.uint8)


def _panel(
    title: str, harm: Callable[[Image, Dice], Image], inside: Callable[[torch.Tensor], Image]
) -> Image:
    dice, rows = Dice(title), []
    while len(rows) < _ROWS:
        line, text = line_sample(dice, builtin_assets(), _WIDTH, LINE_HEIGHT, _SEVERITY)
        if len(text) >= _FEWEST_CHARACTERS:
            fitted = fit_line(harm(line, dice), LINE_HEIGHT, _WIDTH)
            # Padded as the unit would: the transformer's moves depend on it.
            width = -(-fitted.shape[1] // LINE_HEIGHT) * LINE_HEIGHT
            pictures = torch.from_numpy(line_input(fitted, width)[None])
            rows.append(np.hstack([_framed(_drawn(unit_range(pictures))), _framed(inside(pictures))]))
    heading = np.full((LINE_HEIGHT, rows[0].shape[1], 3), 255, np.uint8)
    cv2.putText(heading, title, (_GAP, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    return np.vstack([heading, *rows])


@torch.no_grad()
def write_picture(networks: Mapping[str, Any], path: Path) -> None:
    rectifier, restorer = networks["stn-res-crnn"].encoder[0], networks["src-gan"].restorer
    panels = [
        _panel(
            "attention: the line, and where it looks for each character",
            lambda line, _: line,
            lambda pictures: _attention_maps(networks["attention"], pictures),
        ),
        _panel(
            "stn-res-crnn: tilted, and rectified",
            lambda line, dice: tilted_line(line, dice, _LEVEL),
            lambda pictures: _drawn(rectifier(unit_range(pictures))),
        ),
        _panel(
            "src-gan: damaged, and restored",
            lambda line, dice: spoiled(line, dice, _LEVEL),
            lambda pictures: _drawn(restorer(unit_range(pictures))),
        ),
    ]
    cv2.imwrite(str(path), np.vstack(panels), [cv2.IMWRITE_JPEG_QUALITY, 80])
