"""Muon for the hidden matrices and AdamW for the rest, on one schedule."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_WARM_UP_STEPS = 200
_COOL_DOWN_SHARE = 0.4
_LARGEST_GRADIENT_NORM = 2.0
_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.05
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


def rate_share(step: int, progress: float) -> float:
    """Warm up, hold, cool down. Until the cool-down a run can be lengthened at no loss."""
    return min((step + 1) / _WARM_UP_STEPS, 1.0, (1 - progress) / _COOL_DOWN_SHARE)


def _as_matrix(tensor: Tensor) -> Tensor:
    """A channels-last kernel, seen as the matrix that Muon takes. Shares the kernel's memory."""
    return tensor.permute(0, 2, 3, 1).view(len(tensor), -1) if tensor.ndim == 4 else tensor


class _Muon(torch.optim.Optimizer):
    """Jordan et al.'s optimizer. Torch's own works in bfloat16, which crawls on a CPU without it."""

    def __init__(self, matrices: list[Tensor], rate: float, precision: torch.dtype) -> None:
        super().__init__(matrices, {})
        self._rate, self._precision = rate, precision

    def _orthogonalized(self, matrix: Tensor) -> Tensor:
        if len(matrix) > matrix.shape[1]:
            return self._orthogonalized(matrix.T).T
        linear, cubic, quintic = _NEWTON_SCHULZ
        matrix = (matrix / matrix.norm().clamp(min=1e-7)).to(self._precision)
        for _ in range(5):
            gram = matrix @ matrix.T
            matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
        return matrix

    def step(self) -> None:  # type: ignore[override]
        for matrix in self.param_groups[0]["params"]:
            if not self.state[matrix]:
                self.state[matrix]["momentum"] = torch.zeros_like(matrix)
            momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            update = self._orthogonalized(matrix.grad.lerp(momentum, _MOMENTUM))
            # Sized as AdamW's updates are, so that one rate serves both.
            length = self._rate * 0.2 * math.sqrt(max(matrix.shape))
            matrix.mul_(1 - self._rate * _WEIGHT_DECAY).sub_(update, alpha=length)


class Optimizer:
    def __init__(self, network: nn.Module, rate: float, precision: torch.dtype) -> None:
        self.weights: list[Tensor] = []
        self.hidden, others = [], []
        for name, weight in network.named_parameters():
            if not weight.requires_grad:
                continue
            self.weights.append(weight)
            takes_pixels = weight.ndim == 4 and weight.shape[1] <= 3
            if weight.ndim == 1 or takes_pixels or "head" in name or "embedding" in name:
                others.append(weight)
            else:
                self.hidden.append((weight, _as_matrix(weight.detach())))
        matrices = [matrix for _, matrix in self.hidden]
        self.parts: list[torch.optim.Optimizer] = [
            _Muon(matrices, rate, precision),
            torch.optim.AdamW(
                others, rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True, capturable=others[0].is_cuda
            ),
        ]

    @torch.no_grad()
    def step(self, share: Tensor) -> None:
        """A recorded step cannot change its rate, so each is taken in full and then shortened to `share`."""
        nn.utils.clip_grad_norm_(self.weights, _LARGEST_GRADIENT_NORM)
        for weight, matrix in self.hidden:
            assert weight.grad is not None
            matrix.grad = _as_matrix(weight.grad)
        before = torch._foreach_mul(self.weights, 1 - share)
        for part in self.parts:
            part.step()
        torch._foreach_mul_(self.weights, share)
        torch._foreach_add_(self.weights, before)

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        """The settings stay this run's own, since it may have another rate or device."""
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state | {"param_groups": part.state_dict()["param_groups"]})
