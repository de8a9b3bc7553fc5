"""Finds the digits of labelled crops, with a network that has begun to read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from calibration.geometry import Image, resize
from edge_ocr.simulation.dice import Dice
from training.recipes.readers import RegisterRecipe
from training.tuning.strips import Row, Shuffler, cuts_near, sheared, slant_of, whole_digits

_PHASES = (0.5, 0.25, 0.75, 0.0, 1.0)
_ROWS_TO_TRY = 48
_FEWEST_DIGITS = 3


@dataclass(frozen=True)
class _Marked:
    upright: Image
    label: str
    slant: float
    marks: list[float]

    def row(self, phase: float) -> Row | None:
        cuts = cuts_near(self.upright, self.marks, phase, whole_digits(self.label))
        return Row.cut(self.upright, cuts, self.label, self.slant)


class Cutter:
    def __init__(self, recipe: RegisterRecipe, network: nn.Module) -> None:
        self._recipe, self._network = recipe, network

    def _inputs(self, pictures: Sequence[Image]) -> Tensor:
        height, width, _ = self._recipe.input_shape
        return torch.from_numpy(np.stack([resize(picture, width, height) for picture in pictures]))

    @torch.no_grad()
    def _marked(self, picture: Image, label: str) -> _Marked | None:
        """With the x at which the network names each digit, if it names as many as the label has."""
        classes = self._network(self._inputs([picture]))[0].argmax(1).numpy()
        runs = np.split(np.arange(len(classes)), np.flatnonzero(np.diff(classes)) + 1)
        digits = [
            run for run in runs if classes[run[0]] and self._recipe.charset[classes[run[0]] - 1].isdigit()
        ]
        if label.startswith("-") or not _FEWEST_DIGITS <= len(digits) == sum(map(str.isdigit, label)):
            return None
        slant, step_px = slant_of(picture), picture.shape[1] / len(classes)
        return _Marked(
            sheared(picture, -slant), label, slant, [(run.mean() + 0.5) * step_px for run in digits]
        )

    @torch.no_grad()
    def _doubt(self, displays: Sequence[Sequence[_Marked]], phase: float) -> float:
        """The loss on shuffled rows, which are nonsense if the cuts run through digits or lie a digit off."""
        dice, shufflers = Dice(0), list(_shufflers(displays, phase).values())
        if not shufflers:
            return np.inf
        samples = []
        for shuffler in dice.choices(shufflers, k=_ROWS_TO_TRY):
            row = dice.choice(shuffler.rows)
            samples.append(row.joined(shuffler.strips_for(row, dice)))
        pictures, labels = zip(*samples, strict=True)
        classes = self._recipe.classes(labels, max(map(len, labels)))
        return float(self._recipe.loss(self._network, (self._inputs(pictures), classes)))

    def shufflers(self, displays: Sequence[Sequence[tuple[Image, str]]]) -> dict[int, Shuffler]:
        """By the index of each display whose digits were found."""
        marked = [[one for sample in samples if (one := self._marked(*sample))] for samples in displays]
        # Where in its cell a network names a digit is a habit of its own, so each place is tried.
        return _shufflers(marked, min(_PHASES, key=lambda phase: self._doubt(marked, phase)))


def _shufflers(displays: Sequence[Sequence[_Marked]], phase: float) -> dict[int, Shuffler]:
    rows = ([row for one in marked if (row := one.row(phase))] for marked in displays)
    return {index: Shuffler(of_display) for index, of_display in enumerate(rows) if of_display}
