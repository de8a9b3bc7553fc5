"""`edge-ocr read`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from edge_ocr.cli.options import AsOption, JsonOption, LexiconOption, ModelsOption, TrigramOption
from edge_ocr.errors import EdgeOcrError, ImageError


def _expand(arguments: list[str]) -> list[str]:
    from edge_ocr.capture.images import images_in

    paths = []
    for argument in arguments:
        found = (
            list(map(str, images_in(Path(argument), recursive=True)))
            if Path(argument).is_dir()
            else [argument]
        )
        if not found:
            raise EdgeOcrError(f"there are no pictures in {argument}")
        paths += found
    return paths


def read(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Pictures, or folders of them.")],
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print an inventory, a row for each meter.")] = False,
    crop: AsOption = None,
    models: ModelsOption = None,
    lexicon: LexiconOption = None,
    trigram: TrigramOption = None,
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Save annotated pictures here.")] = None,
) -> None:
    """Read the registers and nameplates in photos. Exits with 1 if any picture could not be opened."""
    from edge_ocr.cli.batch import read_all

    if as_csv and (as_json or crop):
        raise typer.BadParameter("it goes with neither --json nor --as", param_hint="--csv")
    paths, failed, for_inventory, drawings = _expand(images), False, [], None
    if draw:
        from edge_ocr.drawing import AnnotatedFolder

        drawings = AnnotatedFolder(draw)
    for path, outcome in zip(paths, read_all(paths, crop, models, lexicon, trigram), strict=True):
        if isinstance(outcome, ImageError):
            failed = True
            print(f"edge-ocr: {path}: {outcome}", file=sys.stderr)
        if as_csv:
            for_inventory.append((path, outcome))
        elif as_json:
            found = {"error": str(outcome)} if isinstance(outcome, ImageError) else outcome.as_dict()
            print(json.dumps({"image": path} | found), flush=True)
        elif not isinstance(outcome, ImageError):
            from edge_ocr.cli.tables import print_result

            print_result(path, outcome)
        if drawings and not isinstance(outcome, ImageError):
            drawings.save(Path(path), outcome)
    if as_csv:
        from edge_ocr.inventory import inventory_csv

        sys.stdout.buffer.writelines(inventory_csv(for_inventory))
    raise typer.Exit(int(failed))
