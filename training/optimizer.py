"""Muon for the hidden matrices and AdamW for the rest, on one schedule."""

from typing import Any

import torch
from torch import Tensor, nn

_WARM_UP_STEPS = 200
_COOL_DOWN_SHARE = 0.4
_LARGEST_GRADIENT_NORM = 2.0


def rate_share(step: int, progress: float) -> float:
    """Warm up, hold, cool down. Until the cool-down a run can be lengthened at no loss."""
    return min((step + 1) / _WARM_UP_STEPS, 1.0, (1 - progress) / _COOL_DOWN_SHARE)


def _as_matrix(tensor: Tensor) -> Tensor:
    """A channels-last kernel, seen as the matrix that Muon takes. Shares the kernel's memory."""
    return tensor.permute(0, 2, 3, 1).view(len(tensor), -1) if tensor.ndim == 4 else tensor


class Optimizer:
    def __init__(self, network: nn.Module, rate: float) -> None:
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
            torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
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
