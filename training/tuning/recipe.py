"""The register recipe, with a site's crops among the rendered ones."""

import copy
from collections.abc import Sequence

import cv2
from torch import Tensor, nn
from torch.nn.functional import kl_div

from calibration.geometry import Image, box_quad, warp
from edge_ocr.inference.charsets import ILLEGIBLE
from edge_ocr.inference.preprocess import REGISTER_HEIGHT, REGISTER_WIDTH
from edge_ocr.simulation import damage
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.registers import register_sample
from training.ctc import ctc_loss
from training.recipes.base import Batch
from training.recipes.readers import RegisterRecipe
from training.tuning.strips import HEIGHT, Shuffler, Strip

Sample = tuple[Image, str]

_OWN_PER_BATCH, _RENDERED_PER_BATCH = 8, 16
_WEIGHT_OF_OWN, _WEIGHT_OF_DRIFT = 0.5, 0.2
_LEAST_WHOLE_SHARE, _COVERED_SHARE = 0.15, 0.08


def _covered(strips: list[Strip], dice: Dice) -> list[Strip]:
    """With one digit hidden, which must not be guessed."""
    index = dice.randrange(len(strips))
    pixels = strips[index].pixels
    hidden = damage.occlude(pixels, box_quad(-1, -1, pixels.shape[1], len(pixels)), dice)
    before = [Strip(strip.pixels, strip.text.rstrip(".")) for strip in strips[max(index - 1, 0) : index]]
    return [*strips[: index - len(before)], *before, Strip(hidden, ILLEGIBLE), *strips[index + 1 :]]


def _seen_again(picture: Image, dice: Dice, assets: Assets) -> Image:
    """Cut a little differently, and in other light. The ends are only widened, lest a digit be cut."""
    left, right = (HEIGHT * dice.uniform(-0.04, dice.choice([0.1, 0.5])) for _ in range(2))
    top, bottom = (HEIGHT * dice.uniform(-0.06, 0.14) for _ in range(2))
    cut = damage.tilted(
        box_quad(-left, -top, picture.shape[1] + right, HEIGHT + bottom), dice, 0, 0.04 * HEIGHT
    )
    seen = warp(cv2.blur(picture, (2, 1)), cut, REGISTER_WIDTH, REGISTER_HEIGHT)
    if dice.chance(0.2):
        return seen
    return damage.photograph(seen, dice, 0.5 * REGISTER_HEIGHT, dice.uniform(0.1, 0.7), assets.backgrounds)


class TuningRecipe(RegisterRecipe):
    rate = 6e-3

    def __init__(
        self, network: nn.Module, displays: Sequence[Sequence[Sample]], weights: Sequence[float]
    ) -> None:
        """`network` is trained in place. Pictures are `strips.HEIGHT` high, and each display has a weight."""
        self._network, self._displays = network, displays
        self._as_it_was = copy.deepcopy(network).requires_grad_(False)
        self._weights = dict(enumerate(weights))
        self.shufflers: dict[int, Shuffler] = {}

    def network(self) -> nn.Module:
        return self._network

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """Rendered windows are to be read as before. Their labels would hold a short run far less steady."""
        (pictures, labels), own = batch, _OWN_PER_BATCH
        logits = network(pictures)
        now, before = (one.float().log_softmax(2) for one in (logits[own:], self._as_it_was(pictures[own:])))
        drift = kl_div(now, before, reduction="batchmean", log_target=True)
        return _WEIGHT_OF_OWN * ctc_loss(logits[:own], labels[:own]) + _WEIGHT_OF_DRIFT * drift

    def _own(self, dice: Dice) -> Sample:
        index = dice.weighted(self._weights)
        whole, shuffler = self._displays[index], self.shufflers.get(index)
        # Of many crops only some are cut, and the others must be seen too.
        if not shuffler or dice.chance(_LEAST_WHOLE_SHARE + 0.3 * (1 - len(shuffler.rows) / len(whole))):
            return dice.choice(whole)
        row = dice.choice(shuffler.rows)
        strips = shuffler.strips_for(row, dice)
        return row.joined(_covered(strips, dice) if dice.chance(_COVERED_SHARE) else strips)

    def samples(self, dice: Dice, assets: Assets, severity: float | None) -> list[Sample]:
        """Trained weights need no gentle start, so `severity` is passed over."""
        own = (self._own(dice) for _ in range(_OWN_PER_BATCH))
        return [
            *((_seen_again(picture, dice, assets), label) for picture, label in own),
            *(
                register_sample(dice, assets, REGISTER_WIDTH, REGISTER_HEIGHT)
                for _ in range(_RENDERED_PER_BATCH)
            ),
        ]
