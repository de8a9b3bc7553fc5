"""Times what a user calls, through the real commands, on a small input and a large one.

Prints Markdown tables, and exits with 1 if a target is missed.
"""

import argparse
import json
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import typer
from calibrated_frame import cabinet
from costs import EDGE_OCR, Cost, Table, growth, run
from route_costs import route_costs

from edge_ocr.cli.main import build_app
from edge_ocr.profile.site import Site
from edge_ocr.simulation.cabinet import Cabinet

MOST_HELP_S = 0.2
MOST_SHARE_OF_PEER = 1 / 3
READ = (EDGE_OCR, "read", "--json", "--models", "builtin")
ONE_METER = cabinet(1)


def shown(scene: Cabinet, seconds: float = 0) -> list[str]:
    return [meter.shown(meter.screens[0], seconds).text for meter in scene.meters]


def best_register(line: str) -> str | None:
    return next((register["text"] for register in json.loads(line)["registers"]), None)


def command_paths(command: Any) -> Iterator[tuple[str, ...]]:
    yield ()
    for name, inner in getattr(command, "commands", {}).items():
        yield from ((name, *path) for path in command_paths(inner))


class Parts:
    def __init__(self, scratch: Path, options: argparse.Namespace) -> None:
        self.table, self._scratch, self._options = Table(), scratch, options

    def _photo(self, scene: Cabinet, size: tuple[int, int], suffix: str = "jpg", seconds: float = 0) -> Path:
        path = self._scratch / f"{len(scene.meters)}-{size[0]}-{seconds}.{suffix}"
        if not path.exists():
            cv2.imwrite(str(path), replace(scene, size=size).photo(seconds))
        return path

    def _repeated(self, *command: object, times: int = 3) -> tuple[Cost, str]:
        costs, outputs = zip(*(run(*command) for _ in range(times)), strict=True)
        return Cost.median(costs), outputs[0]

    def help(self) -> None:
        paths = list(command_paths(typer.main.get_command(build_app())))
        costs = {path: self._repeated(EDGE_OCR, *path, "--help")[0] for path in paths}
        slowest = max(paths[1:], key=lambda path: costs[path].wall_s)
        for path, note in (((), ""), (slowest, f"The slowest of {len(paths) - 1} subcommands")):
            check = f"target {MOST_HELP_S} s", costs[path].wall_s <= MOST_HELP_S
            self.table.add([f"`{' '.join([*path, '--help'])}`", note], [costs[path]], check)

    def cold(self) -> None:
        photo = self._options.photo or self._photo(ONE_METER, (1280, 960))
        readers = [READ, *([shlex.split(self._options.peer)] if self._options.peer else [])]
        # The sides take turns, after a round that fills the disk cache.
        rounds = [[run(*reader, photo)[0] for reader in readers] for _ in range(6)][1:]
        ours, *peers = map(Cost.median, zip(*rounds, strict=True))
        shares = [ours.wall_s / peer.wall_s for peer in peers]
        checks = [(f"{share:.2f} of RapidOCR's time", share <= MOST_SHARE_OF_PEER) for share in shares]
        self.table.add(["`read`", "One photo, from a cold start"], [ours], *checks)
        for peer in peers:
            self.table.add(["RapidOCR", "The same photo"], [peer])

    def photo(self) -> None:
        for suffix, kind in (("jpg", "JPEG"), ("png", "PNG")):
            photos = (self._photo(ONE_METER, size, suffix) for size in ((4000, 3000), (8000, 6000)))
            costs, outputs = zip(*(self._repeated(*READ, photo) for photo in photos), strict=True)
            right = all([best_register(output)] == shown(ONE_METER) for output in outputs)
            names = ["`read`", f"{kind} of 12 → 48 megapixels"]
            self.table.add(names, costs, growth(*costs, 4), ("read right", right))

    def folder(self) -> None:
        hours = range(0, 100 * 3600, 3600)
        photos = [self._photo(ONE_METER, (320, 240), seconds=seconds) for seconds in hours]
        counts, costs = (self._options.pictures // 10, self._options.pictures), []
        for count in counts:
            (folder := self._scratch / f"folder{count}").mkdir()
            for index in range(count):
                (folder / f"{index}.jpg").hardlink_to(photos[index % len(photos)])
            cost, output = run(*READ, folder)
            costs.append(cost)
        images = [Path(json.loads(line)["image"]).stem for line in output.splitlines()]
        in_order = images == list(map(str, range(counts[1])))
        names = ["`read`", f"Folder of {counts[0]:,} → {counts[1]:,} pictures of 320 x 240"]
        self.table.add(names, costs, growth(*costs, 10), ("all in order", in_order))

    def _calibrated(self, name: str, scene: Cabinet, size: tuple[int, int]) -> tuple[Site, Cost, str]:
        site, source = Site(self._scratch / name), self._photo(scene, size)
        arguments = "--site", site.folder, "--source", source, "--yes", "--timezone", "UTC"
        return site, *run(EDGE_OCR, "calibrate", *arguments, "--models", "builtin", statuses=(0, 1))

    def calibrate(self) -> None:
        """The meters are equally large in both views."""
        _, small, _ = self._calibrated("six", replace(cabinet(6), columns=3), (1920, 1080))
        scene = cabinet(24)
        site, large, output = self._calibrated("all", scene, (3840, 2160))
        saved = site.load().profile.meters if site.profile_path.exists() else []
        serials = [meter.nameplate.get("serial") for meter in saved]
        right = sum(text in output.split() for text in shown(scene))
        identified = sum(meter.serial in serials for meter in scene.meters)
        found = f"{len(serials)} found, {right} read right, {identified} identified"
        names = ["`calibrate`", "6 meters in 1080p → 24 in 4K"]
        self.table.add(names, [small, large], growth(small, large, 4), (found, len(serials) == right == 24))

    def export(self) -> None:
        costs = []
        for count in (150, 1500):
            arguments = "--models", "builtin", "--out", self._scratch / f"pack{count}", "--count", count
            # Few crops make a coarse gate, which may refuse a variant.
            cost, output = run(EDGE_OCR, "export", *arguments, statuses=(0, 1))
            costs.append(cost)
        names = ["`export`", "The built-in pack, judged on 150 → 1,500 crops"]
        self.table.add(names, costs, growth(*costs, 10), ("all variants pass", "Try it" in output))

    def api(self) -> None:
        scene, sides = replace(cabinet(6), columns=3), []
        values = json.dumps({f"meter{number}": float(text) for number, text in enumerate(shown(scene), 1)})
        for days, size in ((36, (1264, 948)), (360, (4000, 3000))):
            site, _, _ = self._calibrated(f"served{days}", scene, (1920, 1080))
            sides.append(route_costs(site, values, days, self._photo(ONE_METER, size).read_bytes()))
        self.table.begin("Route")
        for route in sides[0]:
            costs = [side[route] for side in sides]
            finding, met = growth(*costs, 10)
            self.table.add([f"`{route}`"], costs, (finding.partition(", ")[2], met))


def main() -> None:
    names = ["help", "cold", "photo", "folder", "calibrate", "export", "api"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=names, default=names)
    parser.add_argument("--peer", help="the command that reads a photo with RapidOCR")
    parser.add_argument("--photo", type=Path, help="for the cold start, in place of a rendered one")
    parser.add_argument("--pictures", type=int, default=10_000, help="in the large folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts = Parts(Path(scratch), options)
        if set(options.parts) != {"api"}:
            parts.table.begin("Command", "Input")
        for name in sorted(set(options.parts), key=names.index):
            getattr(parts, name)()
    if parts.table.misses:
        sys.exit("\n  ".join(["Missed:", *parts.table.misses]))


if __name__ == "__main__":
    main()
