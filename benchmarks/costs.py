"""What a command costs, and a Markdown table of such costs."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

EDGE_OCR = Path(sys.executable).with_name("edge-ocr")

# Linux counts a parent's memory towards its child's peak, so a bare interpreter starts each command.
_STARTER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float

    @classmethod
    def median(cls, costs: Sequence["Cost"]) -> "Cost":
        return cls(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def run(*command: object, statuses: Sequence[int] = (0,)) -> tuple[Cost, str]:
    """A new process's cost, and what it printed."""
    # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.NamedTemporaryFile("r") as report:
        starter = [sys.executable, "-S", "-c", _STARTER, report.name, *map(str, command)]
        done = subprocess.run(starter, capture_output=True, text=True, env=environment)
        if done.returncode not in statuses:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return Cost(*map(float, report.read().split())), done.stdout


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.{int(seconds < 0.01)}f} ms" if seconds < 1 else f"{seconds:.1f} s"


class Table:
    """Prints each row as it comes, and remembers the targets that were missed."""

    def __init__(self) -> None:
        self.misses: list[str] = []

    def begin(self, *columns: str) -> None:
        print(f"\n| {' | '.join(columns)} | Time | CPU time | Peak MB | Check |")
        print(f"|{'---|' * (len(columns) + 4)}")

    def add(self, names: Sequence[str], costs: Sequence[Cost], *checks: tuple[str, bool]) -> None:
        """`costs` are those of the small input and of the large one, if there are two."""
        self.misses += [f"{names[0]}: {finding}" for finding, met in checks if not met]
        cells = [
            *names,
            " → ".join(_time(cost.wall_s) for cost in costs),
            " → ".join(_time(cost.cpu_s) for cost in costs),
            " → ".join(f"{cost.peak_mb:.0f}" for cost in costs),
            "; ".join(finding if met else f"**MISSED: {finding}**" for finding, met in checks),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def growth(small: Cost, large: Cost, of_input: float) -> tuple[str, bool]:
    """By CPU time, which other programs disturb less than the clock's. A quarter more is noise."""
    of_time, of_memory = large.cpu_s / small.cpu_s, large.peak_mb / small.peak_mb
    finding = f"input {of_input:.0f}x, time {of_time:.1f}x, memory {of_memory:.1f}x"
    return finding, max(of_time, of_memory) <= 1.25 * of_input
