"""PP-OCRv6's real weights as a pack."""

import hashlib
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading

import cv2
import numpy as np
import onnx
import pytest
import yaml
from foreign_wheels import ppocr_files
from pack_kit import command, copy_of_builtin, printed

from calibration.geometry import rectify
from edge_ocr.errors import ModelError
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.engine_cache import ShapeProfile
from edge_ocr.inference.golden import Golden
from edge_ocr.inference.models import Models
from edge_ocr.inference.pack import Pack
from export import hub, ranges
from export.engines import build_plan
from export.half import halved
from export.packs import checked_bytes
from export.ppocr import import_files
from export.quantize import Quantizer

LINES = ["No.2017-0932150", "220V 5(60)A 50Hz"]


def plate():
    return cv2.copyMakeBorder(np.vstack([printed(line) for line in LINES]), *[60] * 4, cv2.BORDER_REPLICATE)


def texts(models, picture):
    lines = [rectify(picture, quad) for quad in models.find(picture).lines]
    return [text.replace(" ", "") for text, _ in models.text.read(lines)]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """The recognizer as its publisher has it: the charset is in a file beside it."""
    folder, model = tmp_path_factory.mktemp("published"), onnx.load(ppocr_files()[1])
    settings = {"PostProcess": {"character_dict": model.metadata_props.pop().value.split("\n")}}
    onnx.save(model, folder / "inference.onnx")
    (folder / "inference.yml").write_text(yaml.safe_dump(settings, allow_unicode=True), encoding="utf-8")
    return folder / "inference.onnx"


@pytest.mark.parametrize("degrees", [0, 20, -20, -90])
def test_it_finds_and_reads_lines_while_registers_stay_with_our_models(ppocr, degrees):
    turn = cv2.getRotationMatrix2D((270, 124), degrees, 1) + np.array([(0, 0, 30), (0, 0, 176)])
    picture = cv2.warpAffine(plate(), turn, (600, 600), borderValue=(235,) * 3)
    models = Models(ppocr.folder)
    assert sorted(texts(models, picture)) == sorted(line.replace(" ", "") for line in LINES)
    owners = {role: pack.name for role, pack in models.packs.items()}
    assert owners == {
        "detector": "builtin",
        "register": "builtin",
        "text": ppocr.name,
        "line_finder": ppocr.name,
    }


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["line_finder", "text"])
def test_it_converts_and_builds_like_our_own(ppocr, rtx, tmp_path, name):
    golden, model = Golden.load(ppocr, name), onnx.load_from_string(ppocr.graph_bytes(name, "fp32"))
    histograms = ranges.measure(model, [golden.pictures[:1]])
    quantizer = Quantizer(model, histograms, for_cpu=False)
    half = checked_bytes(halved(model, histograms), "fp16")
    golden.check(OnnxRuntimeSession(half).run)
    for graph in (half, checked_bytes(quantizer.quantized(quantizer.layers), "int8")):
        assert (
            len(build_plan(rtx, graph, ShapeProfile.of(golden.role), tmp_path / "timings")) > len(graph) / 4
        )


def test_its_recognizer_comes_in_8_bits_too(ppocr):
    graph = ppocr.graph_bytes("text", "uint8")
    assert len(graph) < 0.6 * len(ppocr.graph_bytes("text", "fp32"))
    Golden.load(ppocr, "text").check(OnnxRuntimeSession(graph).run)


def test_wrong_files_are_refused_and_nothing_is_written(published, tmp_path):
    detector, recognizer = ppocr_files()
    cut, alone = tmp_path / "cut.onnx", tmp_path / "alone.onnx"
    cut.write_bytes(detector.read_bytes()[:100_000])
    shutil.copy(published, alone)
    for files, message in [
        ((recognizer, detector), "The detector comes first"),
        ((cut, recognizer), "not a usable ONNX model"),
        ((detector, alone), "put the publisher's inference.yml beside it"),
    ]:
        with pytest.raises(ModelError, match=message):
            command("models", "import", *files, "--out", tmp_path / "pack")
    (tmp_path / "inference.yml").write_text("PostProcess: {character_dict: [a, b]}")
    with pytest.raises(ModelError, match="charset does not fit"):
        import_files(detector, alone, tmp_path / "pack")
    assert not (tmp_path / "pack").exists()


def test_a_trained_pack_is_not_overwritten(tmp_path):
    trained = copy_of_builtin(tmp_path, "text")
    with pytest.raises(ModelError, match="would overwrite"):
        import_files(*ppocr_files(), tmp_path)
    assert Pack.load(tmp_path) == trained


@pytest.fixture
def mirror(published):
    """A hub on this machine that has the three files at their pinned revisions."""
    downloads = {
        hub.DETECTOR: ppocr_files()[0],
        hub.RECOGNIZER: published,
        hub.CHARSET: published.with_suffix(".yml"),
    }
    files = {f"/{d.repository}/resolve/{d.revision}/{d.file}": p.read_bytes() for d, p in downloads.items()}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", self.path.split("/")[-2])
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield (
            f"http://127.0.0.1:{server.server_port}",
            [hashlib.sha256(one).hexdigest() for one in files.values()],
        )
        server.shutdown()


# RapidOCR's copies differ from the publisher's in their metadata, so their own hashes are pinned instead.
PULL = """
import dataclasses, sys
from export import hub
from edge_ocr.cli.main import main
for name, sha256 in zip(("DETECTOR", "RECOGNIZER", "CHARSET"), sys.argv[1:]):
    setattr(hub, name, dataclasses.replace(getattr(hub, name), sha256=sha256))
sys.argv[1:] = ["models", "pull", "ppocr-v6-small"]
main()
"""


def pull(home, endpoint, hashes, offline="0"):
    settings = {"EDGE_OCR_HOME": str(home), "HF_HOME": str(home / "hub"), "HF_HUB_OFFLINE": offline}
    environment = os.environ | settings | {"HF_ENDPOINT": endpoint, "HF_TOKEN": "", "NO_PROXY": "127.0.0.1"}
    return subprocess.run(
        [sys.executable, "-c", PULL, *hashes], env=environment, capture_output=True, text=True
    )


def test_a_pulled_pack_reads_plate_text_by_default(ppocr, mirror, tmp_path, monkeypatch):
    pulled = pull(tmp_path, *mirror)
    assert pulled.returncode == 0, pulled.stderr
    monkeypatch.setenv("EDGE_OCR_HOME", str(tmp_path))
    listed = [json.loads(line) for line in command("models", "list", "--json").stdout.splitlines()]
    assert ("ppocr-v6-small", "pp-ocr") in [(pack["name"], pack["architecture"]) for pack in listed]
    models = Models()
    assert texts(models, plate()) == [line.replace(" ", "") for line in LINES]
    assert models.status()["text"]["pack"] == "ppocr-v6-small"
    assert models.packs["text"].roles["text"].charset == ppocr.roles["text"].charset


@pytest.mark.parametrize(("offline", "message"), [("0", "wrong checksum"), ("1", "With no network here")])
def test_a_pull_that_fails_says_why_and_installs_nothing(mirror, tmp_path, offline, message):
    pulled = pull(tmp_path, mirror[0], [], offline)
    assert pulled.returncode == 1
    assert message in pulled.stderr
    assert "Traceback" not in pulled.stderr
    assert not (tmp_path / "packs").exists()
