"""Reads many pictures, in order, on all cores."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import cv2

from edge_ocr.capture.images import load_image
from edge_ocr.cli.options import Crop
from edge_ocr.errors import ImageError
from edge_ocr.inference.backends.onnx_runtime import usable_cores
from edge_ocr.reader import Reader
from edge_ocr.results import Result

_MOST_WORKERS = 8
_FEWEST_FOR_A_BAR = 8


def _read_one(reader: Reader, path: str, crop: Crop | None) -> Result | ImageError:
    try:
        picture = load_image(path)
    except ImageError as error:
        return error
    if crop is Crop.register:
        return Result(registers=[reader.read_register(picture)])
    return Result(lines=[reader.read_line(picture)]) if crop else reader.read(picture)


def _in_order(
    paths: Sequence[str], crop: Crop | None, reader_on: Callable[[int | None], Reader]
) -> Iterator[Result | ImageError]:
    workers = min(usable_cores(), len(paths), _MOST_WORKERS)
    # A picture to each core is faster than every core on each picture in turn.
    reader = reader_on(1 if workers > 1 else None)
    if workers > 1:
        cv2.setNumThreads(1)
    pending: deque[Future[Result | ImageError]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for path in paths:
            pending.append(pool.submit(_read_one, reader, path, crop))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        if len(paths) == 1 and not crop:
            _ = reader.models.detector, reader.models.registers  # They load while the photo is decoded.
        yield from (future.result() for future in pending)


def read_all(
    paths: Sequence[str],
    crop: Crop | None,
    models: str | None,
    lexicon: str | None = None,
    trigram: bool | None = None,
) -> Iterator[Result | ImageError]:
    """One outcome a path, with a progress bar if a person is watching."""
    outcomes = _in_order(paths, crop, partial(Reader, models, lexicon=lexicon, trigram=trigram))
    if len(paths) < _FEWEST_FOR_A_BAR or not sys.stderr.isatty():
        yield from outcomes
        return
    from rich.console import Console
    from rich.progress import Progress

    # Results for a file or a pipe must not be pulled onto the bar's terminal.
    with Progress(
        console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        yield from bar.track(outcomes, len(paths), description="Reading")
