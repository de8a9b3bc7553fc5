"""`edge-ocr train`."""

import sys
import time
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from edge_ocr.cli.extras import needs_extra
from edge_ocr.cli.options import Crop
from edge_ocr.errors import EdgeOcrError


class Device(str, Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


_ONLY_FOR_RECIPES = ("start_from", "pack", "assets", "device", "workers", "batch_scale", "reuse")
_ONLY_FOR_TUNING = ("models", "crop")


def _check_options(context: typer.Context) -> None:
    given = context.params
    if sum(bool(given[name]) for name in ("recipe_names", "site", "data")) != 1:
        raise typer.BadParameter("give one of RECIPE, --site and --data")
    foreign = _ONLY_FOR_TUNING if given["recipe_names"] else _ONLY_FOR_RECIPES
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in foreign and source and source.name != "DEFAULT":
            owner = "--site or --data" if given["recipe_names"] else "a RECIPE"
            raise typer.BadParameter(f"{option.opts[0]} goes with {owner}")


def train(
    context: typer.Context,
    recipe_names: Annotated[
        list[str] | None,
        typer.Argument(metavar="RECIPE...", help="detector, register, text, or a published recognizer."),
    ] = None,
    site: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Learn the confirmed crops of this site, or of its backup file."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Learn the displays of this labelled folder, or of one label file."),
    ] = None,
    crop: Annotated[
        Crop | None, typer.Option("--as", metavar="register", help="Each picture of --data is one window.")
    ] = None,
    models: Annotated[
        str | None, typer.Option(metavar="PACK", help="What --site or --data starts from. [default: builtin]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The run's folder, or a site's new pack. [default: runs/RECIPE, or runs/site]"
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=0, help="Where the run ends. [default: the recipe's]")
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="End the run by the clock.")] = None,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Weights to go on from.")
    ] = None,
    pack: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The pack to write into. [default: OUT/pack]")
    ] = None,
    assets: Annotated[Path, typer.Option(metavar="DIR", help="Real digits and backgrounds.")] = Path(
        "assets"
    ),
    rate: Annotated[float | None, typer.Option(min=0, help="Learning rate. [default: the recipe's]")] = None,
    seed: int = 0,
    device: Device = Device.auto,
    workers: Annotated[
        int, typer.Option(min=0, help="Processes that render, beside the one that trains.")
    ] = 0,
    batch_scale: Annotated[int, typer.Option(min=1, help="Make batches this many times as large.")] = 1,
    reuse: Annotated[
        int, typer.Option(min=1, help="Use a batch up to this many times, varied, while rendering lags.")
    ] = 1,
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads for the network.")] = None,
) -> None:
    """Teach the register reader a site's own displays, or train models on rendered pictures.

    A recipe's run resumes if the same command is given again.
    """
    began_s = time.monotonic()
    _check_options(context)
    if crop is Crop.line:
        raise typer.BadParameter("only displays can be learned", param_hint="--as")
    with needs_extra("train"):
        import torch

        from training import trainer
        from training.material import training_assets
        from training.packing import write_role
        from training.progress import progress_report
        from training.recipes import recipes_named
        from training.weights import load_weights, save_weights

    if threads:
        torch.set_num_threads(threads)
    if not recipe_names:
        from training.tuning import command as tuning

        out = out or Path("runs", "site")
        tuning.run(tuning.Request(site, data, bool(crop), models, out, minutes, steps, rate, seed), began_s)
        return

    recipes = [recipe.enlarged(batch_scale) for recipe in recipes_named(recipe_names)]
    if pack and len(recipes) > 1:
        raise EdgeOcrError("--pack takes one recipe, since these would all fill the same role")
    if device is Device.cuda and not torch.cuda.is_available():
        raise EdgeOcrError("torch sees no CUDA device")
    out = out or Path("runs") / "+".join(recipe_names)
    kind = "cuda" if device is not Device.cpu and torch.cuda.is_available() else "cpu"
    if steps is None:
        steps = sys.maxsize if minutes else recipes[0].steps
    run = trainer.Run(out / "checkpoint.pt", steps, seed, kind, workers, start_from, rate, minutes, reuse)
    with progress_report([recipe.name for recipe in recipes], shown=trainer.is_first_rank()) as report:
        results = trainer.train(recipes, training_assets(assets), run, report)
    if not trainer.is_first_rank():
        return
    if not results[0].finished:
        raise EdgeOcrError(f"stopped at step {results[0].steps}; the same command resumes from there")
    for recipe, trained in zip(recipes, results, strict=True):
        weights = out / f"{recipe.name}.pt"
        save_weights(trained, weights)
        folder = pack or out / ("pack" if len(recipes) == 1 else recipe.name)
        written = write_role(recipe, load_weights(recipe, weights), folder)
        print(f"Weights: {weights}\nTry them: edge-ocr read --models {written.folder} IMAGE")
