"""Whether a pack is sound, and about as good as the built-in one on rendered pictures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean

import cv2

from calibration.geometry import Quad, quad_size, shared_share
from edge_ocr.errors import ModelError
from edge_ocr.evaluation.metrics import Attempt, score
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.catalog import BUILTIN
from edge_ocr.inference.charsets import WHEEL_MARK
from edge_ocr.inference.golden import Golden
from edge_ocr.inference.models import Models
from edge_ocr.inference.pack import ATTENTION, Pack
from edge_ocr.inference.preprocess import LINE_HEIGHT, REGISTER_HEIGHT, REGISTER_WIDTH
from edge_ocr.inference.register_reader import counted_on
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.lines import line_sample
from edge_ocr.simulation.registers import register_sample
from edge_ocr.simulation.scenes import Scene, random_face, random_scene

_SEED = "general check"
_WINDOWS, _LINES, _SCENES = 1000, 300, 30
_SCENE_SIDE, _BATCH = 384, 10
# A reader of another make has not learned our worst damage, and need not.
_LINE_SEVERITY = 0.3
_LEAST_SHARED, _LEGIBLE_PX = 0.6, 9


@dataclass(frozen=True)
class Measure:
    name: str
    percent: float
    leeway: float
    """The points by which a pack may lie below the built-in one or, if negative, above it."""


@dataclass(frozen=True)
class Figure:
    role: str
    measure: Measure
    builtin_percent: float

    @property
    def fault(self) -> str | None:
        name, percent, leeway = self.measure.name, self.measure.percent, self.measure.leeway
        if (self.builtin_percent - percent) / leeway <= 1:
            return None
        return (
            f"{self.role}: {name} is {percent:.1f}%, and {self.builtin_percent:.1f}% with the built-in pack"
        )


def right_readings(label: str) -> list[str]:
    """Of a rendered window. A last wheel may count as either neighbour."""
    text = label.removesuffix(WHEEL_MARK)
    turns = (-1, 1) if text != label and text[-1:].isdigit() else ()
    return [text, *(counted_on(text, turn) for turn in turns)]


def _registers(models: Models) -> list[Measure]:
    dice, right, wrong = Dice(_SEED), 0, 0
    for _ in range(_WINDOWS // _BATCH):
        drawn = [
            register_sample(dice, builtin_assets(), REGISTER_WIDTH, REGISTER_HEIGHT) for _ in range(_BATCH)
        ]
        pictures, labels = zip(*drawn, strict=True)
        for label, seen in zip(labels, models.registers.read_windows(pictures), strict=True):
            if not seen.refusal:
                is_right = seen.text in right_readings(label)
                right, wrong = right + is_right, wrong + (not is_right)
    return [
        Measure("windows accepted and right", 100 * right / _WINDOWS, 8),
        Measure("windows accepted and wrong", 100 * wrong / _WINDOWS, -1),
    ]


def _text(models: Models) -> list[Measure]:
    dice = Dice(_SEED)
    drawn = [
        line_sample(dice, builtin_assets(), 6 * LINE_HEIGHT, LINE_HEIGHT, _LINE_SEVERITY)
        for _ in range(_LINES)
    ]
    read = models.text.read([cv2.cvtColor(line, cv2.COLOR_GRAY2BGR) for line, _ in drawn])
    attempts = [Attempt([truth], text, True) for (_, truth), (text, _) in zip(drawn, read, strict=True)]
    return [Measure("characters right", score(attempts).character_accuracy_percent, 10)]


def _scenes() -> Iterator[Scene]:
    dice, assets = Dice(_SEED), builtin_assets()
    return (random_scene(dice, assets, [random_face(dice, assets)], _SCENE_SIDE) for _ in range(_SCENES))


def _is_found(truth: Quad, found: list[Quad]) -> bool:
    """Finders leave different margins, but one box over everything has found nothing."""
    area = cv2.contourArea(truth)
    return any(
        shared_share(truth, quad) >= _LEAST_SHARED and area / 3 < cv2.contourArea(quad) < 5 * area
        for quad in found
    )


def _found(scene: Scene, kinds: tuple[str, ...], quads: list[Quad]) -> list[bool]:
    truths = (region.quad for region in scene.regions if region.kind in kinds)
    in_view = (truth for truth in truths if truth.min() >= 0 and truth.max() <= _SCENE_SIDE)
    return [_is_found(truth, quads) for truth in in_view if quad_size(truth)[1] >= _LEGIBLE_PX]


def _detector(models: Models) -> list[Measure]:
    objects, lines = [], []
    for scene in _scenes():
        layout = models.detector.find(scene.image)
        objects += _found(scene, ("lcd", "wheel"), [window.quad for window in layout.windows])
        lines += _found(scene, ("text",), layout.lines)
    return [
        Measure("windows found", 100 * fmean(objects), 10),
        Measure("lines found", 100 * fmean(lines), 10),
    ]


def _line_finder(models: Models) -> list[Measure]:
    lines = [hit for scene in _scenes() for hit in _found(scene, ("text",), models.find(scene.image).lines)]
    return [Measure("lines found", 100 * fmean(lines), 20)]


_ROLES: dict[str, tuple[set[str], Callable[[Models], list[Measure]]]] = {
    "register": ({"ctc-distribution"}, _registers),
    "text": ({"ctc-top-k", ATTENTION}, _text),
    "detector": ({"quads-and-text-cores"}, _detector),
    "line_finder": ({"text-cores"}, _line_finder),
}


def _prove_sound(pack: Pack, name: str) -> None:
    role = pack.roles[name]
    if name not in _ROLES or role.decoder not in _ROLES[name][0]:
        raise ModelError(f"this release cannot use it with the decoder {role.decoder!r}")
    golden = Golden.load(pack, name)
    for precision in role.graphs:
        try:
            golden.check(OnnxRuntimeSession(pack.graph_bytes(name, precision)).run)
        except ModelError as error:
            raise ModelError(f"{precision}: {error}") from error


def general_figures(pack: Pack) -> list[Figure]:
    """Of each role, run as this machine would run it. Raises `ModelError` if the pack is not sound."""
    if not pack.roles:
        raise ModelError("it has no roles")
    models, builtin, figures = Models(pack.folder), Models(BUILTIN), []
    for name in pack.roles:
        try:
            _prove_sound(pack, name)
            measures = _ROLES[name][1](models)
        except Exception as error:  # Graphs that do not fit their manifest fail anywhere in decoding.
            raise ModelError(f"{name}: {error if isinstance(error, ModelError) else repr(error)}") from error
        if (status := models.status()[name])["pack"] != pack.name or status["backend"] == "none":
            raise ModelError(f"{name}: {status['stepped_down']}")
        usual = _ROLES[name][1](builtin)
        figures += [Figure(name, ours, theirs.percent) for ours, theirs in zip(measures, usual, strict=True)]
    return figures
