"""What reading a picture gives. Corners are in pixels of the picture as it is meant to be seen."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from calibration.geometry import Quad

Corners = tuple[tuple[float, float], ...]
"""Top left, top right, bottom right and bottom left, as the content reads."""


def corners_of(quad: Quad) -> Corners:
    return tuple((round(x, 1), round(y, 1)) for x, y in quad.tolist())


def quad_of(corners: Sequence[Sequence[float]]) -> Quad:
    return np.array(corners, np.float32)


@dataclass(frozen=True)
class Register:
    """The main row of a display. Trust `text` only if it is `accepted`."""

    text: str
    """Leading zeros are kept. A `?` stands where something could not be read."""
    confidence: float
    """The estimated chance that every digit and the point are right."""
    accepted: bool
    reason: str | None
    """Why it was not accepted."""
    kind: Literal["lcd", "wheel"]
    quad: Corners


@dataclass(frozen=True)
class Line:
    text: str
    confidence: float
    """That of the least certain character."""
    quad: Corners
    seen: str | None = None
    """What the picture alone gave, if the trigram, the lexicon or a field's form chose other characters."""


@dataclass(frozen=True)
class Field:
    """One value of a nameplate. Trust it only if it is `accepted`."""

    text: str
    """As printed, without its caption."""
    confidence: float
    accepted: bool
    quad: Corners
    parsed: dict[str, Any] = field(default_factory=dict)
    """Numbers and strings, such as `volts`, `max_amperes` or `address`: see docs/nameplates.md."""
    reason: str | None = None
    """Why it was not accepted."""


@dataclass(frozen=True)
class Meter:
    quad: Corners
    """The whole picture in a close-up that shows no outline."""
    registers: list[Register]
    """Best first."""
    fields: dict[str, Field]


@dataclass(frozen=True)
class Result:
    registers: list[Register] = field(default_factory=list)
    """Best first."""
    fields: dict[str, Field] = field(default_factory=dict)
    """Those of the most prominent meter."""
    lines: list[Line] = field(default_factory=list)
    meters: list[Meter] = field(default_factory=list)
    """Most prominent first."""

    def as_dict(self) -> dict[str, Any]:
        """The form that `edge-ocr read --json` prints."""
        return asdict(self)
