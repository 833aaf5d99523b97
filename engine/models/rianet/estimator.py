"""RIA-Net's motion estimator: frames and their landmarks in, a point and an affine for each part out."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.errors import FacecastError
from ..keypoint.network import CENTRED, Motion
from .attention import SpatialLayer, TemporalLayer, sine_positions, zeroed
from .hrnet import HRNet
from .parts import LANDMARKS, Anchors, PartGeometry

PATCH = 4
STRIDE = 4 * PATCH
"""Pixels to an image token."""


@dataclass(frozen=True)
class EstimatorConfig:
    """The defaults are the paper's."""

    reduction: int = 1
    """How much the crop is reduced before the backbone."""
    backbone_width: int = 32
    backbone_depth: int = 4
    """Blocks to a branch, and exchanges in the third stage."""
    token_width: int = 192
    heads: int = 8
    layers: int = 12
    """With 0 there is no transformer: each part reads the backbone's mean."""
    window: int = 4
    """Frames that the temporal layer sees; with 1 there is no such layer."""
    landmarks: bool = True
    anchored: bool = False
    """Start with the parts on their landmarks. Such weights need a face."""


def by_clip(motion: Motion, clips: Tensor) -> Motion:
    """The motion of B * T frames, with the leading dimensions (B, T) of `clips`."""
    return Motion(*(x.unflatten(0, clips.shape[:2]) for x in motion))


class LandmarkBranch(nn.Module):
    """Tells the motion tokens where the landmarks are, and moves each part towards its own."""

    def __init__(self, parts: int, width: int, anchored: bool) -> None:
        super().__init__()
        self.anchors = Anchors(parts)
        self.part_embedding = zeroed(2 + 4 + 4, width)
        self.face_embedding = zeroed(2 * LANDMARKS, width)
        self.head = nn.Sequential(nn.LayerNorm(width), zeroed(width, 2))
        self.gate = nn.Parameter(torch.full((parts, 1), float(anchored)))

    def embed(self, landmarks: Tensor, geometry: PartGeometry) -> Tensor:
        """(B, K, width)"""
        face = F.normalize((landmarks - landmarks.mean(1, keepdim=True)).flatten(1))
        own = torch.cat([values.flatten(2) for values in geometry], dim=-1)
        return self.part_embedding(own) + self.face_embedding(face)[:, None]

    def forward(self, tokens: Tensor, geometry: PartGeometry, motion: Motion) -> Motion:
        shape = geometry.affines - torch.eye(2, device=tokens.device)
        return Motion(
            motion.points + self.gate * geometry.anchors + self.head(tokens),
            motion.jacobians + self.gate[..., None] * shape,
        )


class Estimator(nn.Module):
    """There are two motion tokens for each part: the first K give the points, the rest the affines."""

    positions: Tensor

    def __init__(self, config: EstimatorConfig, size: int, parts: int) -> None:
        super().__init__()
        self.config = config
        self.context = config.window - 1
        self.face_height, self.follows_landmarks = CENTRED, config.anchored
        width = config.token_width
        self.pre_feature = HRNet(config.backbone_width, config.backbone_depth)
        self.patch_embedding = nn.Linear(PATCH * PATCH * config.backbone_width, width)
        self.register_buffer("positions", sine_positions(size // config.reduction // STRIDE, width))
        self.motion_tokens = nn.Parameter(0.02 * torch.randn(1, 2 * parts, width))
        # Cross-attention in every second layer gives the paper's parameter count.
        self.layers = nn.ModuleList(
            SpatialLayer(width, config.heads, semantic=index % 2 == 0) for index in range(config.layers)
        )
        self.temporal = TemporalLayer(width, config.heads, config.window) if config.window > 1 else None
        self.landmarks = LandmarkBranch(parts, width, config.anchored) if config.landmarks else None
        point = (zeroed if config.anchored else nn.Linear)(width, 2)
        jacobian = zeroed(width, 4)
        jacobian.bias = nn.Parameter(torch.eye(2).flatten())
        self.point_head = nn.Sequential(nn.LayerNorm(width), point)
        self.jacobian_head = nn.Sequential(nn.LayerNorm(width), jacobian)
        self.forecast_head = nn.Sequential(nn.LayerNorm(2 * width), zeroed(2 * width, 2 + 4))

    def forward(self, crops: Tensor, landmarks: Tensor | None = None) -> Motion:
        """The motion of consecutive frames. `landmarks` is (T, 68, 2), or None where there is no face."""
        motion, _ = self.follow(crops[None], None if landmarks is None else landmarks[None])
        return Motion(motion.points[0], motion.jacobians[0])

    def follow(self, clips: Tensor, landmarks: Tensor | None) -> tuple[Motion, Motion]:
        """Each frame's motion and its forecast of the next, of (B, T, 3, size, size) and (B, T, 68, 2)."""
        if landmarks is None and self.config.anchored:
            raise FacecastError(
                "These RIA-Net weights follow a face: use crop=face, or a checkpoint trained on whole frames"
            )
        full_precision = torch.autocast(clips.device.type, enabled=False)
        tokens = self.motion_tokens.expand(clips.shape[:2].numel(), -1, -1)
        geometry = None
        if self.landmarks and landmarks is not None:
            with full_precision:
                geometry = self.landmarks.anchors(landmarks.flatten(0, 1))
                tokens = tokens + self.landmarks.embed(landmarks.flatten(0, 1), geometry).repeat(1, 2, 1)
        tokens = self._attend(tokens, self._image_tokens(clips.flatten(0, 1)))
        if self.temporal:
            tokens = self.temporal(tokens.unflatten(0, clips.shape[:2])).flatten(0, 1)
        with full_precision:
            now, forecast = self._read(tokens.float(), geometry)
        return by_clip(now, clips), by_clip(forecast, clips)

    def _image_tokens(self, crops: Tensor) -> Tensor:
        features = self.pre_feature(F.avg_pool2d(crops, self.config.reduction))
        patches = features.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH).permute(0, 2, 3, 4, 5, 1)
        return self.patch_embedding(patches.flatten(3).flatten(1, 2))

    def _attend(self, motion: Tensor, image: Tensor) -> Tensor:
        if not self.layers:
            return motion + image.mean(1, keepdim=True)
        for layer in self.layers:
            motion, image = layer(motion, image + self.positions)
        return motion

    def _read(self, tokens: Tensor, geometry: PartGeometry | None) -> tuple[Motion, Motion]:
        places, shapes = tokens.chunk(2, dim=1)
        now = Motion(
            2 * self.point_head(places).sigmoid() - 1, self.jacobian_head(shapes).unflatten(-1, (2, 2))
        )
        if self.landmarks and geometry:
            now = self.landmarks(places, geometry, now)
        step = self.forecast_head(torch.cat([places, shapes], dim=-1))
        return now, Motion(
            now.points.detach() + step[..., :2], now.jacobians.detach() + step[..., 2:].unflatten(-1, (2, 2))
        )
