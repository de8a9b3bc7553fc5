"""`edge-ocr backup` and `edge-ocr restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ocr.cli.options import SiteOption
from edge_ocr.errors import EdgeOcrError

if TYPE_CHECKING:
    from edge_ocr.backup import Summary


def _report(outcome: str, summary: "Summary") -> None:
    print(f"{outcome} Readings: {summary.readings}. Packs: {', '.join(summary.packs) or 'none'}.")
    for note in summary.notes:
        print(f"Note: {note}.")


def backup(
    site: SiteOption, file: Annotated[Path, typer.Argument(metavar="FILE", help="The new ZIP file.")]
) -> None:
    """Save a site's profile, history, pictures and packs. The service may go on running."""
    from edge_ocr.backup import back_up
    from edge_ocr.inference.catalog import install_folder
    from edge_ocr.profile.site import Site

    _report(f"Saved {file}, with the site's passwords.", back_up(Site(site), install_folder(""), file))


def restore(
    site: SiteOption,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Set aside what the site holds now. Nothing is deleted.")
    ] = False,
) -> None:
    """Put a backup onto this unit. It keeps its own tokens and TLS key."""
    from edge_ocr import backup as backups
    from edge_ocr.clock import SystemClock
    from edge_ocr.inference.catalog import install_folder
    from edge_ocr.profile.site import Site

    # The working folder may be the one that is about to be set aside.
    restored = Site(site.resolve())
    _report(f"Restored {site}.", backups.restore(file, restored, install_folder(""), SystemClock(), replace))
    try:
        restored.references(restored.load().profile)
    except EdgeOcrError as error:
        raise EdgeOcrError(f"the history is restored, but the service cannot start yet: {error}") from error
