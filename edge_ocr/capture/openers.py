"""How each kind of camera is opened. The Jetson's pipelines have not been run on a Jetson."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import quote

import cv2

from edge_ocr.capture.session import Capture, Opener
from edge_ocr.errors import SourceError

CSI = "csi://"
_JETSON_RELEASE = Path("/etc/nv_tegra_release")
_STREAMS = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp", "tcp")
# Shorter than the worker's deadline, so that the decoder can still say what went wrong.
_TIMEOUT_MS = 8000
_TO_OPENCV = (
    "nvvidconv ! video/x-raw,format=BGRx ! videoconvert ! video/x-raw,format=BGR"
    " ! appsink drop=true max-buffers=1 sync=false"
)


def has_gstreamer() -> bool:
    return bool(re.search(r"GStreamer: +YES", cv2.getBuildInformation()))


def open_usb(device: str) -> Capture:
    try:
        Path(device).open("rb").close()
    except OSError as error:
        others = ", ".join(map(str, sorted(Path("/dev").glob("video*")))) or "no camera"
        advice = (
            "join the group video" if isinstance(error, PermissionError) else f"this machine has {others}"
        )
        raise SourceError(f"cannot be opened: {error.strerror}; {advice}") from error
    # JetPack's OpenCV prefers GStreamer, and would then ignore the format that is asked for.
    return cv2.VideoCapture(device, cv2.CAP_V4L2)


def open_pipeline(pipeline: str) -> Capture:
    return cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER)


def open_stream(url: str) -> Capture:
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
    return cv2.VideoCapture(url, cv2.CAP_FFMPEG, limits)


def open_http(url: str) -> Capture:
    from edge_ocr.capture.snapshots import Snapshots

    snapshots = Snapshots(url, _TIMEOUT_MS / 1000)
    return open_stream(url) if snapshots.is_video() else snapshots


def csi_pipeline(sensor: int, width: int, height: int) -> str:
    mode = f"video/x-raw(memory:NVMM),width={width},height={height}"
    return f"nvarguscamerasrc sensor-id={sensor} ! {mode} ! {_TO_OPENCV}"


def rtsp_pipeline(url: str) -> str:
    """parsebin finds the depayloader and parser for H.264 and H.265 alike."""
    location = quote(url, safe="%/:@?&=+,;[]$*")
    source = f'rtspsrc location="{location}" latency=200 protocols=tcp ! application/x-rtp,media=video'
    return f"{source} ! parsebin ! nvv4l2decoder ! {_TO_OPENCV}"


def openers_of(source: str, width: int, height: int) -> list[Opener]:
    """The ways to open a source, best first."""
    scheme, separator, rest = source.partition("://")
    if not separator:
        return [partial(open_usb, source)]
    scheme = scheme.lower()
    url = f"{scheme}://{rest}"
    if scheme == "csi":
        if not re.fullmatch(r"[0-9]{1,2}", rest):
            raise SourceError("write a CSI camera as csi://0, with the number of its sensor")
        if not has_gstreamer():
            raise SourceError("a CSI camera needs JetPack's own OpenCV; this one has no GStreamer")
        return [partial(open_pipeline, csi_pipeline(int(rest), width, height))]
    if scheme in ("http", "https"):
        return [partial(open_http, url)]
    if scheme not in _STREAMS:
        raise SourceError(f"a camera's address begins with one of: csi, http, https, {', '.join(_STREAMS)}")
    in_hardware = scheme == "rtsp" and _JETSON_RELEASE.exists() and has_gstreamer()
    return [*([partial(open_pipeline, rtsp_pipeline(url))] if in_hardware else []), partial(open_stream, url)]
