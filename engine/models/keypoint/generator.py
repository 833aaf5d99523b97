"""The occlusion-aware generator. FOMM, MoTrans and RIA-Net share it."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blocks import ConvBlock, DownBlock, Pyramid, ResidualBlock, UpBlock
from .coordinates import FeatureWarp, resized
from .dense_motion import DenseMotion, DenseMotionConfig, Field
from .network import Motion

Window = tuple[slice, slice]
"""Rows and columns of the image."""

VOX_MOTION = DenseMotionConfig()
VOX_ENCODER = Pyramid(64, 512, 2)


@dataclass(frozen=True)
class GeneratorConfig:
    """The defaults are those of FOMM's published VoxCeleb model."""

    size: int = 256
    """The side of the crops that the weights are trained on."""
    motion: DenseMotionConfig = VOX_MOTION
    encoder: Pyramid = VOX_ENCODER
    residual_blocks: int = 6
    kernel: int = 7
    """Of the first and final convolutions."""
    skips: bool = False
    """Blend the warped source back in at every scale, as MoTrans does."""
    align_corners: bool = True


class EncodedSource(NamedTuple):
    """What the generator needs of a portrait, whatever the driving frame."""

    image: Tensor
    small: Tensor
    """The image at the size of the flow."""
    features: list[Tensor]
    """The encoder's, finest first."""
    motion: Motion


class Generator(nn.Module):
    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.encoder.widths
        self.dense_motion_network = DenseMotion(config.motion, config.align_corners)
        self.first = ConvBlock(3, widths[0], config.kernel)
        self.down_blocks = nn.ModuleList(DownBlock(*pair) for pair in pairwise(widths))
        self.warp = FeatureWarp(config.align_corners)
        self.bottleneck = nn.Sequential(
            OrderedDict((f"r{index}", ResidualBlock(widths[-1])) for index in range(config.residual_blocks))
        )
        self.up_blocks = nn.ModuleList(UpBlock(*pair) for pair in pairwise(reversed(widths)))
        self.final = nn.Conv2d(widths[0], 3, config.kernel, padding=config.kernel // 2)

    def encode(self, image: Tensor, motion: Motion) -> EncodedSource:
        """`image` is (B, 3, size, size) in 0..1. A source with B = 1 serves any number of driving frames."""
        features = [self.first(image)]
        for block in self.down_blocks:
            features.append(block(features[-1]))
        return EncodedSource(image, self.dense_motion_network.down(image), features, motion)

    def forward(
        self, source: EncodedSource, driving: Motion, background: Tensor | None = None
    ) -> tuple[Tensor, Field]:
        """The source in the driving pose, and how it got there. `background` is a (B, 2, 3) affine."""
        field = self.dense_motion_network(source.small, source.motion, driving, background)
        return self.decode(source, field), field

    def decode(self, source: EncodedSource, field: Field, window: Window | None = None) -> Tensor:
        """The image. Given a `window`, each layer computes only what can reach those rows and columns."""
        deepest = source.features[-1]
        features = self.warp(deepest, field.flow) * resized(field.occlusion, deepest)
        margins = iter(self._margins(source))
        for block in self.bottleneck:
            features = self._around(window, next(margins), block, features)
        for block, skip in zip([*self.up_blocks, self.final], reversed(source.features), strict=True):
            features = self._around(window, next(margins), block, self._blend(features, skip, field))
        return self._blend(features.sigmoid(), source.image, field)

    def _margins(self, source: EncodedSource) -> list[int]:
        """For each layer of the decoder, how far away in the image an input can be and still matter."""
        finest, *coarser = (self.config.size // level.shape[-1] for level in source.features)
        deepest = self.config.size // source.features[-1].shape[-1]
        reaches = [(self.config.kernel // 2 + 1) * finest, *coarser, *[2 * deepest] * len(self.bottleneck)]
        return list(accumulate(reaches))[::-1]

    def _around(self, window: Window | None, margin: int, layer: nn.Module, features: Tensor) -> Tensor:
        """`layer(features)`, with zeros further than `margin` from the window."""
        if window is None:
            return layer(features)
        side = features.shape[-1]
        pixel = self.config.size // side
        spans = (span.indices(self.config.size) for span in window)
        (top, bottom), (left, right) = (
            (max(0, (start - margin) // pixel), min(side, math.ceil((stop + margin) / pixel)))
            for start, stop, _ in spans
        )
        part = layer(features[..., top:bottom, left:right])
        growth = part.shape[-1] // (right - left)
        gaps = [growth * gap for gap in (left, side - right, top, side - bottom)]
        return F.pad(part, gaps) if any(gaps) else part

    def _blend(self, decoded: Tensor, skip: Tensor, field: Field) -> Tensor:
        if not self.config.skips:
            return decoded
        return torch.lerp(decoded.float(), self.warp(skip, field.flow), resized(field.occlusion, skip))
