"""Brings rendered batches to the device, and shows earlier ones again while the renderers are busy."""

import itertools
import os
import random
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch.utils.data import DataLoader, Dataset

from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice
from training.recipes.base import Batch, Recipe

_HELD_SHARE_OF_GPU, _HELD_BYTES_ON_CPU = 0.15, 2**30


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    """A batch depends only on stream and index, so a resumed run sees what an unbroken one would."""

    recipe: Recipe
    assets: Assets
    stream: str
    head_start: int

    def __getitem__(self, index: int) -> Batch:
        return self.recipe.batch(Dice(f"{self.stream}/{index}"), self.assets, self.head_start + index)


def _yield_to_the_trainer(_: int) -> None:
    os.nice(10)


def _room_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        return _HELD_SHARE_OF_GPU * torch.cuda.mem_get_info(device)[1]
    return _HELD_BYTES_ON_CPU


def feed(
    batches: Batches, first: int, device: torch.device, workers: int, most_uses: int
) -> Generator[Batch, None, None]:
    """Endless. Over the run, a rendered batch is used at most `most_uses` times on average."""
    loader: Iterator[Batch] = iter(
        DataLoader(
            batches,
            batch_size=None,
            sampler=itertools.count(first),
            num_workers=workers,
            worker_init_fn=_yield_to_the_trainer,
        )
    )
    uploads = torch.cuda.Stream(device) if device.type == "cuda" else None  # type: ignore[no-untyped-call]

    def fetch() -> Batch:
        with torch.cuda.stream(uploads):
            return tuple(part.to(device) for part in next(loader))

    while most_uses == 1:
        yield fetch()

    held: deque[Batch] = deque()
    room_bytes, repeats_left = _room_bytes(device), 0
    with ThreadPoolExecutor(1) as fetcher:
        coming = deque(fetcher.submit(fetch) for _ in range(max(1, workers)))
        while True:
            if repeats_left and not coming[0].done():
                repeats_left -= 1
                yield batches.recipe.varied(random.choice(held))
                continue
            held.append(coming.popleft().result())
            coming.append(fetcher.submit(fetch))
            repeats_left += most_uses - 1
            if len(held) > 1 and len(held) * sum(part.nbytes for part in held[-1]) > room_bytes:
                held.popleft()
            yield held[-1]
