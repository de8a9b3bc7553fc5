"""The convolutional-recurrent reader of Shi, Bai and Yao, and the encoders that it can have."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn
from torch.nn.functional import relu

from training.networks.blocks import (
    BiLstm,
    Residual,
    Standardizing,
    collapsing,
    convolution,
    ctc_head,
    unit_range,
)

COLUMNS_PER_STEP = 4


class Crnn(nn.Module):
    """`encoder` makes a map one row high; `context` runs along its columns."""

    def __init__(self, encoder: nn.Sequential, context: nn.Module, features: int, classes: int) -> None:
        super().__init__()
        self.encoder, self.context, self.head = encoder, context, ctc_head(features, classes)

    def logits(self, encoded: Tensor) -> Tensor:
        """Shaped (batch, steps, classes)."""
        logits: Tensor = self.head(self.context(encoded.flatten(1, 2).permute(2, 0, 1)))
        return logits.transpose(0, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.logits(self.encoder(unit_range(pictures)))


def residual_crnn(
    height: int, channels: int, widths: Sequence[int], depths: Sequence[int], features: int, classes: int
) -> Crnn:
    """The built-in readers: strides in place of pooling, and a shortcut around all that keeps its shape."""
    layers: list[nn.Module] = [Standardizing()] if channels > 1 else []
    layers.append(convolution(channels, widths[0], 2, kernel=4))
    for stage, depth in enumerate(depths):
        layers.append(convolution(widths[stage], widths[stage + 1], (2, 1) if stage else 2))
        layers += [Residual(widths[stage + 1]) for _ in range(depth)]
    layers.append(collapsing(widths[-1], features, height // 16))
    return Crnn(nn.Sequential(*layers), BiLstm(features, residual=True), features, classes)


def vgg_encoder(
    widths: Sequence[int], features: int, deepening: Callable[[int, int], nn.Module] = convolution
) -> nn.Sequential:
    """CRNN's own seven layers, for lines 32 high. `deepening` makes the two that follow no pooling."""
    first, second, third, fourth = widths
    return nn.Sequential(
        convolution(1, first),
        nn.MaxPool2d(2),
        convolution(first, second),
        nn.MaxPool2d(2),
        convolution(second, third),
        deepening(third, third),
        nn.MaxPool2d((2, 1)),
        convolution(third, fourth),
        deepening(fourth, fourth),
        nn.MaxPool2d((2, 1)),
        collapsing(fourth, features, 2),
    )


class _ResidualUnit(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int]) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            convolution(inputs, inputs, kernel=1), convolution(inputs, outputs, stride)[:-1]
        )
        keeps_shape = inputs == outputs and stride == (1, 1)
        self.shortcut = nn.Identity() if keeps_shape else convolution(inputs, outputs, stride, kernel=1)[:-1]

    def forward(self, features: Tensor) -> Tensor:
        return relu(self.shortcut(features) + self.branch(features))


def resnet_encoder(widths: Sequence[int], units: Sequence[int]) -> nn.Sequential:
    """Res-CRNN's stem and five blocks, for lines 32 high. Only the first two blocks reduce the width."""
    layers: list[nn.Module] = [convolution(1, widths[0])]
    for block, (width, count) in enumerate(zip(widths, units, strict=True)):
        layers.append(_ResidualUnit(widths[max(block - 1, 0)], width, (2, 2 if block < 2 else 1)))
        layers += [_ResidualUnit(width, width, (1, 1)) for _ in range(count - 1)]
    return nn.Sequential(*layers)
