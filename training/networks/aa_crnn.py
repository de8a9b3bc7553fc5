"""The two additions of AA-CRNN (He, Deng and Cong): asymmetric kernels, and attention feeding the BiLSTM."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu
from torch.nn.utils import fuse_conv_bn_eval

_KERNELS = (3, 3), (1, 5), (3, 1)
_FOLDED_ROWS, _FOLDED_COLUMNS = 3, 5


class AsymmetricConvolution(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernels = nn.ModuleList(
            nn.Conv2d(inputs, outputs, (rows, columns), padding=(rows // 2, columns // 2), bias=False)
            for rows, columns in _KERNELS
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(outputs) for _ in _KERNELS)

    def forward(self, features: Tensor) -> Tensor:
        square, wide, tall = (
            norm(kernel(features)) for kernel, norm in zip(self.kernels, self.norms, strict=True)
        )
        return relu(square + wide + tall)

    @torch.no_grad()
    def folded(self) -> nn.Sequential:
        """One kernel that computes the same."""
        branches: list[nn.Conv2d] = list(map(fuse_conv_bn_eval, self.kernels, self.norms))  # type: ignore[arg-type]
        outputs, inputs = branches[0].weight.shape[:2]
        single = nn.Conv2d(
            inputs,
            outputs,
            (_FOLDED_ROWS, _FOLDED_COLUMNS),
            padding=(_FOLDED_ROWS // 2, _FOLDED_COLUMNS // 2),
        )
        assert single.bias is not None
        single.weight.zero_()
        single.bias.zero_()
        for branch, (rows, columns) in zip(branches, _KERNELS, strict=True):
            above, beside = (_FOLDED_ROWS - rows) // 2, (_FOLDED_COLUMNS - columns) // 2
            single.weight.add_(pad(branch.weight, (beside, beside, above, above)))
            assert branch.bias is not None
            single.bias.add_(branch.bias)
        return nn.Sequential(single, nn.ReLU(inplace=True))


def folded(network: nn.Module) -> nn.Module:
    """A copy with each asymmetric convolution folded into one kernel."""
    network = copy.deepcopy(network).eval()
    for name, module in list(network.named_modules()):
        if isinstance(module, AsymmetricConvolution):
            network.set_submodule(name, module.folded())
    return network.eval()


def attend_once(
    state: Tensor,
    cell: Tensor,
    near: Tensor,
    columns: Tensor,
    keys: Tensor,
    from_state: Tensor,
    from_input: Tensor,
    scorer: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """One step of both directions: `columns` and `keys` are (direction, batch, step, size).

    Returns the new state and cell, and the step's weights over the columns.
    """
    # As plain numbers, these leave no arithmetic on shapes in an exported loop.
    hidden, width = int(from_state.shape[1]), int(scorer.shape[1])
    query, gates = torch.split(torch.bmm(state, from_state), [width, 4 * hidden], 2)
    scores = (torch.tanh(keys + query[:, :, None]) * scorer[:, None, None]).sum(3)
    weights = (scores + near[:, None]).softmax(2)
    attended = torch.matmul(weights[:, :, None], columns).squeeze(2)
    gates = torch.baddbmm(gates, attended, from_input)
    opened, new = torch.split(gates, [3 * hidden, hidden], 2)
    admit, keep, emit = torch.split(opened.sigmoid(), [hidden] * 3, 2)
    cell = torch.addcmul(keep * cell, admit, new.tanh())
    return emit * cell.tanh(), cell, weights


def attend(state: Tensor, cell: Tensor, nearness: Tensor, *fixed: Tensor) -> tuple[Tensor, Tensor]:
    """The states and weights of all steps, which run along the first axis, as in `nearness`."""
    states, maps = [], []
    for near in nearness.unbind():
        state, cell, weights = attend_once(state, cell, near, *fixed)
        states.append(state)
        maps.append(weights)
    return torch.stack(states), torch.stack(maps)


class AttendingBiLstm(nn.Module):
    """A BiLSTM whose input at each step is a mean of all columns, weighted by its previous state.

    The paper's score sees only content, and so cannot tell two like characters apart. Ours also falls
    with the distance from the step's own column, at a rate that is learnt.
    """

    def __init__(self, features: int, attention: int) -> None:
        super().__init__()
        hidden = features // 2
        self.keys = nn.Linear(features, 2 * attention)
        self.from_state = nn.Linear(hidden, 2 * (attention + 4 * hidden), bias=False)
        # The last input is a constant one, whose weights are the gates' biases.
        self.from_input = nn.Linear(features + 1, 2 * 4 * hidden, bias=False)
        self.scorer = nn.Parameter(torch.randn(2 * attention) * 0.1)
        self.falloff = nn.Parameter(torch.full((2,), 1.5))
        self.loop: Callable[..., tuple[Tensor, Tensor]] = attend
        """Export puts an ONNX Scan in its place."""

    def attended(self, columns: Tensor) -> tuple[Tensor, Tensor]:
        """For (steps, batch, features): the states, and the forward direction's (batch, step, column) map."""
        columns = columns.float().transpose(0, 1)
        with torch.autocast(columns.device.type, enabled=False):
            forward_keys, backward_keys = self.keys(columns).chunk(2, 2)
            columns = pad(columns, (0, 1), value=1.0)
            from_state, from_input = (
                torch.unflatten(layer.weight, 0, (2, -1)).transpose(1, 2)
                for layer in (self.from_state, self.from_input)
            )
            start = columns.new_zeros((2, columns.shape[0], self.from_state.in_features))
            places = torch.arange(columns.shape[1], device=columns.device).float()
            states, maps = self.loop(
                start,
                start,
                -self.falloff.abs()[:, None] * (places[:, None, None] - places).abs(),
                torch.stack([columns, columns.flip(1)]),
                torch.stack([forward_keys, backward_keys.flip(1)]),
                from_state,
                from_input,
                self.scorer.view(2, -1),
            )
        return torch.cat([states[:, 0], states[:, 1].flip(0)], 2), maps[:, 0].transpose(0, 1)

    def forward(self, columns: Tensor) -> Tensor:
        return self.attended(columns)[0]
