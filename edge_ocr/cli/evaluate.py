"""`edge-ocr eval`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge_ocr.cli.options import AsOption, Crop, JsonOption, LexiconOption, ModelsOption, TrigramOption
from edge_ocr.errors import ImageError


def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Pictures, and labels.jsonl, .csv or .txt.")],
    crop: AsOption = None,
    models: ModelsOption = None,
    lexicon: LexiconOption = None,
    trigram: TrigramOption = None,
    as_json: JsonOption = False,
    misses: Annotated[bool, typer.Option("--misses", help="List what was read wrongly.")] = False,
) -> None:
    """Score the models on a labelled folder. Without --as, each photo's best register is scored."""
    from edge_ocr.cli.batch import read_all
    from edge_ocr.cli.tables import print_table
    from edge_ocr.evaluation.labels import load_labels
    from edge_ocr.evaluation.metrics import Attempt, score

    labels = load_labels(folder)
    attempts = []
    for label, outcome in zip(
        labels, read_all([str(label.path) for label in labels], crop, models, lexicon, trigram), strict=True
    ):
        if isinstance(outcome, ImageError):
            raise ImageError(f"{label.path}: {outcome}")
        attempts.append(Attempt.of_result(label.texts, outcome, as_line=crop is Crop.line))
    figures = asdict(score(attempts))
    wrong = [
        {
            "image": str(label.path),
            "label": label.texts[0],
            "read": attempt.text,
            "accepted": attempt.accepted,
        }
        for label, attempt in zip(labels, attempts, strict=True)
        if misses and not attempt.right
    ]
    if as_json:
        print(json.dumps(figures | ({"misses": wrong} if misses else {})))
        return
    if wrong:
        print_table("Misses", ("Image", "Label", "Read", "Accepted"), [list(miss.values()) for miss in wrong])
    rows = [
        (name.replace("_", " "), "none accepted" if value is None else value)
        for name, value in figures.items()
    ]
    print_table(str(folder), ("Figure", "Value"), rows)
