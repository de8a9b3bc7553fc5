"""The crops of a labelled folder: its windows as they are, and those cut from its photos."""

import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from calibration.geometry import Image, Quad, quad_size, resize, shared_share
from edge_ocr.capture.images import encode_jpeg, load_image
from edge_ocr.errors import ImageError
from edge_ocr.evaluation.crops import Crop, Split, distinct, split_by_time
from edge_ocr.evaluation.labels import Label
from edge_ocr.inference.models import Models
from edge_ocr.registers import cut_window

_READING = re.compile(r"-?\d{1,12}(\.\d{1,4})?", re.ASCII)
_FOR_TESTING = re.compile(r"(?<![a-z])(test|val|valid|validation|eval)(?![a-z])", re.IGNORECASE)
_MOST_CROPS, _MOST_HEIGHT_PX = 2000, 96
_LEAST_WINDOW_ASPECT = 2
_FEWEST_DIGITS_IN_A_BOX = 3


def _reading(label: Label) -> str | None:
    text = "".join(label.texts[0].split()).replace(",", ".")
    return text if _READING.fullmatch(text) else None


class FolderCrops:
    def __init__(self, models: Models, are_windows: bool) -> None:
        """Unless `are_windows`, only a long and low picture is taken for one."""
        self._models, self._are_windows = models, are_windows
        self.left_out: Counter[str] = Counter()

    def _crop(self, label: Label, text: str, window: Image, content: bytes | None = None) -> Crop:
        height, width = window.shape[:2]
        if height > _MOST_HEIGHT_PX:
            window, content = resize(window, max(1, width * _MOST_HEIGHT_PX // height), _MOST_HEIGHT_PX), None
        (seen,) = self._models.registers.read_windows([window])
        # Nothing says which pictures show one display. Those of like proportions and format can be mixed.
        display = f"{round(2 * width / height)} {re.sub('[0-9]', '0', text)}"
        return Crop(label.path.name, display, content or encode_jpeg(window, 95), text, seen.kind == "wheel")

    def _likeliest(self, photo: Image, windows: Sequence[Quad], text: str) -> Image | None:
        """Of several displays, the label must resemble what one of them reads."""
        cuts = [cut_window(photo, window) for window in windows]
        if len(cuts) < 2:
            return next(iter(cuts), None)
        seen = self._models.registers.read_windows(cuts)
        likeness = [Levenshtein.normalized_similarity(one.text, text) for one in seen]
        return cuts[likeness.index(max(likeness))] if max(likeness) >= 0.5 else None

    def _crops_of(self, path: Path, labels: Sequence[tuple[Label, str]]) -> Iterator[tuple[Label, Crop]]:
        picture = load_image(content := path.read_bytes())
        is_window = self._are_windows or picture.shape[1] >= _LEAST_WINDOW_ASPECT * len(picture)
        whole_window = is_window and labels[0][0].box is None
        windows = [] if whole_window else [w.quad for w in self._models.detector.find(picture, False).windows]
        for label, text in labels:
            if (box := label.box) is not None:
                # Where displays are found, the numbers beside them are serial numbers and years.
                is_display = not windows or any(shared_share(box, window) > 0.5 for window in windows)
                if (
                    is_display
                    and sum(map(str.isdigit, text)) >= _FEWEST_DIGITS_IN_A_BOX
                    and min(quad_size(box)) > 4
                ):
                    yield label, self._crop(label, text, cut_window(picture, box))
                else:
                    self.left_out["the box is not a display"] += 1
            elif whole_window:
                yield label, self._crop(label, text, picture, content)
            elif (window := self._likeliest(picture, windows, text)) is not None:
                yield label, self._crop(label, text, window)
            else:
                self.left_out["its display was not found (if it is a window, give --as register)"] += 1

    def split(self, labels: Sequence[Label], most_seconds: float) -> Split:
        """What a list for testing names is held back or, with no such list, the end of the labels."""
        by_picture: dict[Path, list[tuple[Label, str]]] = defaultdict(list)
        for label in labels:
            if text := _reading(label):
                by_picture[label.path].append((label, text))
            else:
                self.left_out["the text is no reading"] += 1
        deadline_s, paths, count = time.monotonic() + most_seconds, list(by_picture), 0
        found: dict[Path, list[tuple[Label, Crop]]] = {}
        for path in random.Random(0).sample(paths, len(paths)):
            if count >= _MOST_CROPS or time.monotonic() > deadline_s:
                self.left_out["the folder is larger than a run can use"] += len(by_picture[path])
                continue
            try:
                found[path] = list(self._crops_of(path, by_picture[path]))
                count += len(found[path])
            except ImageError as error:
                self.left_out[str(error)] += 1
        pairs = [pair for path in paths for pair in found.get(path, [])]
        tests = distinct([crop for label, crop in pairs if _FOR_TESTING.search(label.listed_in)])
        digests = {crop.digest for crop in tests}
        others = [crop for crop in distinct([crop for _, crop in pairs]) if crop.digest not in digests]
        return Split(others, tests) if tests and others else split_by_time(others or tests)
