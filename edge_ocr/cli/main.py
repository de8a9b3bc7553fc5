"""The `edge-ocr` command.

Command modules import their heavy parts inside the function, so that start-up pays only for
the command that runs.
"""

import atexit
import gc
import logging
import os
import sys
import threading
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from edge_ocr.cli import (
    backup,
    bridge,
    calibrate,
    demo,
    doctor,
    evaluate,
    first_boot,
    models,
    read,
    replay,
    run,
    token,
)
from edge_ocr.errors import EdgeOcrError

_START_UP_S = 1


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"edge-ocr {version('edge-ocr')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Read electricity meters with a camera."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.command()(read.read)
    for command in (calibrate.calibrate, run.run, replay.replay, demo.demo):
        app.command()(command)
    app.command()(doctor.doctor)
    app.command()(token.token)
    for unit_command in (backup.backup, backup.restore, first_boot.first_boot):
        app.command()(unit_command)
    app.command("eval")(evaluate.evaluate)
    app.add_typer(models.app, name="models")
    app.add_typer(bridge.app, name="bridge")
    for entry in entry_points(group="edge_ocr.commands"):
        command = entry.load()
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=entry.name)
        else:
            app.command(entry.name)(command)
    return app


def _trim_start_and_exit() -> None:
    # We multiply no large matrices in NumPy, whose idle threads would spin on every core as it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports leave no garbage, yet looking for it, then and at exit, takes a fifth of a one-photo run.
    gc.disable()
    resume = threading.Timer(_START_UP_S, gc.enable)
    resume.daemon = True
    resume.start()
    atexit.register(gc.freeze)


def main() -> None:
    _trim_start_and_exit()
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(message)s")
    try:
        build_app()()
    except (EdgeOcrError, OSError) as error:
        sys.exit(f"edge-ocr: {error}")
