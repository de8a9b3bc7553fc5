"""The visual-attention encoder-decoder of Liu et al. Class 0 starts and ends a line."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, pad

from training.networks.blocks import collapsing, convolution, ctc_head, run_lstm, unit_range

_MAP_ROWS = 4
_FOCUS_COLUMNS = 9
# A column of the map is 8 px wide, which leaves CTC no room for a blank between narrow characters.
_CTC_STEPS_PER_COLUMN = 2


class _Summary(nn.Module):
    """The whole map as one vector, which leaves the attention nothing to choose from.

    As with Sutskever, Vinyals and Le, it is the last cell of an LSTM that reads backwards, so that the start
    of the line is the freshest, and the decoder begins with that cell.
    """

    def __init__(self, channels: int, size: int) -> None:
        super().__init__()
        self.columns = collapsing(channels, channels, _MAP_ROWS)
        self.lstm = nn.LSTM(channels, size)

    def forward(self, features: Tensor) -> Tensor:
        backwards = self.columns(features).flatten(1, 2).permute(2, 0, 1).flip(0)
        _, cell = run_lstm(self.lstm, backwards)
        return cell[0, :, :, None, None]


class _ColumnReader(nn.Module):
    """CTC logits from the map, in training only (Kim, Hori and Watanabe).

    They teach the encoder its characters before the decoder has found out where to look.
    """

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.columns = collapsing(channels, _CTC_STEPS_PER_COLUMN * channels, _MAP_ROWS)
        self.head = ctc_head(channels, classes)

    def forward(self, features: Tensor) -> Tensor:
        columns = self.columns(features).flatten(1, 2).transpose(1, 2)
        logits: Tensor = self.head(columns.reshape(len(columns), -1, self.head.in_features))
        return logits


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
        self.encoder = nn.Sequential(*layers[:-1])
        self.attends, vector = attends, channels if attends else hidden
        self.summary = nn.Identity() if attends else _Summary(channels, vector)
        self.column_reader = _ColumnReader(channels, classes)
        self.keys = nn.Conv2d(vector, attention, 1)
        self.query = nn.Linear(hidden, attention, bias=False)
        self.from_focus = nn.Linear(_FOCUS_COLUMNS, attention, bias=False)
        self.scorer = nn.Parameter(torch.randn(attention) * 0.3)
        self.embedding = nn.Embedding(classes, symbol)
        self.cell = nn.LSTMCell(vector + symbol, hidden)
        self.combine = nn.Sequential(nn.Linear(symbol + hidden + vector, channels), nn.ReLU())
        self.head = nn.Linear(channels, classes)
        nn.init.normal_(self.from_focus.weight)

    def _with_keys(self, features: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.summary(features)
        return vectors.permute(0, 2, 3, 1), self.keys(vectors).permute(0, 2, 3, 1)

    def encode(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors and their keys, each shaped (batch, rows, columns, size)."""
        return self._with_keys(self.encoder(unit_range(pictures)))

    def start(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The state, cell and attention map before the first character."""
        count, rows, columns, _ = vectors.shape
        cell = vectors.new_zeros((count, self.cell.hidden_size)) if self.attends else vectors.flatten(1)
        return cell.tanh(), cell, pad(vectors.new_full((count, rows, 1), 1 / rows), (0, columns - 1))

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

    def forward(self, pictures: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for each place of `labels`, given the true characters before it, and the CTC logits."""
        features = self.encoder(unit_range(pictures))
        vectors, keys = (part.float().contiguous() for part in self._with_keys(features))
        state, cell, weights = self.start(vectors)
        steps = []
        with torch.autocast(pictures.device.type, enabled=False):
            for symbol in self.embedding(pad(labels, (1, 0))[:, :-1]).unbind(1):
                seen, state, cell, weights = self._advance(vectors, keys, symbol, state, cell, weights)
                steps.append(seen)
        return self.head(self.combine(torch.stack(steps, 1))), self.column_reader(features)
