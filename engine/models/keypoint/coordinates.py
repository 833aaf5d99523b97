"""Coordinates for the keypoint networks: x then y, with -1 and 1 at the centres of the outer pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SMALLEST_DETERMINANT = 1e-6


def coordinate_grid(like: Tensor) -> Tensor:
    """The place of every pixel of the (..., H, W) tensor `like`, as (H, W, 2) in float32."""
    ys, xs = (torch.linspace(-1, 1, length, device=like.device) for length in like.shape[-2:])
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=-1)


def inverse(matrices: Tensor) -> Tensor:
    """Invert (..., 2, 2) in closed form. The result is finite even where a matrix is singular."""
    a, b, c, d = matrices.flatten(-2).unbind(-1)
    determinant = a * d - b * c
    # Trained Jacobians often mirror, so the floor keeps the sign.
    magnitude = determinant.abs().clamp_min(SMALLEST_DETERMINANT)
    floored = torch.where(determinant < 0, -magnitude, magnitude)
    return (torch.stack([d, -b, -c, a], dim=-1) / floored[..., None]).unflatten(-1, (2, 2))


def resized(maps: Tensor, like: Tensor) -> Tensor:
    """(B, C, h, w) at the height and width of `like`."""
    if maps.shape[-2:] == like.shape[-2:]:
        return maps
    return F.interpolate(maps, size=like.shape[-2:], mode="bilinear", align_corners=False)


class FeatureWarp(nn.Module):
    """Sample (B or 1, C, H, W) along a (B, h, w, 2) flow that is resized to match. Outside is zero."""

    def __init__(self, align_corners: bool) -> None:
        super().__init__()
        self.align_corners = align_corners

    def forward(self, source: Tensor, flow: Tensor) -> Tensor:
        return self.sample(source, resized(flow.permute(0, 3, 1, 2), source).permute(0, 2, 3, 1))

    def sample(self, source: Tensor, grid: Tensor) -> Tensor:
        return F.grid_sample(source.expand(len(grid), -1, -1, -1), grid, align_corners=self.align_corners)
