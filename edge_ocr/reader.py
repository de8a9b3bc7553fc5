"""The Python interface: pictures in, registers and text out."""

import os
from functools import partial

from calibration.geometry import Image, Quad, box_quad, rectify
from edge_ocr.capture.images import ImageSource, load_image
from edge_ocr.inference.detector import Layout
from edge_ocr.inference.models import Models
from edge_ocr.inference.search import Reading
from edge_ocr.language.guide import Guide
from edge_ocr.language.lexicon import LexiconSource, load_lexicon
from edge_ocr.language.trigram import shipped_trigram
from edge_ocr.meters import Belongings, sort_into_meters
from edge_ocr.nameplate.barcodes import find_barcodes
from edge_ocr.nameplate.fields import read_fields
from edge_ocr.nameplate.inspection import inspect
from edge_ocr.registers import read_registers, register_of
from edge_ocr.results import Line, Meter, Register, Result, corners_of
from edge_ocr.wide_view import find_in_wide_view

_LEAST_LINE_CONFIDENCE = 0.15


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
        """Find and read everything in a photo."""
        picture = load_image(image)
        return self._read(picture, self.models.find(picture))

    def read_wide_view(self, image: ImageSource) -> Result:
        """Read a view of a whole cabinet. Finds smaller meters than `read`, in several times as long."""
        picture = load_image(image)
        return self._read(picture, find_in_wide_view(self.models, picture))

    def _read(self, picture: Image, layout: Layout) -> Result:
        registers = read_registers(self.models.registers, picture, layout.windows)
        lines = self._lines(picture, layout.lines)
        sorted_out = sort_into_meters(
            _whole(picture), layout.meters, registers, lines, find_barcodes(picture)
        )
        meters = [self._meter(picture, belongings) for belongings in sorted_out]
        meters = [meter for meter in meters if meter.registers or meter.fields]
        return Result(registers, meters[0].fields if meters else {}, lines, meters)

    def read_register(self, image: ImageSource) -> Register:
        """Read a picture that is already one display window."""
        picture = load_image(image)
        (candidates,) = self.models.registers.read(picture, [_whole(picture)])
        return register_of(candidates, _whole(picture))

    def read_line(self, image: ImageSource) -> Line:
        """Read a picture that is already one line of text."""
        picture = load_image(image)
        (reading,) = self.models.text.readings([picture], self._guide())
        return _line(reading, _whole(picture))

    def _guide(self) -> Guide | None:
        with_trigram = self.models.text.suits_trigram if self._trigram is None else self._trigram
        trigram = shipped_trigram() if with_trigram else None
        return Guide(trigram, self._lexicon) if trigram or self._lexicon else None

    def _meter(self, picture: Image, belongings: Belongings) -> Meter:
        look_again = partial(inspect, picture, self.models.text.read)
        fields = read_fields(belongings.lines, belongings.barcodes, look_again, belongings.outline)
        return Meter(corners_of(belongings.outline), belongings.registers, fields)

    def _lines(self, picture: Image, quads: list[Quad]) -> list[Line]:
        reader = self.models.text
        read = reader.readings([rectify(picture, quad, 2 * reader.height) for quad in quads], self._guide())
        return [
            _line(reading, quad)
            for quad, reading in zip(quads, read, strict=True)
            if reading.confidence >= _LEAST_LINE_CONFIDENCE
        ]


def _line(reading: Reading, quad: Quad) -> Line:
    return Line(reading.text, round(reading.confidence, 4), corners_of(quad), reading.seen)


def _whole(picture: Image) -> Quad:
    return box_quad(0, 0, picture.shape[1], picture.shape[0])
