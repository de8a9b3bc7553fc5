"""`edge-ocr export` and `edge-ocr export engines`."""

import sys
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ocr.cli.extras import needs_extra
from edge_ocr.cli.options import AsOption, ModelsOption
from edge_ocr.errors import EdgeOcrError, ModelError

if TYPE_CHECKING:
    from export.variants import Variant

app = typer.Typer()


class Precision(str, Enum):
    fp16 = "fp16"
    int8 = "int8"
    uint8 = "uint8"


def _print_variants(role: str, variants: list["Variant"], cpu_precision: str) -> None:
    from edge_ocr.cli.tables import print_table

    rows = [
        (
            one.precision,
            f"{len(one.graph) / 1e6:.2f}",
            f"{len(one.graph) / len(variants[0].graph):.0%}",
            f"{one.milliseconds:.2f}",
            f"{one.right_percent:.1f}%",
            f"{one.loss_points:.2f}",
            one.float_layers,
            "REFUSED" if one.refusal else "for the CPU" if one.precision == cpu_precision else "passed",
        )
        for one in variants
    ]
    print_table(role, ("Graph", "MB", "Size", "CPU ms", "Right", "Loss", "In float", "Verdict"), rows)


@app.callback(invoke_without_command=True)
def export(
    context: typer.Context,
    models: Annotated[str | None, typer.Option(metavar="PACK", help="The pack's name or folder.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a new pack here. [default: the pack's own folder]"),
    ] = None,
    precision: Annotated[
        list[Precision] | None, typer.Option(help="Give it again for several. [default: all]")
    ] = None,
    budget: Annotated[float, typer.Option(min=0, max=100, help="The points that a variant may lose.")] = 0.5,
    samples: Annotated[
        Path | None, typer.Option(metavar="DIR", exists=True, file_okay=False, help="Also use these photos.")
    ] = None,
    crop: AsOption = None,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also use this site's stored crops.")
    ] = None,
    count: Annotated[int, typer.Option(min=16, max=20_000, help="How many crops the gate judges by.")] = 1500,
) -> None:
    """Write a pack's FP16 and 8-bit variants. One that loses too much is left out, and the exit is 1."""
    if context.invoked_subcommand:
        if models or site:
            raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")
        return
    if not models:
        raise typer.BadParameter("name the pack, such as builtin, or its folder", param_hint="--models")
    if (samples and site) or (crop and not samples):
        raise typer.BadParameter("give either --samples, with --as if they are crops, or --site")
    with needs_extra("export"):
        from edge_ocr.inference.catalog import SHIPPED, find_pack
        from edge_ocr.inference.models import Models
        from export.exporting import Settings, export_pack
        from export.samples import Photos, from_folder, from_site

    pack = find_pack(models)
    if not out and models == pack.name and pack.folder.parent == SHIPPED:
        raise ModelError(f"{models} is part of the installation; name a folder for the new pack with --out")
    photos = Photos()
    if samples:
        photos = from_folder(samples, crop and crop.value, count, Models(models))
    elif site:
        photos = from_site(site, count)
    settings = Settings([one.value for one in precision or Precision], budget, count, photos)
    folder = out or pack.folder
    print(f"Judging {', '.join(pack.roles)}. This can take some minutes.", file=sys.stderr)
    if refusals := export_pack(pack, folder, settings, _print_variants):
        raise ModelError("\n  ".join([f"{folder} has what passed, and these are left out:", *refusals]))
    print(f"Try it: edge-ocr read --models {folder} IMAGE")


@app.command()
def engines(
    models: ModelsOption = None,
    again: Annotated[bool, typer.Option("--again", help="Also build those that are in the cache.")] = False,
) -> None:
    """Build TensorRT engines for this machine's GPU. A running service switches to them by itself."""
    from edge_ocr.inference.backends.gpu import open_gpu
    from edge_ocr.inference.catalog import packs_by_role
    from export.engines import build_engines

    packs, device, failures = packs_by_role(models), open_gpu(), 0
    print(f"Building for {device.platform}. An engine can take many minutes.", flush=True)
    for outcome in build_engines(device.tensorrt, device.platform, packs, again):
        state = f"FAILED: {outcome.fault}" if outcome.fault else "built" if outcome.built else "up to date"
        print(f"{outcome.role} {outcome.precision}: {state}", flush=True)
        failures += bool(outcome.fault)
    if failures:
        raise EdgeOcrError(f"{failures} of the engines did not build; reading goes on without them")
    print("Check them: edge-ocr doctor")
