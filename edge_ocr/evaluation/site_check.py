"""Whether a register reader does worse on a site's own crops than the one in use."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from edge_ocr.evaluation.crops import Crop
from edge_ocr.inference.register_reader import RegisterReader, counted_on
from edge_ocr.registers import PHOTO_CONFIDENCE
from edge_ocr.service.displays import settled
from edge_ocr.validation.formats import decode

# Over all displays nothing may be lost. On one of them, a crop or two near the threshold is chance.
_MOST_SHARE_LOST = 0.1
_MISREADS_TO_NAME = 3


@dataclass
class Tally:
    crops: int = 0
    right: int = 0
    """Accepted, and right."""
    wrong: list[str] = field(default_factory=list)
    """Accepted, and wrong: each as a sentence."""


@dataclass(frozen=True)
class Comparison:
    """Each side is by display."""

    before: dict[str, Tally]
    after: dict[str, Tally]

    def faults(self) -> list[str]:
        found = []
        for display, old in self.before.items():
            new = self.after[display]
            if len(new.wrong) > len(old.wrong):
                some = "; ".join(new.wrong[:_MISREADS_TO_NAME])
                found.append(f"{display}: {len(new.wrong)} wrong accepted, against {len(old.wrong)} ({some})")
            elif old.right - new.right > max(1, _MOST_SHARE_LOST * old.crops):
                found.append(f"{display}: {new.right} of {new.crops} read right, against {old.right}")
        return found

    def faults_in_all(self) -> list[str]:
        old, new = (sum(tally.right for tally in side.values()) for side in (self.before, self.after))
        return self.faults() or [f"{new} crops read right in all, against {old}"] * (new < old)


def _accepted(crop: Crop, reader: RegisterReader) -> str | None:
    """As the service would take it, or for a crop with no format, as `read` would."""
    picture = crop.picture
    if not crop.format:
        seen = reader.read_crop(picture)
        return None if seen.refusal_under(PHOTO_CONFIDENCE) else seen.text
    value = decode(settled(reader, picture, *reader.read_windows([picture])), crop.format).value
    return None if value is None else f"{value:f}"


def _is_right(crop: Crop, text: str) -> bool:
    # A last wheel between two digits shows both.
    truths = [counted_on(crop.text, step) for step in (-1, 0, 1)] if crop.wheels else [crop.text]
    return Decimal(text) in map(Decimal, truths) if crop.format else text in truths


def tallies(reader: RegisterReader, crops: Sequence[Crop]) -> dict[str, Tally]:
    by_display: dict[str, Tally] = defaultdict(Tally)
    for crop in crops:
        tally = by_display[crop.display if crop.format else "crops"]
        tally.crops += 1
        if text := _accepted(crop, reader):
            if _is_right(crop, text):
                tally.right += 1
            else:
                tally.wrong.append(f"{crop.name} is {crop.text}, not {text}")
    return dict(by_display)


def compare(in_use: RegisterReader, new: RegisterReader, crops: Sequence[Crop]) -> Comparison:
    return Comparison(tallies(in_use, crops), tallies(new, crops))
