"""`edge-ocr train --site` and `--data`: gathers the crops, keeps the time, and says how the pack did."""

import shutil
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from edge_ocr.cli.verdicts import refuse, report
from edge_ocr.errors import EdgeOcrError
from edge_ocr.evaluation.crops import LEARNED, Split, require_enough, split_by_time
from edge_ocr.evaluation.folder_crops import FolderCrops
from edge_ocr.evaluation.labels import load_labels
from edge_ocr.evaluation.site_crops import SiteCrops, site_crops
from edge_ocr.evaluation.verdict import judge
from edge_ocr.inference.catalog import BUILTIN, find_pack
from edge_ocr.inference.models import Models
from edge_ocr.inference.pack import MANIFEST, Pack
from edge_ocr.inference.preprocess import REGISTER_HEIGHT, REGISTER_WIDTH
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.registers import register_sample
from export.exporting import Settings, export_pack
from export.samples import Photos
from training.tuning.learning import Effort, learn

# A longer run gains nothing on the site, and forgets more of what the wheel's few fonts cannot render.
_STEPS = 1000
_MOST_TRAINING_S, _LEAST_TRAINING_S, _WHOLE_RUN_S, _MOST_LOADING_S = 240, 60, 540, 90
# Weighing the crops, the export gate and the verdict take no longer than rendering and reading so many.
_WINDOWS_BESIDE_TRAINING = 12_000
_PRECISIONS, _BUDGET_POINTS, _GATE_CROPS = ("fp16", "int8", "uint8"), 0.5, 600


@dataclass(frozen=True)
class Request:
    site: Path | None
    data: Path | None
    are_windows: bool
    start: str | None
    out: Path
    minutes: float | None
    steps: int | None
    rate: float | None
    seed: int


def _gather(request: Request, models: Models) -> tuple[Split, SiteCrops]:
    if request.site:
        site = site_crops(request.site)
        split, left_out = split_by_time(site.confirmed), site.left_out
        advice = "Confirm or correct more readings on the unit's web page."
    else:
        assert request.data
        labels, folder = load_labels(request.data, with_boxes=True), FolderCrops(models, request.are_windows)
        split, left_out, site = folder.split(labels, _MOST_LOADING_S), folder.left_out, SiteCrops()
        advice = "Label more pictures."
    for reason, count in left_out.most_common():
        print(f"Left out {count}: {reason}.")
    require_enough([*split.to_learn, *split.held_back], str(request.site or request.data), advice)
    return split, SiteCrops(list(split.held_back), site.unconfirmed)


def _warn_of_unseen_digits(split: Split, by_display: bool) -> None:
    shown: dict[str, Counter[str]] = {}
    for crop in split.to_learn:
        shown.setdefault(crop.display if by_display else "the folder", Counter()).update(crop.text)
    for display, characters in shown.items():
        if unseen := [digit for digit in "0123456789" if not characters[digit]]:
            print(f"Warning: no learned crop of {display} shows {', '.join(unseen)}; those may be misread.")


def _seconds_per_window(models: Models) -> float:
    dice, times_s = Dice(0), []
    for _ in range(5):
        began_s = time.monotonic()
        drawn = [register_sample(dice, builtin_assets(), REGISTER_WIDTH, REGISTER_HEIGHT) for _ in range(20)]
        models.registers.read_windows([picture for picture, _ in drawn])
        times_s.append((time.monotonic() - began_s) / len(drawn))
    return median(times_s)


def _effort(request: Request, models: Models, spent_s: float) -> Effort:
    """A slow machine trains for less time, since all that follows takes it longer."""
    left_s = _WHOLE_RUN_S - spent_s - _WINDOWS_BESIDE_TRAINING * _seconds_per_window(models)
    minutes = request.minutes or min(max(left_s, _LEAST_TRAINING_S), _MOST_TRAINING_S) / 60
    return Effort(minutes, _STEPS if request.steps is None else request.steps, request.rate, request.seed)


def _check_replaceable(folder: Path) -> None:
    if not folder.exists() or not any(folder.iterdir()):
        return
    roles = Pack.load(folder).roles.values() if (folder / MANIFEST).exists() else []
    own = {MANIFEST, *(file.file for role in roles for file in role.files)}
    is_tuned = roles and all(LEARNED in role.provenance for role in roles)
    if not is_tuned or any(path.name not in own for path in folder.iterdir()):
        raise EdgeOcrError(f"{folder} holds something other than an earlier run's pack; name another --out")


def _gated(pack: Pack, split: Split) -> Pack:
    windows = [crop.picture for crop in split.to_learn[-_GATE_CROPS // 2 :]]
    settings = Settings(_PRECISIONS, _BUDGET_POINTS, _GATE_CROPS, Photos(windows=windows))
    for refusal in export_pack(pack, pack.folder, settings, lambda *_: None):
        print(f"The export gate left out {refusal}.")
    return Pack.load(pack.folder)


def run(request: Request, began_s: float) -> None:
    out, start = request.out.resolve(), find_pack(request.start or BUILTIN)
    _check_replaceable(out)
    models = Models(request.start or BUILTIN)
    split, to_judge = _gather(request, models)
    _warn_of_unseen_digits(split, by_display=bool(request.site))
    effort = _effort(request, models, time.monotonic() - began_s)
    print(
        f"Learning from {len(split.to_learn)} crops for up to {effort.minutes:.1f} minutes, "
        f"and holding back {len(split.held_back)}.",
        flush=True,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".learning-", dir=out.parent) as scratch:
        pack = _gated(learn(start, split.to_learn, effort, Path(scratch, out.name), print), split)
        report(verdict := judge(pack, models, to_judge))
        if out.exists():
            shutil.rmtree(out)
        pack.folder.rename(out)
    if verdict.faults:
        refuse(f"the pack is in {request.out}, but it is not fit to install", verdict)
    print(f"The pack is in {request.out}. On the unit: edge-ocr models install {request.out} --site DIR")
