"""Shows how a pack was judged, for `models install` and `train`."""

import sys
from typing import NoReturn

import typer

from edge_ocr.cli.tables import print_table
from edge_ocr.evaluation.site_check import Comparison
from edge_ocr.evaluation.verdict import Verdict

FAILS_IN_GENERAL, FAILS_ON_SITE = 3, 4


def _print_comparison(title: str, comparison: Comparison | None) -> None:
    if not comparison or not comparison.before:
        return
    rows = [
        (display, old.crops, old.right, new.right, len(old.wrong), len(new.wrong))
        for (display, old), new in zip(comparison.before.items(), comparison.after.values(), strict=True)
    ]
    print_table(title, ("Display", "Crops", "Right before", "After", "Wrong before", "After"), rows)


def report(verdict: Verdict) -> None:
    if rows := [
        (one.role, one.measure.name, f"{one.builtin_percent:.1f}%", f"{one.measure.percent:.1f}%")
        for one in verdict.figures
    ]:
        print_table("Rendered pictures", ("Role", "Figure", "Built-in", "This pack"), rows)
    _print_comparison("Confirmed crops that it has not learned", verdict.confirmed)
    _print_comparison("Last good readings of registers with no confirmed crop", verdict.unconfirmed)


def refuse(outcome: str, verdict: Verdict) -> NoReturn:
    print("\n  ".join([f"edge-ocr: {outcome}:", *verdict.faults]), file=sys.stderr)
    raise typer.Exit(FAILS_IN_GENERAL if verdict.general_faults else FAILS_ON_SITE)
