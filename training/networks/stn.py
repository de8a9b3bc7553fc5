"""The spatial transformer of STN + Res-CRNN (Wang et al.): a thin-plate spline that straightens a line."""

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample, interpolate

from training.networks.blocks import convolution

_LOOK_SIZE = 32, 96
_POINTS_PER_EDGE = 5
_GRID_SIZE = 8, 33
# Small first moves keep the line in view while the recognizer is still too young to guide them.
_MOVE_SCALE = 0.1


def _lattice(rows: int, columns: int) -> Tensor:
    """(x, y) from -1 to 1, row by row."""
    return torch.cartesian_prod(torch.linspace(-1, 1, rows), torch.linspace(-1, 1, columns)).flip(1)


def _spline_basis(points: Tensor, places: Tensor) -> Tensor:
    """How far each of `places` follows each control point."""

    def terms(at: Tensor) -> Tensor:
        squared = torch.cdist(at, points).square()
        return torch.cat([torch.xlogy(squared, squared), torch.ones(len(at), 1), at], 1)

    system = terms(points)
    affine = torch.cat([system[:, -3:].T, torch.zeros(3, 3)], 1)
    basis: Tensor = terms(places) @ torch.linalg.inv(torch.cat([system, affine]))[:, :-3]
    return basis


class Rectifier(nn.Module):
    points: Tensor
    basis: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        rows, columns = (side // 16 for side in _LOOK_SIZE)
        self.locator = nn.Sequential(
            convolution(1, width, 2),
            convolution(width, 2 * width, 2),
            convolution(2 * width, 3 * width, 2),
            convolution(3 * width, 4 * width, 2),
            # Without a norm here, nearly all of these units die before the recognizer can guide them.
            nn.Conv2d(4 * width, 4 * width, (rows, columns), bias=False),
            nn.BatchNorm2d(4 * width),
            nn.ReLU(),
            nn.Flatten(),
        )
        points = _lattice(2, _POINTS_PER_EDGE)
        self.head = nn.Linear(4 * width, points.numel())
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("points", points.T.contiguous(), persistent=False)
        self.register_buffer("basis", _spline_basis(points, _lattice(*_GRID_SIZE)).T, persistent=False)

    def control_points(self, pixels: Tensor) -> Tensor:
        """Where the line's top and bottom edges lie, shaped (batch, x and y, point)."""
        moves: Tensor = self.head(self.locator(interpolate(pixels, _LOOK_SIZE, mode="bilinear")))
        return self.points + _MOVE_SCALE * moves.float().reshape(-1, *self.points.shape)

    def warped(self, pixels: Tensor, points: Tensor) -> Tensor:
        # The spline is smooth, so a coarse grid can be stretched to a line of any width.
        with torch.autocast(pixels.device.type, enabled=False):
            coarse = (points @ self.basis).reshape(-1, 2, *_GRID_SIZE)
            grid = interpolate(coarse, pixels.shape[2:], mode="bilinear", align_corners=True)
            return grid_sample(pixels, grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=True)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.warped(pixels, self.control_points(pixels))
