"""One network with its optimizer, taking steps."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from training.optimizer import Optimizer
from training.recipes.base import Batch, Recipe

# The first steps on a shape set up cuDNN and the optimizer's state, which cannot be recorded.
_STEPS_BEFORE_RECORDING = 2


def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


class Learner:
    def __init__(self, recipe: Recipe, device: torch.device, rate: float | None, distributed: bool) -> None:
        self.recipe, self.samples = recipe, 0
        self.network = recipe.network().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._bfloat16 = _has_fast_bfloat16(device)
        precision = torch.bfloat16 if self._bfloat16 else torch.float32
        self.optimizer = Optimizer(self.network, rate or recipe.rate, precision)
        self._called = nn.parallel.DistributedDataParallel(self.network) if distributed else self.network
        self._share, self._loss = (torch.zeros((), device=device) for _ in range(2))

    def _step(self, batch: Batch) -> None:
        self.network.zero_grad()
        with torch.autocast(self._loss.device.type, torch.bfloat16, self._bfloat16, cache_enabled=False):
            loss = self.recipe.loss(self._called, batch)
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step(self._share)
        self._loss.copy_(loss.detach())

    def start_step(self, batch: Batch, rate_share: float) -> None:
        self._share.fill_(rate_share)
        self._step(batch)

    def finish_step(self) -> float:
        """The step's loss."""
        return self._loss.item()


class RecordingLearner(Learner):
    """Replays each step as a CUDA graph, on a stream of its own.

    A step of so small a network is a thousand tiny kernels. Launched one by one they leave a GPU idle.
    """

    def __init__(self, recipe: Recipe, device: torch.device, rate: float | None, distributed: bool) -> None:
        super().__init__(recipe, device, rate, distributed)
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        # A blocking wait leaves the core to the renderers.
        self._done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        self._seen: Counter[Sequence[int]] = Counter()
        self._recorded: dict[Sequence[int], tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def _record(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, list[Tensor]]:
        graph, inputs = torch.cuda.CUDAGraph(), [part.clone() for part in batch]
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            self._step(tuple(inputs))
        return graph, inputs

    def start_step(self, batch: Batch, rate_share: float) -> None:
        shape = batch[0].shape
        self._seen[shape] += 1
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            if self._seen[shape] <= _STEPS_BEFORE_RECORDING:
                super().start_step(batch, rate_share)
            else:
                if shape not in self._recorded:
                    self._recorded[shape] = self._record(batch)
                graph, inputs = self._recorded[shape]
                for recorded, part in zip(inputs, batch, strict=True):
                    recorded.copy_(part)
                self._share.fill_(rate_share)
                graph.replay()
            self._done.record()

    def finish_step(self) -> float:
        self._done.synchronize()
        return super().finish_step()
