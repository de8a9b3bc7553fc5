"""Layers that the networks share. Dense 3x3 kernels suit both CPUs and tensor cores."""

import math

import torch
from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, stride: int | tuple[int, int] = 1, kernel: int = 3, dilation: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel - 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.branch = convolution(channels, channels, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        refined: Tensor = self.branch(features)
        return features + refined


def run_lstm(lstm: nn.LSTM, columns: Tensor) -> tuple[Tensor, Tensor]:
    """The output of each step, and the last cell."""
    # Under autocast, cuDNN may pick FP16, in which small gradients vanish.
    with torch.autocast("cuda", enabled=False):
        outputs, (_, cell) = lstm(columns.float())
    return outputs, cell


class BiLstm(nn.Module):
    """Over (steps, batch, features), which it keeps."""

    def __init__(self, features: int, residual: bool) -> None:
        super().__init__()
        self.lstm, self.residual = nn.LSTM(features, features // 2, bidirectional=True), residual

    def forward(self, columns: Tensor) -> Tensor:
        context, _ = run_lstm(self.lstm, columns)
        return columns + context if self.residual else context


def collapsing(inputs: int, outputs: int, rows: int) -> nn.Sequential:
    """Turns each column of a map into one vector."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (rows, 1), bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


def ctc_head(features: int, classes: int) -> nn.Linear:
    head = nn.Linear(features, classes)
    # Most steps are blank. Left to learn that, LSTMs saturate and take long to recover.
    nn.init.constant_(head.bias[:1], math.log(2 * classes))
    return head


def unit_range(pictures: Tensor) -> Tensor:
    """uint8 NHWC to float NCHW around zero. TensorRT wants the cast before anything else."""
    return ((pictures.float() - 128) * (1 / 128)).permute(0, 3, 1, 2)


class Standardizing(nn.Module):
    """Removes the colour of the light and evens out the contrast, keeping differences of hue."""

    def forward(self, pixels: Tensor) -> Tensor:
        centred = pixels - pixels.mean((2, 3), keepdim=True)
        return centred / (centred.abs().mean((1, 2, 3), keepdim=True) + 0.01)
