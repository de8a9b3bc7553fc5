"""`edge-ocr doctor`."""

import json
import platform
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge_ocr.cli.options import JsonOption, ModelsOption
from edge_ocr.errors import EdgeOcrError


def _machine() -> dict[str, str]:
    import cv2
    import numpy
    import onnxruntime

    from edge_ocr.capture.openers import has_gstreamer
    from edge_ocr.inference.catalog import data_home

    gstreamer = "with GStreamer" if has_gstreamer() else "without the GStreamer that CSI cameras need"
    return {
        "python": f"{platform.python_version()} on {platform.machine()}",
        "numpy": numpy.__version__,
        "opencv": f"{cv2.__version__}, {gstreamer}",
        "onnxruntime": onnxruntime.__version__,
        "data": str(data_home()),
    }


def doctor(
    models: ModelsOption = None,
    as_json: JsonOption = False,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE.zip", help="Also write a file for support, with no secrets.")
    ] = None,
    site: Annotated[Path | None, typer.Option(metavar="DIR", help="The site for --bundle.")] = None,
) -> None:
    """Check and time every model on every backend of this machine. Exits with 1 if any fails."""
    from edge_ocr.cli.tables import print_table
    from edge_ocr.inference.backends.gpu import find_gpu
    from edge_ocr.inference.catalog import packs_by_role
    from edge_ocr.inference.self_test import self_test

    device, gpu_fault = find_gpu()
    machine = _machine() | {"gpu": str(device.platform) if device else gpu_fault or "none"}
    report: dict[str, object] = {"machine": machine}
    try:
        trials = list(self_test(packs_by_role(models), device))
        report["trials"] = [asdict(trial) for trial in trials]
    except EdgeOcrError as error:
        report["error"] = str(error)
        raise
    finally:
        if bundle:
            from edge_ocr.profile.site import Site
            from edge_ocr.service.bundle import write_bundle

            write_bundle(bundle, Site(site) if site else None, report)
    if as_json:
        print(json.dumps(report))
    else:
        print_table(None, ("Part", "Found"), machine.items())
        rows = [
            (
                one.role,
                one.pack,
                one.backend,
                "x".join(map(str, one.shape[:3])),
                one.milliseconds,
                "FAILED" if one.fault else "passed, in use" if one.chosen else "passed",
            )
            for one in trials
        ]
        print_table(None, ("Role", "Pack", "Backend", "Input", "ms", "Golden crops"), rows)
    faults = [f"{one.role} on {one.backend}: {one.fault}" for one in trials if one.fault]
    if faults or gpu_fault:
        raise EdgeOcrError("\n  ".join(["the self-test found faults:", *filter(None, [gpu_fault]), *faults]))
