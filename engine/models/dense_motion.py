"""From keypoints to a flow for every pixel. FOMM, MoTrans and RIA-Net share this network."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blocks import Hourglass, Pyramid, Reduce
from .geometry import coordinate_grid, inverse
from .network import Motion

VOX_HOURGLASS = Pyramid(64, 1024, 5)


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
    """The background's flow and each keypoint's affine one, as (B, K + 1, h, w, 2)."""
    linear = (source.jacobians[..., None] * inverse(driving.jacobians)[..., None, :, :]).sum(-2)
    parts = _affine(linear, grid - driving.points[:, :, None, None], source.points)
    if background is None:
        still = grid.expand(len(parts), 1, -1, -1, -1)
    else:
        still = _affine(background[:, None, :, :2], grid, background[:, None, :, 2])
    return torch.cat([still, parts], dim=1)


def _affine(linear: Tensor, places: Tensor, shift: Tensor) -> Tensor:
    # Written out because a matrix product would fall to half precision under autocast.
    along_x, along_y = linear[:, :, None, None].unbind(-1)
    return along_x * places[..., :1] + along_y * places[..., 1:] + shift[:, :, None, None]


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
        batch, parts, height = flows.shape[:3]
        warped = F.grid_sample(
            small.float().expand(batch, -1, -1, -1), flows.flatten(1, 2), align_corners=self.align_corners
        )
        moved = self._heatmaps(grid, driving) - self._heatmaps(grid, source)
        evidence = [
            F.pad(moved, (0, 0, 0, 0, 1, 0))[:, :, None],
            warped.unflatten(2, (parts, height)).transpose(1, 2),
        ]
        features = self.hourglass(torch.cat(evidence, dim=2).flatten(1, 2))
        masks = self.mask_logits(features, grid, driving).softmax(1)
        occlusion = (
            self.occlusion(features).float().sigmoid() if self.occlusion else torch.ones_like(masks[:, :1])
        )
        return Field((masks[..., None] * flows).sum(1), occlusion, masks)

    def mask_logits(self, features: Tensor, grid: Tensor, driving: Motion) -> Tensor:
        """(B, K + 1, h, w). A subclass may add what it knows about where the parts lie."""
        return self.mask(features).float()

    def _heatmaps(self, grid: Tensor, motion: Motion) -> Tensor:
        return torch.exp(
            (grid - motion.points[:, :, None, None]).square().sum(-1) / (-2 * self.config.variance)
        )
