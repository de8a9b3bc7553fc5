"""The detector's targets and loss."""

import math
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from calibration.geometry import Quad, box_quad, grow, project, quad_size
from edge_ocr.inference import detector_layout as layout
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.faces import Region
from edge_ocr.simulation.scenes import Scene, random_face, random_scene
from training.networks.detector import Detector
from training.recipes.base import Batch, Outputs, Recipe
from training.variation import varied

SIDE = 320
_FACES_PER_BATCH, _VIEWS_PER_FACE = 4, 2
_SMALLEST_TEXT_PX, _LARGEST_TEXT_PX = 4.0, 70.0
_CELLS = SIDE // layout.OBJECT_STRIDE
_CENTRES = (np.dstack(np.meshgrid(range(_CELLS), range(_CELLS))) + 0.5).astype(
    np.float32
) * layout.OBJECT_STRIDE
_SETS = len(layout.CORNER_UNITS_PX)

Array = NDArray[Any]


def object_targets(regions: list[Region]) -> tuple[Array, Array, Array, Array]:
    """Class scores and their weights; corner offsets and theirs."""
    scores = np.zeros((len(layout.CLASSES), _CELLS, _CELLS), np.float32)
    score_weights = np.ones_like(scores)
    offsets = np.zeros((_SETS, 8, _CELLS, _CELLS), np.float32)
    offset_weights = np.zeros((_SETS, 1, _CELLS, _CELLS), np.float32)
    for region in regions:
        if region.kind == "text":
            continue
        index = layout.CLASSES.index(region.kind)
        corner_set = layout.CORNER_SETS[index]
        width, height = quad_size(region.quad)
        local = np.abs(project(_CENTRES, cv2.getPerspectiveTransform(region.quad, box_quad(-1, -1, 1, 1))))
        visible = cv2.intersectConvexConvex(region.quad, box_quad(0, 0, SIDE, SIDE))[0] / (width * height)
        if visible < (0.85 if corner_set == 0 else 1.0):
            score_weights[index][local.max(axis=2) < 1] = 0
            continue
        # A thin window may lie between two rows of cells, so the peak is never narrower than a cell.
        spread = np.maximum((0.4, 0.5), 1.3 * layout.OBJECT_STRIDE / np.array([width, height]))
        closeness = np.exp(-((local / spread) ** 2).sum(axis=2))
        closeness /= max(closeness.max(), 0.3)
        scores[index] = np.maximum(scores[index], np.minimum(1, closeness * 1.3) * (closeness > 0.1))
        near = closeness > 0.2
        unit = layout.CORNER_UNITS_PX[corner_set]
        offsets[corner_set][:, near] = ((region.quad - _CENTRES[near][:, None]) / unit).reshape(-1, 8).T
        importance = unit / math.sqrt(width * height) * (2.5 if corner_set == 0 else 0.6)
        offset_weights[corner_set][0, near] = closeness[near] / max(closeness[near].sum(), 1) * importance
        # Large objects cover many cells, and would drown the windows.
        score_weights[index][closeness > 0.1] = min(2, 25 / max(closeness.sum(), 1))
    return scores, score_weights, offsets, offset_weights


def _fill(target: Array, quad: Quad, value: float) -> None:
    cv2.fillConvexPoly(target, (quad * 16 - 8).round().astype(np.int32), value, cv2.LINE_8, 4)


def text_targets(regions: list[Region]) -> Array:
    """The share of each cell that a line's core covers, the log height there, and a weight."""
    size = (SIDE // layout.TEXT_STRIDE,) * 2
    cores = np.zeros((SIDE, SIDE), np.uint8)
    heights, weights = np.zeros(size, np.float32), np.ones(size, np.float32)
    for region in regions:
        quad, height = region.quad, quad_size(region.quad)[1]
        if region.kind != "text" or quad.max(axis=0).min() < 0 or quad.min(axis=0).max() > SIDE:
            continue
        if not _SMALLEST_TEXT_PX < height < _LARGEST_TEXT_PX:
            _fill(weights, quad / layout.TEXT_STRIDE, 0)
            continue
        # Filling includes the outline, which adds half a pixel on each side.
        _fill(cores, grow(quad, -layout.TEXT_END_INSET, (layout.TEXT_CORE_SHARE - 1) / 2 - 0.4 / height), 255)
        _fill(heights, quad / layout.TEXT_STRIDE, math.log(height / layout.TEXT_HEIGHT_UNIT_PX))
    return np.stack(
        [cv2.resize(cores, size, interpolation=cv2.INTER_AREA) / np.float32(255), heights, weights]
    )


def _scenes(dice: Dice, assets: Assets) -> list[Scene]:
    faces = [random_face(dice, assets) for _ in range(_FACES_PER_BATCH)]
    return [
        random_scene(dice, assets, faces[first:] + faces[:first], SIDE)
        for first in list(range(_FACES_PER_BATCH)) * _VIEWS_PER_FACE
    ]


class DetectorRecipe(Recipe):
    name = role = data = "detector"
    decoder = "quads-and-text-cores"
    input_shape = (None, None, 3)
    outputs: Outputs = {  # noqa: RUF012
        "scores": {2: "rows", 3: "columns"},
        "offsets": {2: "rows", 3: "columns"},
        "text_cores": {2: "text_rows", 3: "text_columns"},
        "text_log_heights": {2: "text_rows", 3: "text_columns"},
    }
    steps = 40_000
    rate = 2.5e-3

    def network(self) -> nn.Module:
        return Detector()

    def batch(self, dice: Dice, assets: Assets, step: int) -> Batch:
        scenes = [scene for _ in range(self.batch_scale) for scene in _scenes(dice, assets)]
        targets = [(*object_targets(scene.regions), text_targets(scene.regions)) for scene in scenes]
        return (
            torch.from_numpy(np.stack([scene.image for scene in scenes])),
            *(torch.from_numpy(np.stack(part)).half() for part in zip(*targets, strict=True)),
        )

    def varied(self, batch: Batch) -> Batch:
        return varied(batch[0], wobble=False), *batch[1:]

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        pictures, *targets = batch
        scores, score_weights, offsets, offset_weights, text = (target.float() for target in targets)
        found_objects, found_text = (output.float().contiguous() for output in network(pictures))
        logits, found_offsets = found_objects.split([len(layout.CLASSES), 8 * _SETS], dim=1)
        # The quality focal loss of Li et al.: cells that are already right count for little.
        focus = (logits.sigmoid() - scores).square() * score_weights
        class_loss = (binary_cross_entropy_with_logits(logits, scores, reduction="none") * focus).sum() / 12
        corner_loss = ((found_offsets.reshape(offsets.shape) - offsets).abs() * offset_weights).sum() / 2

        cores, heights, weights = text.unbind(1)
        core_logits, found_heights = found_text.unbind(1)
        found_cores, cores = core_logits.sigmoid() * weights, cores * weights
        overlap = 2 * (found_cores * cores).sum() / (found_cores.square().sum() + cores.square().sum() + 1)
        core_loss = 8 * binary_cross_entropy_with_logits(core_logits, cores, weights) + 2 * (1 - overlap)
        per_line = cores * (-heights).exp()
        height_loss = ((found_heights - heights).abs() * per_line).sum() / (per_line.sum() + 1)
        total: Tensor = (class_loss + corner_loss) / len(pictures) + core_loss + 2 * height_loss
        return total

    def graph_outputs(self, network: nn.Module, pictures: Tensor) -> tuple[Tensor, ...]:
        objects, text = network(pictures)
        classes = len(layout.CLASSES)
        return objects[:, :classes].sigmoid(), objects[:, classes:], text[:, :1].sigmoid(), text[:, 1:]
