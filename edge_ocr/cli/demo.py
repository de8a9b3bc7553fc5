"""`edge-ocr demo`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from edge_ocr.cli.options import ApiPortOption, HostOption


def demo(
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the demo's profile and readings here.")
    ] = None,
    host: HostOption = None,
    port: ApiPortOption = None,
    serial: Annotated[
        str | None, typer.Option(metavar="DEVICE", help="Answer DL/T 645 on it, at 2400 bit/s 8N1.")
    ] = None,
) -> None:
    """Calibrate a simulated cabinet, and run the real service on it."""
    from edge_ocr.cli.demo_terminal import polling_terminal
    from edge_ocr.cli.serve import serve
    from edge_ocr.commissioning.demo_site import prepare_demo_site
    from edge_ocr.inference.catalog import BUILTIN
    from edge_ocr.profile.site import Site
    from edge_ocr.reader import Reader
    from edge_ocr.service.eyes import Eyes
    from firmware_bridge.settings import Dlt645Line

    eyes = Eyes(Reader(BUILTIN))
    with tempfile.TemporaryDirectory(prefix="edge-ocr-demo-") as scratch:
        demo_site = Site(site or Path(scratch))
        prepare_demo_site(demo_site, eyes)
        print(f"To sign in on the page: {sys.argv[0]} token --site {demo_site.folder}", file=sys.stderr)
        with polling_terminal(demo_site.load().profile) as own_line:
            lines = [Dlt645Line(device=device, parity="none") for device in (serial, own_line) if device]
            serve(demo_site, eyes, host, port, lines)
