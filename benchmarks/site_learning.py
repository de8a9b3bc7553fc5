"""Teaches a simulated site a display that the built-in model cannot read, through the real commands.

The service reads a watched folder, a stand-in for the operator corrects its readings over the API, and
`train` learns from a backup. Replays then score the built-in model and the installed one on later values.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import cv2
import numpy as np

from calibration.geometry import Image
from edge_ocr.capture.images import encode_jpeg
from edge_ocr.files import write_atomically
from edge_ocr.simulation import canvas, damage
from edge_ocr.simulation.cabinet import Cabinet, Screen, SimulatedMeter, knocked
from edge_ocr.simulation.dice import Dice

EDGE_OCR = Path(sys.executable).with_name("edge-ocr")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
FIRST_KWH, LAST_CORRECTED_KWH, NEIGHBOUR_KWH = 39_700, 39_960, 4182.5

# After the Eastern Arabic numerals. Strokes through points of a cell that is 10 wide and 10 high.
_STROKES = {
    "0": [[(5, 3.5), (8, 5.5), (5, 7.5), (2, 5.5), (5, 3.5)]],
    "1": [[(4, 0), (5.5, 4), (6, 10)]],
    "2": [[(4, 10), (3, 4), (1, 0), (4, 2.5), (8, 2.2), (9, 0)]],
    "3": [[(3, 10), (2, 4), (0, 0), (2.5, 2.8), (5, 2.4), (5, 0)], [(5, 2.4), (8, 2.8), (10, 2), (10, 0)]],
    "4": [[(7, 0), (2, 2.5), (7, 4.5), (1, 8), (3, 10), (9, 9.5)]],
    "5": [[(5, 1), (9, 6), (9, 9), (5, 10), (1, 9), (1, 6), (5, 1)]],
    "6": [[(0, 0), (3, 1.2), (7, 0.6), (7.5, 6), (9, 10)]],
    "7": [[(0, 0), (5, 10), (10, 0)]],
    "8": [[(0, 10), (5, 0), (10, 10)]],
    "9": [[(7, 4.5), (2, 4.5), (1, 2), (4, 0), (7, 1), (7.5, 6), (9, 10)]],
}
_GLASS, _INK = (150, 185, 168), (38, 44, 36)
_PITCH_PX, _CELL_PX, _SLANT = 44, (28, 60), 0.1


@dataclass(frozen=True)
class OddMeter(SimulatedMeter):
    def _glass(self, screen: Screen, seconds: float) -> Image:
        glass, x = canvas.solid(360, 120, _GLASS), 344 - _PITCH_PX * self.digits - 12.0
        for character in self.shown(screen, seconds).text:
            if character == ".":
                cv2.circle(glass, (round(x - 2), 88), 4, _INK, cv2.FILLED, cv2.LINE_AA)
                x += 12
                continue
            for stroke in _STROKES[character]:
                points = np.array(stroke) / 10 * _CELL_PX
                points[:, 0] += _SLANT * (_CELL_PX[1] - points[:, 1])
                cv2.polylines(
                    glass,
                    [(points + np.array([x, 30])).round().astype(np.int32)],
                    False,
                    _INK,
                    5,
                    cv2.LINE_AA,
                )
            x += _PITCH_PX
        return glass


def write_frames(folder: Path, values: Sequence[float], kind: type[SimulatedMeter] = OddMeter) -> None:
    """The meter beside an ordinary one, in changing light."""
    for index, kwh in enumerate(values):
        dice = Dice(f"{folder.name}/{kwh}")
        meters = [
            kind("48029375", [Screen("", kwh + 0.05, 0)], digits=7, decimals=1),
            SimulatedMeter("71536290", [Screen("", NEIGHBOUR_KWH, 0)]),
        ]
        photo = knocked(Cabinet(meters, 2, (1120, 600)).photo(0), (dice.around(2), dice.around(2)), 0)
        photo = damage.defocus(damage.shade(photo, dice, dice.uniform(0, 0.4)), dice.uniform(0.4, 1))
        photo = damage.add_noise(cv2.convertScaleAbs(photo, alpha=dice.uniform(0.5, 1)), dice, 3)
        write_atomically(folder / f"{index:04}.jpg", encode_jpeg(photo))


def edge_ocr(*arguments: object) -> str:
    done = subprocess.run([EDGE_OCR, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout}edge-ocr {arguments[0]} ended with {done.returncode}")
    return done.stdout


def timed(*arguments: object) -> None:
    began_s = time.monotonic()
    print(edge_ocr(*arguments), end="")
    print(f"-> {arguments[0]} took {time.monotonic() - began_s:.0f} s\n", flush=True)


@contextmanager
def service(site: Path) -> Iterator[Callable[..., dict]]:
    command = [EDGE_OCR, "run", "--site", site, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1].rstrip("/")
            token = edge_ocr("token", "--site", site, "admin").strip()
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

            def ask(path: str, body: dict | None = None) -> dict:
                content = body and json.dumps(body).encode()
                with DIRECT.open(urllib.request.Request(f"{url}/api/v1/{path}", content, headers)) as answer:
                    return json.load(answer)

            yield ask
        finally:
            process.terminate()


def wait_until(is_done: Callable[[], bool]) -> None:
    deadline_s = time.monotonic() + 120
    while not is_done():
        if time.monotonic() > deadline_s:
            raise TimeoutError
        time.sleep(0.2)


def replayed(site: Path, folder: Path, values: Sequence[float], *options: str) -> str:
    """By what was decoded, since plausibility would hide misreads and refuse values that jump."""
    rows = [
        json.loads(line)
        for line in edge_ocr("replay", folder, "--site", site, "--json", *options).splitlines()
    ]
    outcomes = []
    for meter, truths in (("meter1", values), ("meter2", [NEIGHBOUR_KWH] * len(values))):
        own = [row for row in rows if row["meter"] == meter and not row["supersedes"]]
        read = [(row["decoded"], truth) for row, truth in zip(own, truths, strict=True) if row["decoded"]]
        right = sum(Decimal(value) == Decimal(f"{truth:.1f}") for value, truth in read)
        outcomes.append(f"{meter} {right} right and {len(read) - right} wrong")
    return f"of {len(values)}, {', '.join(outcomes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corrections", type=int, default=40)
    arguments, train_options = parser.parse_known_args()
    dice, count = random.Random(0), arguments.corrections
    history = sorted(
        tenths / 10 for tenths in dice.sample(range(10 * FIRST_KWH, 10 * LAST_CORRECTED_KWH), count)
    )
    later = {
        "after the carry to 040000.0": sorted(
            tenths / 10 for tenths in dice.sample(range(400_000, 405_000), 100)
        ),
        "any seven digits": [dice.randrange(10**7) / 10 for _ in range(200)],
    }
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EDGE_OCR_HOME"] = str(home := Path(scratch))
        site, camera, pack = home / "site", home / "camera", home / "learned"
        # Calibration wants one good reading, so it is shown the same meter with ordinary digits.
        write_frames(camera, [FIRST_KWH], SimulatedMeter)
        edge_ocr("calibrate", "--site", site, "--source", camera, "--yes", f"--reading=meter1=0{FIRST_KWH}.0")
        write_frames(camera, history)
        with service(site) as ask:
            wait_until(lambda: len(ask("readings?meter=meter1&limit=1000")["items"]) >= count)
            for row in ask("readings?meter=meter1&limit=1000&standing=true")["items"]:
                word = {
                    "value": f"{history[int(row['frame'][:4])]:.1f}",
                    "by": "benchmark",
                    "reason": "truth",
                }
                ask(f"readings/{row['id']}/correction", word | {"override": True})
            edge_ocr("backup", "--site", site, home / "backup.zip")
            timed("train", "--site", home / "backup.zip", "--out", pack, *train_options)
            timed("models", "install", pack, "--site", site)
            wait_until(lambda: ask("status")["backend"]["register"]["pack"] != "builtin")
            print("The running service now reads with", ask("status")["backend"]["register"])
        for number, (name, values) in enumerate(later.items()):
            write_frames(folder := home / f"later{number}", values)
            print(f"{name}, built-in: {replayed(site, folder, values, '--models', 'builtin')}")
            print(f"{name}, learned:  {replayed(site, folder, values)}")


if __name__ == "__main__":
    main()
