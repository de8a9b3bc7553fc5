"""Runs only where torch sees a GPU."""

import pytest
import torch

from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from training.learner import Learner, RecordingLearner
from training.recipes import RECIPES

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


def test_recorded_steps_learn_as_plain_ones_do():
    recipe, device = RECIPES["register"], torch.device("cuda:0")
    batches = [[part.to(device) for part in recipe.batch(Dice(n), builtin_assets(), 0)] for n in range(8)]

    def losses(kind):
        torch.manual_seed(0)
        learner = kind(recipe, device, None, False)
        for step, batch in enumerate(batches):
            learner.start_step(tuple(batch), 0.1 * (step % 3))
            yield learner.finish_step()

    plain = list(losses(Learner))
    assert plain[-1] < 0.9 * plain[0]
    assert list(losses(RecordingLearner)) == pytest.approx(plain, rel=0.02)
