"""The visual-attention encoder-decoder of Liu et al. Class 0 starts and ends a line."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, interpolate, pad

from training.networks.blocks import convolution, unit_range

_PAPER_MAP = 4, 13
_SUMMARY_CHANNELS = 12
_FOCUS_COLUMNS = 9


class _Summary(nn.Module):
    """The whole map as one vector, which leaves the attention nothing to choose from."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow = convolution(channels, _SUMMARY_CHANNELS, kernel=1)
        self.whole = nn.Conv2d(_SUMMARY_CHANNELS, channels, _PAPER_MAP)

    def forward(self, features: Tensor) -> Tensor:
        summary: Tensor = self.whole(interpolate(self.narrow(features), _PAPER_MAP, mode="bilinear"))
        return summary


class AttentionReader(nn.Module):
    """The paper scores a vector by content alone, on crops of one size. For lines of any length, ours also
    sees how much attention the columns around it had a step before: the focus.
    """

    def __init__(
        self, widths: Sequence[int], hidden: int, symbol: int, attention: int, classes: int, attends: bool
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in zip([1, *widths], widths, strict=False):
            layers += [convolution(inputs, outputs), nn.MaxPool2d(2)]
        channels = widths[-1]
        self.encoder = nn.Sequential(*layers[:-1], *([] if attends else [_Summary(channels)]))
        self.keys = nn.Conv2d(channels, attention, 1)
        self.query = nn.Linear(hidden, attention, bias=False)
        self.from_focus = nn.Linear(_FOCUS_COLUMNS, attention, bias=False)
        self.scorer = nn.Parameter(torch.randn(attention) * 0.3)
        self.embedding = nn.Embedding(classes, symbol)
        self.cell = nn.LSTMCell(channels + symbol, hidden)
        self.combine = nn.Sequential(nn.Linear(symbol + hidden + channels, channels), nn.ReLU())
        self.head = nn.Linear(channels, classes)
        nn.init.normal_(self.from_focus.weight)

    def encode(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors and their keys, each shaped (batch, rows, columns, size)."""
        features = self.encoder(unit_range(pictures))
        return features.permute(0, 2, 3, 1), self.keys(features).permute(0, 2, 3, 1)

    def start(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The state, cell and attention map before the first character."""
        count, rows, columns, _ = vectors.shape
        state = vectors.new_zeros((count, self.cell.hidden_size))
        return state, state, pad(vectors.new_full((count, rows, 1), 1 / rows), (0, columns - 1))

    def _advance(
        self, vectors: Tensor, keys: Tensor, symbol: Tensor, state: Tensor, cell: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        kernel = self.from_focus.weight[:, None]
        focus = conv1d(weights.sum(1, keepdim=True), kernel, padding=_FOCUS_COLUMNS // 2)
        wanted = focus.transpose(1, 2) + self.query(state)[:, None]
        shares = (torch.tanh(keys + wanted[:, None]) * self.scorer).sum(3).flatten(1).softmax(1)
        context = torch.matmul(shares[:, None], vectors.flatten(1, 2)).squeeze(1)
        state, cell = self.cell(torch.cat([context, symbol], 1), (state, cell))
        return torch.cat([symbol, state, context], 1), state, cell, shares.view_as(weights)

    def step(
        self, vectors: Tensor, keys: Tensor, previous: Tensor, state: Tensor, cell: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The log probabilities of the class after `previous`, and the new state, cell and attention map."""
        seen, state, cell, weights = self._advance(
            vectors, keys, self.embedding(previous), state, cell, weights
        )
        return self.head(self.combine(seen)).log_softmax(1), state, cell, weights

    def forward(self, pictures: Tensor, labels: Tensor) -> Tensor:
        """Logits for each place of `labels`, given the true characters before it."""
        vectors, keys = (part.float().contiguous() for part in self.encode(pictures))
        state, cell, weights = self.start(vectors)
        steps = []
        with torch.autocast(pictures.device.type, enabled=False):
            for symbol in self.embedding(pad(labels, (1, 0))[:, :-1]).unbind(1):
                seen, state, cell, weights = self._advance(vectors, keys, symbol, state, cell, weights)
                steps.append(seen)
        logits: Tensor = self.head(self.combine(torch.stack(steps, 1)))
        return logits
