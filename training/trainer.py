"""The one training loop: seeded, resumable, and the same on a CPU, a GPU or under torchrun."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from torch import distributed

from edge_ocr.errors import EdgeOcrError
from edge_ocr.simulation.assets import Assets
from training.feed import Batches, feed
from training.learner import Learner, RecordingLearner
from training.optimizer import rate_share
from training.recipes.base import Recipe
from training.weights import Trained, load_weights, reading_state, write_state

_SECONDS_BETWEEN_CHECKPOINTS = 60

Report = Callable[[int, float, Sequence[float]], None]
"""Gets each finished step, the share of the run that is done, and each recipe's loss."""


@dataclass(frozen=True)
class Run:
    checkpoint: Path
    steps: int
    seed: int = 0
    device: str = "cpu"
    workers: int = 0
    start_from: Path | None = None
    """Weights to begin with when there is no checkpoint yet: a file, or a folder with RECIPE.pt."""
    rate: float | None = None
    """In place of the recipes' learning rates."""
    minutes: float | None = None
    """Ends the run, cool-down included, if `steps` does not come first."""
    most_uses: int = 1
    """How often a batch may be used while the renderers lag. Above 1, a run cannot be repeated exactly."""

    def progress(self, step: int, seconds: float) -> float:
        return max(step / self.steps if self.steps else 1, seconds / (60 * (self.minutes or math.inf)))


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def _process_group(device_type: str) -> Iterator[tuple[torch.device, int, int]]:
    """This process's device and rank, and the number of processes."""
    index = int(os.environ.get("LOCAL_RANK", 0))
    device = torch.device(f"cuda:{index}" if device_type == "cuda" else "cpu")
    if device_type == "cuda":
        torch.cuda.set_device(device)
    if not distributed.is_torchelastic_launched():
        yield device, 0, 1
        return
    distributed.init_process_group("nccl" if device_type == "cuda" else "gloo")
    try:
        yield device, distributed.get_rank(), distributed.get_world_size()
    finally:
        distributed.destroy_process_group()


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Let Ctrl-C and SIGTERM end the run between two steps, so that nothing is lost."""
    requested = threading.Event()
    previous = {
        kind: signal.signal(kind, lambda *_: requested.set()) for kind in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield requested
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)


def _resume(learners: Sequence[Learner], run: Run) -> tuple[int, float]:
    """The steps and seconds that the run already has behind it."""
    if run.checkpoint.exists():
        with reading_state(run.checkpoint) as state:
            for learner in learners:
                own = state["recipes"][learner.recipe.name]
                learner.network.load_state_dict(own["network"])
                learner.optimizer.load_state_dict(own["optimizer"])
                learner.samples = own["samples"]
            return state["step"], state["seconds"]
    if source := run.start_from:
        for learner in learners:
            file = source / f"{learner.recipe.name}.pt" if source.is_dir() else source
            earlier = load_weights(learner.recipe, file)
            learner.network.load_state_dict(earlier.network.state_dict())
            learner.samples = earlier.samples
    return 0, 0.0


def _save(learners: Sequence[Learner], step: int, seconds: float, path: Path) -> None:
    recipes = {
        learner.recipe.name: {
            "network": learner.network.state_dict(),
            "optimizer": learner.optimizer.state_dict(),
            "samples": learner.samples,
        }
        for learner in learners
    }
    write_state({"recipes": recipes, "step": step, "seconds": seconds}, path)


def train(recipes: Sequence[Recipe], assets: Assets, run: Run, report: Report) -> list[Trained]:
    """Train the recipes side by side on the very same batches, to the run's end or until interrupted."""
    lead = recipes[0]
    if any(recipe.data != lead.data for recipe in recipes):
        raise EdgeOcrError("these recipes learn from different pictures, so each needs a run of its own")
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)  # Tiny CTC gradients otherwise slow a CPU down.
    torch.manual_seed(run.seed)
    with _process_group(run.device) as (device, rank, world), _stop_requests() as stop:
        if world > 1 and (run.minutes or run.most_uses > 1):
            raise EdgeOcrError("several processes must keep in step, so they take no time limit or reuse")
        kind = RecordingLearner if device.type == "cuda" and world == 1 else Learner
        learners = [kind(recipe, device, run.rate, world > 1) for recipe in recipes]
        step, seconds = _resume(learners, run)
        started, saved_at = time.monotonic() - seconds, seconds
        # Trained weights need no gentle first steps.
        batches = Batches(lead, assets, f"{run.seed}/{rank}", lead.steps if run.start_from else 0)
        with closing(feed(batches, step, device, run.workers, run.most_uses)) as fed:
            while (progress := run.progress(step, seconds)) < 1 and not stop.is_set():
                batch = next(fed)
                for learner in learners:
                    learner.start_step(batch, rate_share(step, progress))
                    learner.samples += len(batch[0]) * world
                losses = [learner.finish_step() for learner in learners]
                if not math.isfinite(sum(losses)):
                    raise EdgeOcrError(f"the loss ran away at step {step + 1}; resume with a lower --rate")
                step, seconds = step + 1, time.monotonic() - started
                report(step, min(1, run.progress(step, seconds)), losses)
                if rank == 0 and seconds - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    _save(learners, step, seconds, run.checkpoint)
                    saved_at = seconds
            if rank == 0:
                _save(learners, step, seconds, run.checkpoint)
        return [Trained(one.network.cpu().eval(), step, one.samples, progress >= 1) for one in learners]
