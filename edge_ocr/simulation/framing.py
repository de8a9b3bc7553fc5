"""How a line sits in its crop: margins, tilt, perspective and curvature."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.geometry import Image, warp
from edge_ocr.simulation.canvas import Box
from edge_ocr.simulation.dice import Dice


@dataclass(frozen=True)
class Framing:
    """Lengths are in heights of the text."""

    above: tuple[float, float]
    """At the left and the right end, like `below`. A negative margin cuts into the letters."""
    below: tuple[float, float]
    before: float
    after: float
    lean: float
    sag: float = 0
    """How far the middle of an arched line lies from its ends."""
    roll: float = 0
    """How far print has turned away round a sleeve, from -1 to 1."""

    @classmethod
    def draw(
        cls, dice: Dice, least: float, most: float, askew: float, sag: float = 0, roll: float = 0
    ) -> "Framing":
        """Margins from `least` to `most`. `askew` is the share of lines that are plainly not level."""
        above, below = dice.uniform(least, most) + abs(sag) / 2, dice.uniform(least, most) + abs(sag) / 2
        crooked = dice.chance(askew)
        rise = dice.around(0.65 if crooked else 0.1)
        taper = dice.around(0.25) if crooked and dice.chance(0.5) else 0
        left, right = max(taper, 0), max(-taper, 0)
        up, down = max(rise, 0), max(-rise, 0)
        lean = dice.uniform(-0.25, 0.35) if dice.chance(askew + 0.1) else dice.around(0.04)
        before, after = (dice.uniform(0, most * 1.2) + abs(lean) * 0.35 + abs(sag) / 3 for _ in range(2))
        ends = (above + up + left, above + down + right), (below + down + left, below + up + right)
        return cls(*ends, before, after, lean, sag, roll)

    @property
    def height(self) -> float:
        return 1 + (sum(self.above) + sum(self.below)) / 2

    def cut(self, ink: Image, text: Box, width: int, height: int) -> Image:
        """The crop round the `text` in `ink`."""
        left, top, right, bottom = text
        unit = bottom - top
        left, right = left - self.before * unit, right + self.after * unit
        lean = self.lean * self.height * unit / 2
        corners = [
            (left - lean, top - self.above[0] * unit),
            (right - lean, top - self.above[1] * unit),
            (right + lean, bottom + self.below[1] * unit),
            (left + lean, bottom + self.below[0] * unit),
        ]
        if right - left > 1.6 * width or self.height * unit > 1.7 * height:
            ink = cv2.blur(ink, (2, 2))  # Or thin strokes would fall between the pixels.
        crop = warp(ink, np.array(corners, np.float32), width, height)
        return self._curved(crop) if self.sag or self.roll else crop

    def _curved(self, crop: Image) -> Image:
        height, width = crop.shape
        across = np.arange(width, dtype=np.float32) * (2 / (width - 1)) - 1
        down = np.arange(height, dtype=np.float32)[:, None] * (2 / (height - 1)) - 1
        sag = self.sag * height / self.height
        # Letters stand square on an arch, so they fan out.
        fan = min(max(2 * sag * height / width, -width / 8), width / 8)
        columns = (across + 1) * ((width - 1) / 2) - fan * across * down
        rolled = down + self.roll * 0.35 * (down**2 - 1)
        rows = (rolled + 1) * ((height - 1) / 2) + sag * (across**2 - 0.5)
        return cv2.remap(crop, columns, rows, cv2.INTER_LINEAR)
