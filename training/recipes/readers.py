"""The register reader and the text reader: CRNNs under the CTC loss."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from calibration.geometry import Image
from edge_ocr.inference.charsets import REGISTER_CHARSET
from edge_ocr.inference.preprocess import LINE_HEIGHT, REGISTER_HEIGHT, REGISTER_WIDTH, line_input
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.grammar import TEXT_CHARSET
from edge_ocr.simulation.lines import line_sample
from edge_ocr.simulation.registers import register_sample
from training.ctc import ctc_loss
from training.networks.crnn import COLUMNS_PER_STEP, residual_crnn
from training.recipes.base import Batch, Outputs, Recipe
from training.variation import varied

# CTC finds its first alignments much sooner on clean pictures.
_GENTLE_STEPS = 600
_GENTLE_SEVERITY = 0.15
_TOP_CLASSES = 4
WINDOWS_PER_BATCH, COLUMNS_PER_BATCH = 40, 6144


class CtcRecipe(Recipe):
    steps = 60_000
    rate = 2e-3

    @abstractmethod
    def samples(self, dice: Dice, assets: Assets, severity: float | None) -> list[tuple[Image, str]]: ...

    def severity(self, step: int) -> float | None:
        return _GENTLE_SEVERITY if step * self.batch_scale < _GENTLE_STEPS else None

    def classes(self, labels: Sequence[str], longest: int) -> Tensor:
        """A row for each label, filled up with zeros."""
        classes = np.zeros((len(labels), longest), np.int64)
        for row, label in zip(classes, (label[:longest] for label in labels), strict=True):
            row[: len(label)] = [self.charset.index(character) + 1 for character in label]
        return torch.from_numpy(classes)

    def batch(self, dice: Dice, assets: Assets, step: int) -> Batch:
        pictures, labels = zip(*self.samples(dice, assets, self.severity(step)), strict=True)
        longest = pictures[0].shape[1] // COLUMNS_PER_STEP
        return torch.from_numpy(np.stack(pictures)), self.classes(labels, longest)

    def varied(self, batch: Batch) -> Batch:
        return *(varied(pictures, wobble=True) for pictures in batch[:-1]), batch[-1]

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        return ctc_loss(network(batch[0]), batch[-1])


class RegisterRecipe(CtcRecipe):
    name = role = data = "register"
    decoder = "ctc-distribution"
    input_shape = (REGISTER_HEIGHT, REGISTER_WIDTH, 3)
    outputs: Outputs = {"distribution": {}}  # noqa: RUF012
    charset = REGISTER_CHARSET

    def network(self) -> nn.Module:
        return residual_crnn(REGISTER_HEIGHT, 3, (16, 48, 80, 112), (1, 1, 0), 160, len(self.charset) + 1)

    def samples(self, dice: Dice, assets: Assets, severity: float | None) -> list[tuple[Image, str]]:
        return [
            register_sample(dice, assets, REGISTER_WIDTH, REGISTER_HEIGHT, severity)
            for _ in range(WINDOWS_PER_BATCH * self.batch_scale)
        ]

    def graph_outputs(self, network: nn.Module, pictures: Tensor) -> tuple[Tensor, ...]:
        return (network(pictures).softmax(2),)


class TextRecipe(CtcRecipe):
    name = role = data = "text"
    decoder = "ctc-top-k"
    input_shape = (LINE_HEIGHT, None, 1)
    outputs: Outputs = {"probabilities": {1: "steps"}, "classes": {1: "steps"}}  # noqa: RUF012
    charset = TEXT_CHARSET

    def network(self) -> nn.Module:
        return residual_crnn(LINE_HEIGHT, 1, (32, 64, 96, 128), (1, 1, 0), 192, len(self.charset) + 1)

    def samples(self, dice: Dice, assets: Assets, severity: float | None) -> list[tuple[Image, str]]:
        width = dice.weighted({64: 1, 128: 3, 192: 3, 256: 2, 384: 2})
        count = COLUMNS_PER_BATCH * self.batch_scale // width
        lines = [line_sample(dice, assets, width, LINE_HEIGHT, severity) for _ in range(count)]
        return [(line_input(line, width), text) for line, text in lines]

    def graph_outputs(self, network: nn.Module, pictures: Tensor) -> tuple[Tensor, ...]:
        probabilities, classes = network(pictures).softmax(2).topk(_TOP_CLASSES, 2)
        return probabilities, classes.int()
