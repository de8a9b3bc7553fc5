"""Calibration in a browser."""

import base64
import secrets
import threading
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
from fastapi import APIRouter, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import AfterValidator, BaseModel

from calibration.alignment import Aligner
from calibration.geometry import Image
from edge_ocr.api.server import serving
from edge_ocr.capture.frames import turned
from edge_ocr.capture.images import encode_jpeg
from edge_ocr.commissioning.commission import Commission
from edge_ocr.commissioning.proposals import CameraProposal, MeterProposal
from edge_ocr.errors import EdgeOcrError
from edge_ocr.profile.schema import Corners, Ratio, parse_address
from edge_ocr.registers import cut_window
from edge_ocr.results import corners_of, quad_of

Json = dict[str, Any]


class RegisterAnswer(BaseModel):
    name: str
    reading: str


class MeterAnswer(BaseModel):
    name: str
    address: Annotated[str, AfterValidator(lambda text: text and parse_address(text.strip()))]
    ct: Ratio
    pt: Ratio
    skipped: bool
    registers: list[RegisterAnswer]


class Placement(BaseModel):
    window: Corners


class NewMeter(Placement):
    kind: Literal["lcd", "wheel"]


class _Desk:
    """What the page works on. One request at a time: a camera has one user."""

    def __init__(self, commission: Commission) -> None:
        self.commission, self.lock = commission, threading.Lock()
        self.pictures = {camera.id: camera.reference for camera in commission.cameras}
        self.saved_and_passed = False
        self.finished = threading.Event()

    def camera(self, camera_id: str) -> CameraProposal:
        if found := next((camera for camera in self.commission.cameras if camera.id == camera_id), None):
            return found
        raise HTTPException(404, "there is no such camera")

    def meter(self, meter_id: str) -> tuple[CameraProposal, MeterProposal]:
        for camera in self.commission.cameras:
            for meter in camera.meters:
                if meter.id == meter_id:
                    return camera, meter
        raise HTTPException(404, "there is no such meter")

    def live_picture(self, camera: CameraProposal) -> Image:
        """A new frame, laid over the reference so that the corners fit both."""
        with closing(self.commission.sources[camera.id].watch()) as frames:
            image = turned(next(frames).image, camera.rotation)
        alignment = Aligner(camera.reference, [meter.window for meter in camera.meters]).align(image)
        if alignment:
            flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
            image = cv2.warpPerspective(
                image, alignment.homography, camera.reference.shape[1::-1], flags=flags
            )
        self.pictures[camera.id] = image
        return image

    def glance(self, camera: CameraProposal, meter: MeterProposal) -> Json:
        crop = cut_window(self.pictures[camera.id], meter.window)
        (seen,) = self.commission.eyes.models.registers.read_windows([crop])
        picture = base64.b64encode(encode_jpeg(crop)).decode()
        return {"text": seen.text, "confidence": seen.confidence, "refusal": seen.refusal, "crop": picture}

    def describe(self, camera: CameraProposal, meter: MeterProposal) -> Json:
        return {
            **{
                key: getattr(meter, key)
                for key in ("id", "name", "address", "ct", "pt", "skipped", "nameplate")
            },
            "replaced": meter.replaces_known,
            "window": corners_of(meter.window),
            "glance": self.glance(camera, meter),
            "registers": [
                {
                    "name": register.name,
                    "screen": register.screen,
                    "seen": register.seen.text,
                    "reading": register.confirmed,
                }
                for register in meter.registers
            ],
        }

    def take(self, answers: dict[str, MeterAnswer]) -> None:
        for meter_id, answer in answers.items():
            _, meter = self.meter(meter_id)
            meter.name, meter.address, meter.skipped = answer.name, answer.address or None, answer.skipped
            meter.ct, meter.pt = answer.ct, answer.pt
            for register, word in zip(meter.registers, answer.registers, strict=False):
                if (word.name.strip() or None) != register.name:
                    register.rename(word.name.strip() or None)
                register.confirmed = None
                if word.reading.strip():
                    register.confirm(word.reading)


def _routes(desk: _Desk) -> APIRouter:
    routes, commission = APIRouter(), desk.commission

    @routes.get("/")
    def page() -> FileResponse:
        return FileResponse(Path(__file__).with_name("page.html"))

    @routes.get("/cameras")
    def cameras() -> list[Json]:
        with desk.lock:
            return [
                {
                    "id": c.id,
                    "size": c.reference.shape[1::-1],
                    "meters": [desk.describe(c, m) for m in c.meters],
                }
                for c in commission.cameras
            ]

    @routes.get("/cameras/{camera_id}/picture")
    def picture(camera_id: str) -> Response:
        with desk.lock:
            return Response(encode_jpeg(desk.live_picture(desk.camera(camera_id))), media_type="image/jpeg")

    @routes.post("/cameras/{camera_id}/meters")
    def add_meter(camera_id: str, new: NewMeter) -> Json:
        with desk.lock:
            camera = desk.camera(camera_id)
            return desk.describe(camera, commission.add_meter(camera, quad_of(new.window), new.kind))

    @routes.put("/meters/{meter_id}/window")
    def place(meter_id: str, placement: Placement) -> Json:
        with desk.lock:
            camera, meter = desk.meter(meter_id)
            meter.window = quad_of(placement.window)
            return desk.glance(camera, meter)

    @routes.post("/meters/{meter_id}/watch")
    def watch(meter_id: str) -> Json:
        with desk.lock:
            camera, meter = desk.meter(meter_id)
            commission.watch(camera, [meter])
            return desk.describe(camera, meter)

    @routes.post("/meters/{meter_id}/same")
    def keep_as_known(meter_id: str) -> Json:
        with desk.lock:
            camera, meter = desk.meter(meter_id)
            if meter.replaces_known:
                commission.keep_as_known(meter)
            return desk.describe(camera, meter)

    @routes.post("/trial")
    def trial(answers: dict[str, MeterAnswer], save: bool = False) -> Json:
        with desk.lock:
            desk.take(answers)
            outcome, changes = commission.trial(), commission.changes()
            saved = save and outcome.reads_something
            if saved:
                commission.save()
                desk.saved_and_passed = outcome.report.passed
                desk.finished.set()
            checks = [
                {"of": part.title} | asdict(check)
                for part in outcome.report.sections
                for check in part.checks
            ]
            return {"passed": outcome.report.passed, "checks": checks, "changes": changes, "saved": saved}

    return routes


def calibrate_in_browser(commission: Commission, port: int) -> bool:
    """Serves until the profile is saved. True if its trial passed."""
    desk, app = _Desk(commission), FastAPI(openapi_url=None)
    # The secret path keeps out other users of this machine, and other pages in the same browser.
    secret = secrets.token_urlsafe(16)
    app.include_router(_routes(desk), prefix=f"/{secret}")

    @app.exception_handler(EdgeOcrError)
    def explain(_: Request, error: EdgeOcrError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def name_mistakes(_: Request, error: RequestValidationError) -> Response:
        mistakes = (
            f"{' '.join(map(str, e['loc'][1:]))}: {e['msg'].removeprefix('Value error, ')}"
            for e in error.errors()
        )
        return JSONResponse({"detail": "\n".join(mistakes)}, 422)

    with serving(app, "127.0.0.1", port) as url:
        port_text = url.rpartition(":")[2]
        print(
            f"Open {url}/{secret}/\nFrom a laptop, first: ssh -L {port_text}:127.0.0.1:{port_text} UNIT",
            flush=True,
        )
        desk.finished.wait()
    return desk.saved_and_passed
