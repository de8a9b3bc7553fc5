"""From pictures to graph inputs. Training and the unit both go through here."""

import cv2

from calibration.geometry import Image, resize

REGISTER_WIDTH, REGISTER_HEIGHT = 192, 48
LINE_HEIGHT = 32


def fit_line(line: Image, height: int, widest: int) -> Image:
    """Scale to `height`, squeezing a line that would pass `widest`."""
    width = round(line.shape[1] * height / line.shape[0])
    return resize(line, min(max(width, height // 4), widest), height)


def line_input(line: Image, width: int, channels: int = 1) -> Image:
    """Filled up to `width` with mid-grey, which every reader normalizes to zero.

    A grey reader gets the full range of contrast first, so that the padding has no say in it.
    """
    if channels == 1:
        grey = line if line.ndim == 2 else cv2.cvtColor(line, cv2.COLOR_BGR2GRAY)
        line = cv2.normalize(grey, grey.copy(), 0, 255, cv2.NORM_MINMAX)
    padded = cv2.copyMakeBorder(line, 0, 0, 0, width - line.shape[1], cv2.BORDER_CONSTANT, value=(128,) * 3)
    return padded.reshape(len(line), width, channels)
