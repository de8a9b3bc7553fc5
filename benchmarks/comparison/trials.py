"""Reads the real crops with each recognizer, as they are and under damage and tilt."""

import re
import statistics
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2

from calibration.geometry import Image
from comparison.estimates import Estimate
from edge_ocr.capture.images import load_image
from edge_ocr.evaluation.labels import load_labels
from edge_ocr.evaluation.metrics import ACCEPT_LINE_CONFIDENCE, Attempt
from edge_ocr.inference.models import Models
from edge_ocr.inference.pack import Pack
from edge_ocr.language.guide import Guide
from edge_ocr.language.lexicon import BUILTIN_LEXICON, load_lexicon
from edge_ocr.language.trigram import shipped_trigram
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.spoiling import spoiled, tilted_line

SETS = {
    "IIIT5K": "words/iiit5k",
    "SVT": "words/svt",
    "IC13": "words/ic13",
    "Plate lines": "lines/chinese-plates",
    "Wire markers": "lines/wire-markers",
}
ALL, UNHARMED = "All", "As they are"
HARMS = {
    f"{kind} {level}": (harm, level)
    for kind, harm in (("Damage", spoiled), ("Tilt", tilted_line))
    for level in (1, 2, 3)
}
ALONE, TRIGRAM, LEXICON = "picture alone", "trigram", "trigram and lexicon"
_TIMED_CROPS, _TIMED_ROUNDS = 300, 7
_LOOK_ALIKES = str.maketrans("×*хсвагцo,", "xxxcbaru0.")


def _as_word(text: str) -> str:
    """The usual rule of the three word sets."""
    return re.sub("[^a-z0-9]", "", text.lower())


def _as_line(text: str) -> str:
    """Without case, width, spacing, look-alike letters, and separators other than decimal points."""
    text = unicodedata.normalize("NFKC", text).lower().translate(_LOOK_ALIKES)
    return re.sub(r"[·•\-_:]|(?<!\d)\.|\.(?!\d)", "", re.sub(r"\s", "", text))


@dataclass(frozen=True)
class Crop:
    picture: Image
    label: str
    normalized: Callable[[str], str]


def load_crops(data: Path, harmed_count: int) -> dict[str, list[Crop]]:
    """Each set, and one seeded sample of them all under each harm."""
    crops = {
        name: [
            Crop(load_image(label.path), label.texts[0], _as_word if "words" in folder else _as_line)
            for label in load_labels(data / folder)
        ]
        for name, folder in SETS.items()
    }
    pool = [crop for name in SETS for crop in crops[name]]
    crops[UNHARMED] = sample = Dice(0).sample(pool, min(harmed_count, len(pool)))
    greys = [cv2.cvtColor(crop.picture, cv2.COLOR_BGR2GRAY) for crop in sample]
    for name, (harm, level) in HARMS.items():
        crops[name] = [
            replace(crop, picture=harm(grey, Dice(index), level))
            for index, (crop, grey) in enumerate(zip(sample, greys, strict=True))
        ]
    return crops


def _guide(search: str) -> Guide | None:
    lexicon = load_lexicon(BUILTIN_LEXICON) if search == LEXICON else None
    return None if search == ALONE else Guide(shipped_trigram(), lexicon)


class Trial:
    """One recognizer with one kind of search. Each figure takes the name of a set, of a harm, or `ALL`."""

    def __init__(self, pack: Pack, search: str, crops: dict[str, list[Crop]]) -> None:
        models = Models(pack.folder, threads=1)
        self.pack, self._reader, self._guide, self._crops = pack, models.text, _guide(search), crops
        assert models.packs["text"] == pack, "another pack has stood in for it"
        self._attempts = cache(self._read)
        self._seconds: dict[int, list[float]] = defaultdict(list)

    def _read(self, where: str) -> Sequence[Attempt]:
        if where == ALL:
            return [attempt for name in SETS for attempt in self._attempts(name)]
        crops = self._crops[where]
        readings = self._reader.readings([crop.picture for crop in crops], self._guide)
        return [
            Attempt(
                [crop.normalized(crop.label)], crop.normalized(text), confidence >= ACCEPT_LINE_CONFIDENCE
            )
            for crop, (text, confidence, _) in zip(crops, readings, strict=True)
        ]

    def words(self, where: str) -> Estimate:
        return Estimate.mean([100 * attempt.right for attempt in self._attempts(where)])

    def characters(self, where: str) -> Estimate:
        return Estimate.mean([100 * attempt.character_accuracy for attempt in self._attempts(where)])

    def distance(self, where: str) -> Estimate:
        return Estimate.mean([attempt.distance for attempt in self._attempts(where)], decimals=2)

    def accepted(self, where: str) -> Estimate:
        return Estimate.mean([100 * attempt.accepted for attempt in self._attempts(where)])

    def wrong_among_accepted(self, where: str) -> Estimate:
        attempts = self._attempts(where)
        return Estimate.percent([not one.right for one in attempts], [one.accepted for one in attempts])

    def time_crops(self) -> None:
        for index, crop in enumerate(self._crops[UNHARMED][:_TIMED_CROPS]):
            started = time.thread_time()
            self._reader.readings([crop.picture], self._guide)
            self._seconds[index].append(time.thread_time() - started)

    def milliseconds(self) -> float:
        """Processor time for a crop that comes alone, decoding included."""
        return 1000 * statistics.fmean(map(min, self._seconds.values()))


def time_in_turns(trials: Sequence[Trial]) -> None:
    """So that a slow spell of the machine does not fall on one model."""
    for _ in range(_TIMED_ROUNDS):
        for trial in trials:
            trial.time_crops()
