"""The Python interface: pictures in, registers and text out."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from calibration.geometry import Image, Quad, box_quad
from edge_ocr.capture.images import ImageSource, load_image
from edge_ocr.inference.detector import Layout
from edge_ocr.inference.models import Models
from edge_ocr.language.guide import Guide
from edge_ocr.language.lexicon import LexiconSource, load_lexicon
from edge_ocr.language.trigram import shipped_trigram
from edge_ocr.lines import LineReader, upright
from edge_ocr.meters import sort_into_meters, worth_reading
from edge_ocr.nameplate.barcodes import find_barcodes
from edge_ocr.nameplate.fields import read_nameplate
from edge_ocr.nameplate.inspection import inspect
from edge_ocr.nameplate.plate import joined
from edge_ocr.orientation import quarters_turned, turned_back
from edge_ocr.registers import read_registers, register_of
from edge_ocr.results import Line, Meter, Register, Result, corners_of
from edge_ocr.wide_view import find_in_wide_view


class Reader:
    """Reads photos of meters. Models load once, and one reader may serve several threads.

    Every method takes a path, a file's bytes, or an array (grey, BGR or BGRA, as OpenCV has
    them), and raises `ImageError` for a picture that is broken or too large.

    >>> for register in Reader().read("meter.jpg").registers:
    ...     print(register.text if register.accepted else register.reason)
    """

    def __init__(
        self,
        models: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        lexicon: LexiconSource | None = None,
        trigram: bool | None = None,
    ) -> None:
        """`models` is a pack's name or folder; `threads` is how many one picture may use.

        `lexicon` and `trigram` settle doubtful characters of text lines. The first is a file's path,
        "builtin" or a list of entries; the second is left to the pack unless it is given.
        """
        self._lexicon = None if lexicon is None else load_lexicon(lexicon)
        self._trigram = trigram
        self.models = Models(models, threads)

    def read(self, image: ImageSource) -> Result:
        """Find and read everything in a photo, whichever way up it is."""
        picture = load_image(image)
        layout, lines = self._print_in(picture, self.models.find)
        quarters = quarters_turned(self.models, picture, layout, lines)
        level = upright(picture, quarters)
        if quarters:
            layout, lines = self._print_in(level, self.models.find)
        result = self._read(
            level, replace(layout, windows=worth_reading(layout.windows, layout.meters)), lines
        )
        result = replace(result, lines=joined(result.lines))
        return turned_back(result, picture, quarters) if quarters else result

    def read_wide_view(self, image: ImageSource) -> Result:
        """Read a view of a whole cabinet. Finds smaller meters than `read`, in several times as long.

        The view must be upright, and its `lines` are as they were found, not joined.
        """
        picture = load_image(image)
        return self._read(picture, *self._print_in(picture, partial(find_in_wide_view, self.models)))

    def read_register(self, image: ImageSource) -> Register:
        """Read a picture that is already one display window."""
        picture = load_image(image)
        return register_of(self.models.registers.read_crop(picture), _whole(picture))

    def read_line(self, image: ImageSource) -> Line:
        """Read a picture that is already one line of text."""
        picture = load_image(image)
        return self._line_reader().read_crop(picture, _whole(picture))

    def _line_reader(self) -> LineReader:
        with_trigram = self.models.text.suits_trigram if self._trigram is None else self._trigram
        trigram = shipped_trigram() if with_trigram else None
        return LineReader(
            self.models.text, Guide(trigram, self._lexicon) if trigram or self._lexicon else None
        )

    def _print_in(self, picture: Image, find: Callable[[Image], Layout]) -> tuple[Layout, list[Line]]:
        layout = find(picture)
        return layout, self._line_reader().read(picture, layout.lines, layout.spare_lines)

    def _read(self, picture: Image, layout: Layout, lines: list[Line]) -> Result:
        registers = read_registers(self.models.registers, picture, layout.windows)
        look_again = partial(inspect, picture, self.models.text.read)
        meters = []
        respelled: dict[Line, Line] = {}
        for own in sort_into_meters(_whole(picture), layout.meters, registers, lines, find_barcodes(picture)):
            plate = read_nameplate(own.lines, own.barcodes, look_again, own.outline)
            respelled |= plate.respelled
            if own.registers or plate.fields:
                meters.append(Meter(corners_of(own.outline), own.registers, plate.fields))
        lines = [respelled.get(line, line) for line in lines]
        return Result(registers, meters[0].fields if meters else {}, lines, meters)


def _whole(picture: Image) -> Quad:
    return box_quad(0, 0, picture.shape[1], picture.shape[0])
