"""`edge-ocr calibrate`."""

import sys
from typing import Annotated

import typer

from edge_ocr.cli.options import ModelsOption, PortOption, SiteOption
from edge_ocr.errors import EdgeOcrError

Sources = Annotated[
    list[str],
    typer.Option("--source", metavar="SRC", help="A device, URL, video, picture or folder. Repeatable."),
]
Readings = Annotated[
    list[str] | None,
    typer.Option("--reading", metavar="[METER[:REGISTER]=]VALUE", help="What a display shows. Repeatable."),
]
CameraIds = Annotated[
    list[str] | None,
    typer.Option("--camera", metavar="ID", help="The id for each source, in the same order."),
]


def calibrate(
    site: SiteOption,
    sources: Sources,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take every proposal without asking.")] = False,
    readings: Readings = None,
    camera_ids: CameraIds = None,
    timezone: Annotated[str | None, typer.Option(help="Of a new site. [default: this machine's]")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and save no profile.")
    ] = False,
    web: Annotated[bool, typer.Option("--web", help="Calibrate in a browser.")] = False,
    port: PortOption = 8081,
    models: ModelsOption = None,
) -> None:
    """Find the meters, and write the site's profile after a trial. Exits with 1 if a check fails."""
    from tzlocal import get_localzone_name

    from edge_ocr.capture.cameras import without_secrets
    from edge_ocr.cli import interview
    from edge_ocr.clock import SystemClock
    from edge_ocr.commissioning.commission import Commission
    from edge_ocr.profile.schema import parse_zone
    from edge_ocr.profile.site import Site
    from edge_ocr.reader import Reader
    from edge_ocr.service.eyes import Eyes

    if camera_ids and len(camera_ids) != len(sources):
        raise typer.BadParameter("give one for each --source", param_hint="--camera")
    try:
        zone = parse_zone(timezone or get_localzone_name() or "UTC")
    except (ValueError, KeyError) as error:
        raise typer.BadParameter(str(error), param_hint="--timezone") from None
    commission = Commission(Site(site), Eyes(Reader(models)), SystemClock(), zone)
    for source, camera_id in zip(sources, camera_ids or [""] * len(sources), strict=True):
        print(
            f"Looking at {without_secrets(source)}. A live LCD is watched for a whole cycle.", file=sys.stderr
        )
        commission.add_camera(source, camera_id)
    for reading in readings or []:
        commission.confirm(reading)
    if web:
        from edge_ocr.commissioning.web import calibrate_in_browser

        raise typer.Exit(int(not calibrate_in_browser(commission, port)))
    interview.show_proposals(commission)
    if not yes:
        try:
            interview.ask_about_meters(commission)
        except typer.Abort:
            raise EdgeOcrError("stopped, and nothing saved; --yes takes every proposal unasked") from None
    trial = commission.trial()
    interview.show_report(trial.report)
    print(f"Report with pictures: {commission.report_path}")
    if not trial.reads_something:
        raise EdgeOcrError("no meter could be read, so no profile was written")
    if changes := commission.changes():
        print(f"Changes to the profile:\n{changes}")
    if not dry_run and (yes or typer.confirm("Save the profile?", default=trial.report.passed)):
        commission.save()
        print(f"Saved {commission.site.profile_path}")
    raise typer.Exit(int(not trial.report.passed))
