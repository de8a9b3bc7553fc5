"""Shows how a run is going: a bar on a terminal, and lines that suit a log file."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean

from rich.progress import Progress

from training.trainer import Report

_STEPS_PER_LINE = 200


@contextmanager
def progress_report(names: Sequence[str], shown: bool) -> Iterator[Report]:
    recent: deque[Sequence[float]] = deque(maxlen=_STEPS_PER_LINE)
    with Progress(transient=True, disable=not shown) as bar:
        task = bar.add_task(", ".join(names), total=1)

        def report(step: int, progress: float, losses: Sequence[float]) -> None:
            recent.append(losses)
            bar.update(task, completed=progress)
            if shown and (step % _STEPS_PER_LINE == 0 or progress == 1):
                means = map(fmean, zip(*recent, strict=True))
                each = ", ".join(f"{name} {mean:.4f}" for name, mean in zip(names, means, strict=True))
                print(f"step {step} ({progress:.0%}), loss: {each}", flush=True)

        yield report
