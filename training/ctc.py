"""The CTC loss in tensor operations. Torch's own reads the lengths on the host, which no CUDA graph can."""

import torch
from torch import Tensor
from torch.nn.functional import pad

_NEVER = -1e30


def _path_sums(emitted: Tensor, states: Tensor, starts: Tensor) -> Tensor:
    """The log probability of all paths that are in each state at each step."""
    two_back = pad(states, (2, 0))[:, :-2]
    skips = torch.where(states != two_back, 0.0, _NEVER)
    sums = pad(emitted, (2, 0), value=_NEVER)
    sums[0, :, 2:] += torch.where(starts, 0.0, _NEVER)
    for step in range(1, len(sums)):
        before = sums[step - 1]
        near = torch.logaddexp(before[:, 2:], before[:, 1:-1])
        sums[step, :, 2:].add_(torch.logaddexp(near, before[:, :-2] + skips))
    return sums[..., 2:]


def ctc_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The loss per character. `logits` are (batch, steps, classes); `labels` are padded with the blank, 0."""
    states = pad(torch.stack([labels, torch.zeros_like(labels)], 2).flatten(1), (1, 0))
    scores = logits.float().log_softmax(2)
    emitted = scores.gather(2, states[:, None].expand(-1, scores.shape[1], -1)).transpose(0, 1)
    with torch.no_grad():
        lengths = (labels > 0).sum(1, keepdim=True)
        places = torch.arange(states.shape[1], device=labels.device).expand_as(states)
        ends = (places == 2 * lengths) | (places == 2 * lengths - 1)
        # The backward pass is the forward pass of the mirrored problem, so one loop serves both.
        forward, mirrored = _path_sums(
            torch.cat([emitted, emitted.flip(0, 2)], 1),
            torch.cat([states, states.flip(1)]),
            torch.cat([places < 2, ends.flip(1)]),
        ).chunk(2, 1)
        through = forward + mirrored.flip(0, 2) - emitted
        likelihood = through[0].logsumexp(1)
        fits = likelihood > _NEVER / 2
        occupancy = through.softmax(2) * fits[:, None]
    gradient_only = (occupancy * (emitted - emitted.detach())).sum()
    return -((likelihood * fits).sum() + gradient_only) / lengths.sum().clamp(min=1)
