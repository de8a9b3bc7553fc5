"""Display windows with a person's word on what they show, to learn from and to judge by."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from calibration.geometry import Image
from edge_ocr.capture.images import load_image
from edge_ocr.errors import EdgeOcrError
from edge_ocr.inference.pack import Role
from edge_ocr.validation.formats import Format

LEARNED = "learned_crops"
"""In a role's provenance: the digests of the crops that its weights have seen."""
FEWEST_VALUES, FEWEST_TO_JUDGE = 20, 5
_HELD_BACK_SHARE = 0.25


@dataclass(frozen=True)
class Crop:
    name: str
    """For messages: a reading's id or a file."""
    display: str
    """Crops that share it show one display, cut the same way."""
    content: bytes
    text: str
    wheels: bool
    format: Format | None = None
    """As calibration recorded it, for a crop of a site."""

    @property
    def picture(self) -> Image:
        return load_image(self.content)

    @property
    def digest(self) -> str:
        """Of the file, so it holds in a backup, after a restore and in a copy of the evidence."""
        return hashlib.sha256(self.content).hexdigest()[:12]


@dataclass(frozen=True)
class Split:
    to_learn: Sequence[Crop]
    held_back: Sequence[Crop]


def learned_by(role: Role) -> set[str]:
    return set(str(role.provenance.get(LEARNED, "")).split())


def distinct(crops: Sequence[Crop]) -> list[Crop]:
    """A picture that stands twice would be learned and held back at once."""
    return list({crop.digest: crop for crop in crops}.values())


def require_enough(crops: Sequence[Crop], where: str, advice: str) -> None:
    if (count := len({(crop.display, crop.text) for crop in crops})) < FEWEST_VALUES:
        raise EdgeOcrError(
            f"{where} has usable crops of {count} different value(s), and learning needs "
            f"{FEWEST_VALUES} or more. {advice}"
        )


def split_by_time(crops: Sequence[Crop]) -> Split:
    """`crops` come oldest first. Each display gives its newest, so a meter put in lately is learned too."""
    totals, lateness = Counter(crop.display for crop in crops), []
    seen: Counter[str] = Counter()
    for crop in crops:
        lateness.append((seen[crop.display] + 0.5) / totals[crop.display])
        seen[crop.display] += 1
    order = sorted(range(len(crops)), key=lateness.__getitem__)
    cut = len(crops) - round(_HELD_BACK_SHARE * len(crops))
    return Split(
        [crops[index] for index in sorted(order[:cut])], [crops[index] for index in sorted(order[cut:])]
    )


def newer_than(learned: Collection[str], crops: Sequence[Crop]) -> list[Crop]:
    """Of each display, those after the last one that was learned. One in between has near twins there."""
    last = {crop.display: index for index, crop in enumerate(crops) if crop.digest in learned}
    return [crop for index, crop in enumerate(crops) if index > last.get(crop.display, -1)]
