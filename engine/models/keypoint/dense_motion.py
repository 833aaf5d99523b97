"""From keypoints to a flow for every pixel. FOMM, MoTrans and RIA-Net share this network."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blocks import Hourglass, Pyramid, Reduce
from .coordinates import coordinate_grid, inverse
from .network import Motion

VOX_HOURGLASS = Pyramid(64, 1024, 5)
FAINTEST = -25
"""A heatmap's least exponent. Fainter tails would be denormal, which Intel's cores are slow with."""


@dataclass(frozen=True)
class DenseMotionConfig:
    """The defaults are those of the published VoxCeleb models."""

    keypoints: int = 10
    hourglass: Pyramid = VOX_HOURGLASS
    stride: int = 4
    """How much smaller than the crop the flow is."""
    variance: float = 0.01
    kernel: int = 7
    """Of the mask and occlusion convolutions."""
    occlusion: bool = True


class Field(NamedTuple):
    flow: Tensor
    """(B, h, w, 2): where each place comes from in the source."""
    occlusion: Tensor
    """(B, 1, h, w) in 0..1"""
    masks: Tensor
    """(B, K + 1, h, w): each part's share of the flow, the background's first."""


def part_flows(grid: Tensor, source: Motion, driving: Motion, background: Tensor | None) -> Tensor:
    """The background's flow and each keypoint's affine one, as (B, K + 1, 2, h, w)."""
    # The products are written out because `@` would fall to half precision under autocast.
    linear = (source.jacobians[..., None] * inverse(driving.jacobians)[..., None, :, :]).sum(-2)
    shift = source.points - (linear * driving.points[..., None, :]).sum(-1)
    if background is None:
        background = torch.eye(2, 3, device=grid.device).expand(len(shift), 2, 3)
    affines = torch.cat([background[:, None], torch.cat([linear, shift[..., None]], dim=-1)], dim=1)
    per_x, per_y, constant = affines[..., None, None].unbind(3)
    return (per_x * grid[:1, :, 0] + constant) + per_y * grid[:, :1, 1]


class DenseMotion(nn.Module):
    """Warps the source once for each part, and lets an hourglass choose among the parts at every pixel."""

    def __init__(self, config: DenseMotionConfig, align_corners: bool) -> None:
        super().__init__()
        self.config = config
        self.align_corners = align_corners
        self.down = Reduce(config.stride)
        self.hourglass = Hourglass(4 * (config.keypoints + 1), config.hourglass)
        self.mask = nn.Conv2d(
            self.hourglass.outputs, config.keypoints + 1, config.kernel, padding=config.kernel // 2
        )
        self.occlusion = (
            nn.Conv2d(self.hourglass.outputs, 1, config.kernel, padding=config.kernel // 2)
            if config.occlusion
            else None
        )

    def forward(
        self, small: Tensor, source: Motion, driving: Motion, background: Tensor | None = None
    ) -> Field:
        """`small` is the source after `down`; `background` is a (B, 2, 3) affine from driving to source."""
        grid = coordinate_grid(small)
        flows = part_flows(grid, source, driving, background)
        # The parts lie one above another, so that the source is sampled once for them all.
        places = flows.transpose(1, 2).flatten(2, 3).permute(0, 2, 3, 1)
        warped = F.grid_sample(
            small.float().expand(len(flows), -1, -1, -1), places, align_corners=self.align_corners
        )
        warped = warped.unflatten(2, (-1, len(grid))).transpose(1, 2)
        moved = self._heatmaps(grid, driving) - self._heatmaps(grid, source)
        evidence = [F.pad(moved, (0, 0, 0, 0, 1, 0))[:, :, None], warped]
        features = self.hourglass(torch.cat(evidence, dim=2).flatten(1, 2))
        masks = self.mask(features).float().softmax(1)
        occlusion = (
            self.occlusion(features).float().sigmoid() if self.occlusion else torch.ones_like(masks[:, :1])
        )
        return Field((masks[:, :, None] * flows).sum(1).permute(0, 2, 3, 1), occlusion, masks)

    def _heatmaps(self, grid: Tensor, motion: Motion) -> Tensor:
        x, y = motion.points[..., None, None].unbind(2)
        offsets = grid[:1, :, 0] - x, grid[:, :1, 1] - y
        exponents = (offset.square() / (-2 * self.config.variance) for offset in offsets)
        across, down = (exponent.clamp(min=FAINTEST).exp() for exponent in exponents)
        return across * down
