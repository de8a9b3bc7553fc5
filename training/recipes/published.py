"""The published recognizers and their ablations, at an edge size and at their papers' sizes.

All learn from the same batches: rendered lines, the same lines damaged, and their labels.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from calibration.geometry import Image
from edge_ocr.inference.preprocess import LINE_HEIGHT, fit_line, line_input
from edge_ocr.simulation.assets import Assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.grammar import TEXT_CHARSET
from edge_ocr.simulation.lines import line_sample
from edge_ocr.simulation.spoiling import spoiled, tilted_line
from training.ctc import ctc_loss
from training.networks.aa_crnn import AsymmetricConvolution, AttendingBiLstm, folded
from training.networks.attention import AttentionReader
from training.networks.blocks import BiLstm, convolution
from training.networks.crnn import Crnn, resnet_encoder, vgg_encoder
from training.networks.src_gan import RestoringReader, SrcGan
from training.networks.stn import Rectifier
from training.recipes.base import Batch, Outputs, Recipe
from training.recipes.readers import COLUMNS_PER_BATCH, TextRecipe

_CLASSES = len(TEXT_CHARSET) + 1
_WIDTHS = {96: 3, 160: 4, 288: 2}
# The attention decoder takes a step for every place of a label, used or not.
_LEAST_COLUMNS_PER_CHARACTER = 8
_CLEAN_SEVERITIES = 0.1, 0.7
_TILTED_SHARE, _GROWTH_PER_TILT_LEVEL = 0.2, 0.3
_HIGHEST_LEVEL = 3.3
# Without attention the decoder's state must hold a whole line. At 96 it loses all but short words.
_WHOLE_LINE_STATE = 256


@dataclass(frozen=True)
class Size:
    vgg_widths: Sequence[int]
    features: int
    resnet_widths: Sequence[int]
    resnet_units: Sequence[int]
    locator_width: int
    column_attention: int
    decoder_widths: Sequence[int]
    decoder_hidden: int
    symbol: int
    map_attention: int
    generator_width: int
    generator_blocks: int


EDGE = Size(
    vgg_widths=(16, 32, 48, 64),
    features=80,
    resnet_widths=(16, 32, 48, 64, 80),
    resnet_units=(1, 1, 2, 1, 1),
    locator_width=8,
    column_attention=24,
    decoder_widths=(16, 40, 80, 96),
    decoder_hidden=96,
    symbol=24,
    map_attention=48,
    generator_width=16,
    generator_blocks=3,
)
PAPER = Size(
    vgg_widths=(64, 128, 256, 512),
    features=512,
    resnet_widths=(32, 64, 128, 256, 512),
    resnet_units=(3, 4, 6, 6, 3),
    locator_width=64,
    column_attention=256,
    decoder_widths=(64, 128, 256, 512),
    decoder_hidden=512,
    symbol=256,
    map_attention=512,
    generator_width=64,
    generator_blocks=9,
)


def _crnn(size: Size, asymmetric: bool = False, attends: bool = False) -> Crnn:
    features = size.features
    encoder = vgg_encoder(size.vgg_widths, features, AsymmetricConvolution if asymmetric else convolution)
    first = AttendingBiLstm(features, size.column_attention) if attends else BiLstm(features, residual=False)
    return Crnn(encoder, nn.Sequential(first, BiLstm(features, residual=False)), features, _CLASSES)


def _res_crnn(size: Size, rectifies: bool) -> Crnn:
    encoder = resnet_encoder(size.resnet_widths, size.resnet_units)
    if rectifies:
        encoder.insert(0, Rectifier(size.locator_width))
    context = nn.Sequential(*(BiLstm(size.features, residual=True) for _ in range(2)))
    return Crnn(encoder, context, size.features, _CLASSES)


def _attention(size: Size, attends: bool) -> AttentionReader:
    hidden = size.decoder_hidden if attends else _WHOLE_LINE_STATE
    return AttentionReader(size.decoder_widths, hidden, size.symbol, size.map_attention, _CLASSES, attends)


def _src_gan(size: Size, joint: bool) -> SrcGan:
    return SrcGan(_crnn(size), size.generator_width, size.generator_blocks, joint)


def _line(dice: Dice, assets: Assets, width: int, severity: float | None) -> tuple[Image, str]:
    severity = dice.uniform(*_CLEAN_SEVERITIES) if severity is None else severity
    tilt = dice.uniform(0.5, _HIGHEST_LEVEL) * dice.chance(_TILTED_SHARE)
    # A tilted line shrinks to fit the height, and must still fill the width as a real crop does.
    length = round(width * (1 + _GROWTH_PER_TILT_LEVEL * tilt))
    while True:
        line, text = line_sample(dice, assets, length, LINE_HEIGHT, severity)
        if len(text) < width // _LEAST_COLUMNS_PER_CHARACTER:
            break
    if tilt:
        line = fit_line(tilted_line(line, dice, tilt), LINE_HEIGHT, width)
    return line, text


class PublishedRecipe(TextRecipe):
    data = "compared lines"

    def __init__(self, name: str, build: Callable[[], nn.Module]) -> None:
        self.name, self.architecture, self._build = name, name.removesuffix("-paper"), build

    def network(self) -> nn.Module:
        return self._build()

    def batch(self, dice: Dice, assets: Assets, step: int) -> Batch:
        width = dice.weighted(_WIDTHS)
        count = COLUMNS_PER_BATCH * self.batch_scale // width // 2 * 2
        severity = self.severity(step)
        lines, labels = zip(*(_line(dice, assets, width, severity) for _ in range(count)), strict=True)
        highest = _HIGHEST_LEVEL if severity is None else 1
        damaged = [spoiled(line, dice, dice.uniform(0.5, highest)) for line in lines]
        return (
            *(torch.from_numpy(np.stack([line_input(x, width) for x in part])) for part in (lines, damaged)),
            self.classes(labels, width // _LEAST_COLUMNS_PER_CHARACTER),
        )

    def deployed(self, network: nn.Module) -> nn.Module:
        return folded(network)


class HalfDamagedRecipe(PublishedRecipe):
    """Sees the very crops that SRC-GAN's recognizer sees, without the restoration."""

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        clean, damaged, labels = batch
        half = len(clean) // 2
        return ctc_loss(network(torch.cat([clean[:half], damaged[half:]])), labels)


class AttentionRecipe(PublishedRecipe):
    decoder = "attention"
    outputs: Outputs = {"vectors": {2: "columns"}, "keys": {2: "columns"}}  # noqa: RUF012

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        pictures, _, labels = batch
        up_to_the_end = pad(labels, (1, 0), value=1)[:, :-1] > 0
        logits, column_logits = network(pictures, labels)
        losses = cross_entropy(logits.float().flatten(0, 1), labels.flatten(), reduction="none")
        spelling = (losses * up_to_the_end.flatten()).sum() / up_to_the_end.sum()
        return spelling + ctc_loss(column_logits, labels)

    def deployed(self, network: nn.Module) -> nn.Module:
        shipped = copy.deepcopy(network)
        del shipped.column_reader
        return shipped

    def graph_outputs(self, network: nn.Module, pictures: Tensor) -> tuple[Tensor, ...]:
        assert isinstance(network, AttentionReader)
        return network.encode(pictures)


class RestoringRecipe(PublishedRecipe):
    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        clean, damaged, labels = batch
        logits, restoration = network(clean, damaged)
        # The paper weighs all terms alike, with the CTC loss of a whole line. Ours is per character.
        total: Tensor = (
            ctc_loss(logits, labels) + sum(restoration.values()) * len(labels) / (labels > 0).sum()
        )
        return total

    def deployed(self, network: nn.Module) -> nn.Module:
        assert isinstance(network, SrcGan)
        return RestoringReader(network.restorer, network.recognizer).eval()


def _papers(size: Size, suffix: str = "") -> list[Recipe]:
    return [
        PublishedRecipe(f"crnn{suffix}", lambda: _crnn(size)),
        PublishedRecipe(f"aa-crnn{suffix}", lambda: _crnn(size, asymmetric=True, attends=True)),
        AttentionRecipe(f"attention{suffix}", lambda: _attention(size, attends=True)),
        PublishedRecipe(f"stn-res-crnn{suffix}", lambda: _res_crnn(size, rectifies=True)),
        RestoringRecipe(f"src-gan{suffix}", lambda: _src_gan(size, joint=True)),
    ]


PAPER_SIZED = _papers(PAPER, "-paper")
COMPARED = [
    *_papers(EDGE),
    PublishedRecipe("a-crnn", lambda: _crnn(EDGE, asymmetric=True)),
    AttentionRecipe("no-attention", lambda: _attention(EDGE, attends=False)),
    PublishedRecipe("res-crnn", lambda: _res_crnn(EDGE, rectifies=False)),
    HalfDamagedRecipe("crnn-damaged", lambda: _crnn(EDGE)),
    RestoringRecipe("two-stage", lambda: _src_gan(EDGE, joint=False)),
]
