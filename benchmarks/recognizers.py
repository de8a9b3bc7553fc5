"""Compares the published recognizers on real crops, and writes the tables and picture of their page."""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cv2
import torch
from comparison.claims import Trials, claims, requirements, searching
from comparison.picture import write_picture
from comparison.trials import (
    ALL,
    ALONE,
    HARMS,
    LEXICON,
    SETS,
    TRIGRAM,
    UNHARMED,
    Trial,
    load_crops,
    time_in_turns,
)

from training.packing import write_role
from training.recipes.published import COMPARED
from training.weights import load_weights

ROOT = Path(__file__).parent.parent
SEARCHED = ("crnn", "attention")


def table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    first, *rest = (f"| {' | '.join(map(str, row))} |\n" for row in (headings, *rows))
    return "".join([first, "|---" * len(headings) + "|\n", *rest])


def figures(trials: Trials, columns: Sequence[str], figure: Callable[[Trial, str], object]) -> str:
    rows = ([f"`{name}`", *(figure(trial, where) for where in columns)] for name, trial in trials.items())
    return table(["Model", *columns], rows)


def cost_row(name: str, trial: Trial) -> list[object]:
    role = trial.pack.roles["text"]
    size_bytes = sum(len(trial.pack.read(file)) for file in role.files if file != role.golden)
    counts = (f"{role.provenance[key]:,}" for key in ("parameters", "samples"))
    return [f"`{name}`", *counts, f"{size_bytes / 1e6:.2f}", f"{trial.milliseconds():.2f}", trial.words(ALL)]


def search_rows(trials: Trials) -> Iterable[list[object]]:
    for name in SEARCHED:
        for search in (TRIGRAM, LEXICON):
            trial = trials[searching(name, search)]
            gains = ((trial.words(where) - trials[name].words(where)).as_difference() for where in SETS)
            yield [f"`{name}`, {search}", *gains, f"{trial.milliseconds():.2f}"]


def wrong_and_accepted(trial: Trial, where: str) -> str:
    return f"{trial.wrong_among_accepted(where)} of {trial.accepted(where).value:.0f}"


def tables(alone: Trials, guided: Trials) -> dict[str, str]:
    trials, harms = {**alone, **guided}, [UNHARMED, *HARMS]
    return {
        "cost": table(
            ["Model", "Parameters", "Samples seen", "FP32 MB", "ms a crop", "Words right, all sets"],
            (cost_row(name, trial) for name, trial in alone.items()),
        ),
        "words": figures(alone, [*SETS], Trial.words),
        "characters": figures(alone, [*SETS], Trial.characters),
        "distance": figures(alone, [*SETS], Trial.distance),
        "harms": figures(alone, harms, Trial.words),
        "wrong": figures(alone, harms, wrong_and_accepted),
        "search": table(["Search", *SETS, "ms a crop"], search_rows(trials)),
        "claims": table(["Paper", "Claim", "Measured", "Verdict"], claims(trials)),
        "requirements": table(
            ["Requirement", "Closest figure", "Met"],
            ((what, figure, "Yes" if met else "**No**") for what, figure, met in requirements(alone)),
        ),
    }


def with_tables(page: str, filled: dict[str, str]) -> str:
    """Each table goes under its `<!-- name -->`, in place of the one that is there."""
    for name, content in filled.items():
        page, count = re.subn(rf"(<!-- {name} -->\n)(?:\|.*\n)*", rf"\g<1>{content}", page)
        if count != 1:
            sys.exit(f"the page needs one line that says <!-- {name} -->")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled photos")
    parser.add_argument("--weights", type=Path, default=ROOT / "weights/published")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/recognizers.md")
    parser.add_argument("--harmed", type=int, default=1500, help="how many crops are damaged and tilted")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    page, crops = arguments.page.read_text(encoding="utf-8"), load_crops(arguments.data, arguments.harmed)
    trained = {
        recipe.name: load_weights(recipe, arguments.weights / f"{recipe.name}.pt") for recipe in COMPARED
    }
    with tempfile.TemporaryDirectory() as scratch:
        packs = {one.name: write_role(one, trained[one.name], Path(scratch, one.name)) for one in COMPARED}
        alone = {name: Trial(pack, ALONE, crops) for name, pack in packs.items()}
        guided = {
            searching(name, search): Trial(packs[name], search, crops)
            for name in SEARCHED
            for search in (TRIGRAM, LEXICON)
        }
        time_in_turns([*alone.values(), *guided.values()])
        filled = tables(alone, guided)
    arguments.page.write_text(with_tables(page, filled), encoding="utf-8")
    write_picture({name: one.network for name, one in trained.items()}, arguments.page.with_suffix(".jpg"))
    print("\n".join(filled.values()))
    if unmet := [what for what, _, met in requirements(alone) if not met]:
        sys.exit(f"Not met: {'; '.join(unmet)}")


if __name__ == "__main__":
    main()
