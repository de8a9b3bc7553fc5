"""Cheap changes to a batch of pictures on the device, so that one shown again is not the same."""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate, pad

_WOBBLE_SHARE_OF_HEIGHT = 0.04


def _draws(pixels: Tensor, share: float, spread: float, channels: int = 1) -> Tensor:
    """A value within `spread` of zero for that share of the pictures, and zero for the rest."""
    chosen = torch.rand(len(pixels), 1, 1, 1, device=pixels.device) < share
    return chosen * torch.empty(len(pixels), channels, 1, 1, device=pixels.device).uniform_(-spread, spread)


def _wobbled(pixels: Tensor) -> Tensor:
    """A smooth random warp, which also gives the characters shapes that no typeface has."""
    count, _, height, width = pixels.shape
    knots = torch.randn(count, 2, 4, 3 * width // height, device=pixels.device).clamp(-2, 2)
    knots *= _draws(pixels, 0.6, 2 * _WOBBLE_SHARE_OF_HEIGHT)
    knots[:, 0] *= height / width
    moves = interpolate(knots, (height, width), mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
    still = affine_grid(torch.eye(2, 3, device=pixels.device)[None], [1, 1, height, width], False)
    return grid_sample(pixels, still + moves, padding_mode="border", align_corners=False)


def _relit(pixels: Tensor) -> Tensor:
    """Relief, softness or sharpening, then another tone curve, colour and noise."""
    around = pad(pixels, (1, 1, 1, 1), mode="replicate")
    for start, end in (
        (around[..., 1:-1, :-2], around[..., 1:-1, 2:]),
        (around[..., :-2, 1:-1], around[..., 2:, 1:-1]),
    ):
        slope, curve = end - start, start + end - 2 * around[..., 1:-1, 1:-1]
        pixels = pixels + slope * _draws(pixels, 0.25, 0.5) + curve * _draws(pixels, 0.4, 0.3)
    pixels = pixels.clamp(0, 1)
    pixels = pixels + pixels * (1 - pixels) * _draws(pixels, 0.5, 0.6)
    grey = pixels.mean(1, keepdim=True)
    pixels = pixels + (pixels - grey) * _draws(pixels, 0.5, 0.6)
    if pixels.shape[1] > 1:
        pixels = pixels * (1 + _draws(pixels, 0.5, 0.12, pixels.shape[1]))
    contrast = grey.std((2, 3), keepdim=True)
    return pixels + torch.randn_like(pixels) * contrast * _draws(pixels, 0.3, 0.15)


def varied(pictures: Tensor, wobble: bool) -> Tensor:
    """uint8 NHWC in and out. `wobble` moves pixels, so it is for labels that name no places."""
    pixels = pictures.permute(0, 3, 1, 2) / 255
    pixels = _relit(_wobbled(pixels) if wobble else pixels)
    return (pixels * 255 + 0.5).clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous()
