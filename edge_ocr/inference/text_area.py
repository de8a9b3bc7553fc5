"""Where the print is in a photo, and the scale that suits it: a second search covers only that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.geometry import Image, Quad, quad_size

_FEWEST_LINES = 4
_SMALL_PRINT_PERCENTILE = 20
_MARGIN_HEIGHTS, _MARGIN_SHARE = 2.0, 0.08
_MOST_ENLARGEMENT = 1.5
_SHORTEST_SIDE, _LONGEST_SIDE = 448, 960


@dataclass(frozen=True)
class TextArea:
    picture: Image
    origin: Quad
    small_print_px: float
    """The box height of its smaller lines; 0 if too few were found to tell."""

    @classmethod
    def around(cls, image: Image, lines: Sequence[Quad]) -> "TextArea":
        """With a margin for what the first search missed. After a poor search, it is the whole photo."""
        if len(lines) < _FEWEST_LINES:
            return cls(image, np.zeros(2, np.float32), 0.0)
        heights, corners = [quad_size(line)[1] for line in lines], np.concatenate(lines)
        margin = _MARGIN_HEIGHTS * np.median(heights) + _MARGIN_SHARE * np.ptp(corners, axis=0).max()
        left, top = np.maximum(corners.min(axis=0) - margin, 0).astype(int)
        right, bottom = (corners.max(axis=0) + margin).astype(int)
        small_print_px = float(np.percentile(heights, _SMALL_PRINT_PERCENTILE))
        return cls(image[top:bottom, left:right], np.array([left, top], np.float32), small_print_px)

    def side_for(self, print_px: float) -> int:
        """The longer side at which its small print would be that high, as far as the limits allow."""
        scale = min(print_px / max(self.small_print_px, 1.0), _MOST_ENLARGEMENT)
        return min(max(round(max(self.picture.shape[:2]) * scale), _SHORTEST_SIDE), _LONGEST_SIDE)

    def search(self, find: Callable[[Image, int], list[Quad]], print_px: float) -> list[Quad]:
        """The lines that `find` gives, in the photo's pixels."""
        return [quad + self.origin for quad in find(self.picture, self.side_for(print_px))]
