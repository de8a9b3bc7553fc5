"""SRC-GAN: cycle-consistent restoration, with a recognizer that shares a discriminator's features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, pixel_shuffle, relu

from training.networks.blocks import unit_range
from training.networks.crnn import Crnn


class Generator(nn.Module):
    """Adds a correction to the picture. It sees both clean and damaged ones, so it has no batch norm."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.to_half = nn.Conv2d(1, width, 4, 2, 1)
        self.to_quarter = nn.Conv2d(width, 2 * width, 3, 2, 1)
        self.blocks = nn.ModuleList(
            nn.Conv2d(2 * width, 2 * width, 3, padding=1 + index % 2, dilation=1 + index % 2)
            for index in range(blocks)
        )
        self.from_quarter = nn.Conv2d(2 * width, 4 * width, 1)
        self.merge = nn.Conv2d(width, width, 3, padding=1)
        self.head = nn.Conv2d(width, 4, 3, padding=1)

    def forward(self, pixels: Tensor) -> Tensor:
        half = relu(self.to_half(pixels))
        quarter = relu(self.to_quarter(half))
        for block in self.blocks:
            quarter = quarter + relu(block(quarter))
        half = relu(self.merge(half + pixel_shuffle(self.from_quarter(quarter), 2)))
        return pixels + pixel_shuffle(self.head(half), 2)


def _patch_features(width: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, width), (width, 2 * width), (2 * width, 4 * width)):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers)


def _adversarial(verdicts: Tensor, fakes: Tensor) -> tuple[Tensor, Tensor]:
    """Least-squares losses for verdicts on real pictures and then on `fakes`: the judge's and the forger's.

    Their sum trains both sides in one backward pass: only the forger's loss reaches the maker of
    `fakes`, and only the judge's reaches the judge.
    """
    on_real, on_fakes = verdicts.float().chunk(2)
    judge = ((on_real - 1).square().mean() + on_fakes.square().mean()) / 2
    forger = (on_fakes - 1).square().mean()
    (push,) = torch.autograd.grad(forger - judge, fakes, retain_graph=True)
    return judge, forger.detach() + (push * (fakes - fakes.detach())).sum()


class RestoringReader(nn.Module):
    """What ships: the restored picture never leaves it."""

    def __init__(self, restorer: Generator, recognizer: Crnn) -> None:
        super().__init__()
        self.restorer, self.recognizer = restorer, recognizer

    def forward(self, pictures: Tensor) -> Tensor:
        return self.recognizer.logits(self.recognizer.encoder(self.restorer(unit_range(pictures))))


class SrcGan(nn.Module):
    """Unless `joint`, restoration has its own discriminator and the recognizer learns from clean crops."""

    def __init__(self, recognizer: Crnn, width: int, blocks: int, joint: bool) -> None:
        super().__init__()
        self.recognizer, self.restorer = recognizer, Generator(width, blocks)
        self.spoiler = Generator(width, blocks)
        self.damage_judge = nn.Sequential(_patch_features(width), nn.Conv2d(4 * width, 1, 3, padding=1))
        self.own_features = None if joint else _patch_features(width)
        features = recognizer.head.in_features if joint else 4 * width
        self.clean_judge_head = nn.Conv2d(features, 1, 3, padding=1)

    def forward(self, clean_pictures: Tensor, damaged_pictures: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Logits for the whole batch, and the restoration's losses.

        The clean crops are the batch's first half and the damaged ones its second, so none is paired.
        """
        half, all_clean = len(clean_pictures) // 2, unit_range(clean_pictures)
        clean, damaged = all_clean[:half], unit_range(damaged_pictures[half:])
        restored, still_clean = self.restorer(torch.cat([damaged, clean])).chunk(2)
        spoiled, still_damaged, damaged_again = self.spoiler(torch.cat([clean, damaged, restored])).chunk(3)
        judged = torch.cat([clean, restored])
        if self.own_features is None:
            encoded = features = self.recognizer.encoder(judged)
        else:
            encoded, features = self.recognizer.encoder(all_clean), self.own_features(judged)
        clean_judge, restoring = _adversarial(self.clean_judge_head(features), restored)
        damage_judge, spoiling = _adversarial(self.damage_judge(torch.cat([damaged, spoiled])), spoiled)
        losses = {
            "judges": clean_judge + damage_judge,
            "generators": restoring + spoiling,
            "cycle": l1_loss(damaged_again, damaged) + l1_loss(self.restorer(spoiled), clean),
            "identity": l1_loss(still_clean, clean) + l1_loss(still_damaged, damaged),
        }
        return self.recognizer.logits(encoded), losses
