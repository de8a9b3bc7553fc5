"""`edge-ocr models`."""

import json
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

from edge_ocr.cli.options import JsonOption

app = typer.Typer(help="Manage model packs.", no_args_is_help=True)


@app.command("list")
def list_packs(as_json: JsonOption = False) -> None:
    """List the packs that `--models` takes by name."""
    from edge_ocr.inference.catalog import available_packs

    packs = available_packs().values()
    if as_json:
        for pack in packs:
            facts = {"name": pack.name, "architecture": pack.architecture, "licence": pack.licence}
            print(json.dumps(facts | {"roles": list(pack.roles), "folder": str(pack.folder)}))
        return
    from edge_ocr.cli.tables import print_table

    rows = [
        (pack.name, pack.architecture, ", ".join(pack.roles), pack.licence, pack.folder) for pack in packs
    ]
    print_table(None, ("Name", "Architecture", "Roles", "Licence", "Folder"), rows)


def _print_roles() -> None:
    from edge_ocr.inference.catalog import packs_by_role

    print("In force: " + ", ".join(f"{role} from {pack.name}" for role, pack in packs_by_role(None).items()))


@app.command()
def install(
    pack: Annotated[str, typer.Argument(metavar="PACK", help="A pack's folder, ZIP file or name.")],
    site: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Judge by this site's confirmed crops. [default: the unit's own]"),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Judge it, and install nothing.")] = False,
) -> None:
    """Check a pack, and put it in force. A running service takes it up by itself.

    The exit status is 3 if it is damaged or fails the general check, and 4 if it fails on the site's crops.
    """
    from edge_ocr import updates
    from edge_ocr.cli.verdicts import refuse, report
    from edge_ocr.evaluation.site_crops import site_crops
    from edge_ocr.evaluation.verdict import Verdict, judge
    from edge_ocr.inference.catalog import data_home
    from edge_ocr.inference.models import Models
    from edge_ocr.profile.site import Site

    if not site and (own := Site(data_home() / "site")).profile_path.exists():
        site = own.folder
    crops = site_crops(site) if site else None
    try:
        with updates.staged(pack) as candidate:
            if updates.is_in_force(candidate):
                print(f"{pack} is in force already.")
                return
            report(verdict := judge(candidate, Models(), crops))
            if verdict.faults:
                refuse(f"{pack} is refused, and nothing was changed", verdict)
            if "register" in candidate.roles and not (crops and crops.confirmed):
                print(
                    f"Not judged by confirmed crops: {f'{site} has none' if site else 'no --site was given'}."
                )
            if dry_run:
                print(f"{pack} would be installed.")
                return
            print(f"Installed as {updates.put_in_force(candidate)}. To go back: edge-ocr models undo")
    except updates.DamagedPackError as error:
        refuse(f"{pack} is refused, and nothing was changed", Verdict(general_faults=[str(error)]))
    _print_roles()


@app.command()
def undo() -> None:
    """Take out the pack that was installed last. Repeat it to go further back."""
    from edge_ocr import updates

    name, kept = updates.undo()
    print(f"Took out {name}. Until the next undo it is kept in {kept}")
    _print_roles()


# Making a pack is the work of the `export` package, which this one never imports.
for entry in entry_points(group="edge_ocr.pack_commands"):
    app.command(entry.name)(entry.load())
