"""From labelled crops to a register pack in FP32."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edge_ocr.errors import EdgeOcrError
from edge_ocr.evaluation.crops import LEARNED, Crop, learned_by
from edge_ocr.inference.charsets import WHEEL_MARK
from edge_ocr.inference.models import Models
from edge_ocr.inference.pack import Pack
from edge_ocr.inference.register_reader import RegisterReader
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from export.packs import save_roles
from training import trainer
from training.packing import write_role
from training.progress import progress_report
from training.recipes.readers import RegisterRecipe
from training.tuning.anchoring import anchored
from training.tuning.cutting import Cutter
from training.tuning.recipe import Sample, TuningRecipe
from training.tuning.recovery import recovered
from training.tuning.strips import scaled
from training.weights import Trained

# Each time, the network finds the digits of more crops.
_CUT_AT_PROGRESS = (0.15, 0.35, 0.55)
_MOST_TO_CUT = 150
_NEED_OF_A_GOOD_CROP, _MOST_NEED = 0.1, 40


@dataclass(frozen=True)
class Effort:
    minutes: float
    """Ends the run, cool-down included, if `steps` does not come first."""
    steps: int
    rate: float | None = None
    seed: int = 0


def _by_display(crops: Sequence[Crop]) -> list[list[Sample]]:
    displays = defaultdict(list)
    for crop in crops:
        displays[crop.display].append((scaled(crop.picture), crop.text + WHEEL_MARK * crop.wheels))
    return list(displays.values())


def _need(reader: RegisterReader, samples: Sequence[Sample]) -> float:
    """A display's share of a short run goes by its misreads, short of crowding out the others."""
    misread = sum(
        reader.read_windows([picture])[0].text != label.removesuffix(WHEEL_MARK) for picture, label in samples
    )
    return min(misread + _NEED_OF_A_GOOD_CROP * len(samples), _MOST_NEED)


def _tuned(start: Pack, crops: Sequence[Crop], effort: Effort, say: Callable[[str], None]) -> Trained:
    """First on whole crops, until the network can point out their digits. Then on those digits, shuffled."""
    network, displays = recovered(RegisterRecipe(), start), _by_display(crops)
    reader = Models(start.folder).registers
    recipe = TuningRecipe(network, displays, [_need(reader, samples) for samples in displays])
    dice, share = Dice(effort.seed), min(1, _MOST_TO_CUT / len(crops))
    to_cut = [dice.sample(samples, math.ceil(share * len(samples))) for samples in displays]
    cuts_due = list(_CUT_AT_PROGRESS)
    with tempfile.TemporaryDirectory() as scratch, progress_report([recipe.name], shown=True) as show:

        def after_step(step: int, progress: float, losses: Sequence[float]) -> None:
            show(step, progress, losses)
            if cuts_due and progress >= cuts_due[0]:
                del cuts_due[0]
                recipe.shufflers = Cutter(RegisterRecipe(), network).shufflers(to_cut)

        checkpoint = Path(scratch, "checkpoint.pt")
        run = trainer.Run(checkpoint, effort.steps, effort.seed, rate=effort.rate, minutes=effort.minutes)
        with anchored(network):
            (trained,) = trainer.train([recipe], builtin_assets(), run, after_step)
    if not trained.finished:
        raise EdgeOcrError("stopped, and no pack was written")
    cut, tried = sum(len(shuffler.rows) for shuffler in recipe.shufflers.values()), sum(map(len, to_cut))
    if cut < tried / 2:
        say(
            f"Warning: only {cut} of {tried} crops could be cut into digits, so it may know the leading "
            "ones by heart. Give it more --minutes, or a faster machine."
        )
    return trained


def learn(
    start: Pack, crops: Sequence[Crop], effort: Effort, folder: Path, say: Callable[[str], None]
) -> Pack:
    """An FP32 pack in `folder`, whose provenance names the crops that it has seen."""
    recipe = RegisterRecipe()
    trained = _tuned(start, crops, effort, say)
    pack, earlier = write_role(recipe, trained, folder), start.roles[recipe.role]
    role = pack.roles[recipe.role]
    provenance = role.provenance | {
        "tuned_from": earlier.graphs["fp32"].sha256,
        LEARNED: " ".join(sorted(learned_by(earlier) | {crop.digest for crop in crops})),
    }
    return save_roles(
        replace(pack, licence=start.licence), {recipe.role: replace(role, provenance=provenance)}
    )
