"""Turns PP-OCR's published ONNX files into a pack that takes uint8 pictures like any other."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, version_converter

from edge_ocr.errors import ModelError
from edge_ocr.files import read_text
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.pack import MANIFEST, Pack, Role
from export.exporting import Settings, export_pack
from export.graphs import OPSET, Rewrite, model_of, simplified
from export.packs import NewRole, add_fp32_roles
from export.samples import Photos

ARCHITECTURE = "pp-ocr"
SETTINGS_FILE = "inference.yml"
_TOP_CLASSES = 4
_LINE_HEIGHT = 48
_GATE_LINES, _BUDGET_POINTS = 320, 0.5
# Means and spreads as the publisher applies them, to BGR pixels scaled to one.
_DETECTOR_NORM = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_RECOGNIZER_NORM = (0.5,) * 3, (0.5,) * 3

log = logging.getLogger(__name__)


def _load(path: Path, kind: str, output_rank: int) -> tuple[onnx.GraphProto, dict[str, str], dict[str, str]]:
    """The graph, its metadata and its provenance."""
    content = path.read_bytes()
    try:
        source = onnx.load_from_string(content)
        graph = simplified(model_of(version_converter.convert_version(source, OPSET).graph)).graph
    except Exception as error:  # The errors of protobuf, ONNX and ONNX Runtime share no narrower base.
        raise ModelError(f"{path} is not a usable ONNX model: {error}") from error
    ranks = [len(value.type.tensor_type.shape.dim) for value in (*graph.input, *graph.output)]
    if ranks != [4, output_rank] or graph.input[0].type.tensor_type.elem_type != TensorProto.FLOAT:
        raise ModelError(f"{path} is not a PP-OCR {kind}. The detector comes first, then the recognizer")
    provenance = {"publisher": "PaddlePaddle", "source_sha256": hashlib.sha256(content).hexdigest()}
    return graph, {entry.key: entry.value for entry in source.metadata_props}, provenance


def _taking_pictures(graph: onnx.GraphProto, height: int | str, norm: Sequence[Sequence[float]]) -> Rewrite:
    new, (mean, spread) = Rewrite(graph), 255 * np.array(norm, np.float32).reshape(2, 3, 1, 1)
    pixels = new.add("Cast", ["pictures"], "pixels", to=TensorProto.FLOAT)
    planes = new.add("Transpose", [pixels], "planes", perm=[0, 3, 1, 2])
    centred = new.add("Sub", [planes, new.constant("pixel_mean", mean)], "centred")
    new.add("Mul", [centred, new.constant("pixel_gain", 1 / spread)], graph.input[0].name)
    for node in graph.node:
        new.copy(node, list(node.input))
    shape: list[int | str] = ["batch", height, "width", 3]
    graph.input[0].CopyFrom(helper.make_tensor_value_info("pictures", TensorProto.UINT8, shape))
    return new


def _charset(recognizer: Path, metadata: dict[str, str], classes: int) -> str:
    settings = recognizer.with_name(SETTINGS_FILE)
    if "character" in metadata:
        characters = metadata["character"].removesuffix("\n").split("\n")
    elif settings.exists():
        try:
            # The base loader keeps `0`, `~` and `=` as the characters that they are.
            characters = yaml.load(read_text(settings), yaml.BaseLoader)["PostProcess"]["character_dict"]
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise ModelError(f"{settings} is not the recognizer's: it has no character_dict") from error
    else:
        raise ModelError(f"{recognizer} holds no charset; put the publisher's {SETTINGS_FILE} beside it")
    # The blank comes before the publisher's list, and the space after it.
    if len(characters) + 2 != classes or any(len(character) != 1 for character in characters):
        raise ModelError(f"the charset does not fit {recognizer}, which has {classes - 2} single characters")
    return "".join(characters) + " "


def _line_finder(path: Path) -> NewRole:
    graph, _, provenance = _load(path, "detector", output_rank=4)
    model = _taking_pictures(graph, "height", _DETECTOR_NORM).model()
    return NewRole(Role("text-cores", [None, None, 3], {}, "", provenance), model)


def _text_reader(path: Path) -> NewRole:
    graph, metadata, provenance = _load(path, "recognizer", output_rank=3)
    new = _taking_pictures(graph, _LINE_HEIGHT, _RECOGNIZER_NORM)
    blank = np.zeros((1, _LINE_HEIGHT, _LINE_HEIGHT, 3), np.uint8)
    (distribution,) = OnnxRuntimeSession(new.model().SerializeToString()).run(blank)
    charset = _charset(path, metadata, distribution.shape[2])
    # Thousands of classes a step are too many to copy from a GPU, so the graph picks the best.
    inputs = [graph.output.pop().name, new.constant("top_count", np.array([_TOP_CLASSES], np.int64))]
    new.copy(helper.make_node("TopK", [], ["probabilities", "top_classes"]), inputs)
    new.add("Cast", ["top_classes"], "classes", to=TensorProto.INT32)
    for name, kind in (("probabilities", TensorProto.FLOAT), ("classes", TensorProto.INT32)):
        graph.output.append(helper.make_tensor_value_info(name, kind, ["batch", "steps", _TOP_CLASSES]))
    return NewRole(Role("ctc-top-k", [_LINE_HEIGHT, None, 3], {}, charset, provenance), new.model())


def import_files(detector: Path, recognizer: Path, folder: Path) -> Pack:
    pack = Pack(folder, folder.resolve().name, ARCHITECTURE, "Apache-2.0", {})
    if (folder / MANIFEST).exists():
        pack = Pack.load(folder)
        if pack.architecture != ARCHITECTURE:
            raise ModelError(f"{folder} holds the pack {pack.name}, which this would overwrite")
    pack = add_fp32_roles(pack, {"line_finder": _line_finder(detector), "text": _text_reader(recognizer)})
    # The line finder's time goes to moving data, so 8 bits gain it next to nothing.
    eight_bit = Settings(["uint8"], _BUDGET_POINTS, _GATE_LINES, Photos(), roles=["text"])
    for refusal in export_pack(pack, folder, eight_bit, lambda *_: None):
        log.warning("keeping to FP32, which is slower. %s", refusal)
    return Pack.load(folder)
