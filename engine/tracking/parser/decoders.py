"""The two small networks that read DINOv2's features, with the picture itself for the fine edges."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dino import WIDTH

SIZE, WIDTHS = 224, 1.8
"""The side of the picture that they see, in pixels and in face widths."""


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class FeatureDecoder(nn.Module):
    """A U-Net over the picture, whose coarsest level is DINOv2's."""

    taps: ClassVar[tuple[int, ...]]
    """The layers of DINOv2 that it reads."""
    shipped: ClassVar[Path]

    def __init__(self, encoder: Sequence[int], decoder: Sequence[int]) -> None:
        """The widths at 112, 56 and 28 pixels; and at 14, 28 and so on, for as far as it goes."""
        super().__init__()
        self.down = nn.ModuleList(_layer(a, b, 4, 2) for a, b in pairwise((3, *encoder)))
        self.read = nn.Sequential(nn.Dropout(0.1), _layer(len(self.taps) * WIDTH, decoder[0], 1))
        self.context = nn.Sequential(_layer(decoder[0], decoder[0]), _layer(decoder[0], decoder[0]))
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(decoder))
        self.skip = nn.ModuleList(
            nn.Conv2d(a, b, 1) if a != b else nn.Identity()
            for a, b in zip(encoder[::-1], decoder[1:], strict=False)
        )
        self.up = nn.ModuleList(_layer(width, width) for width in decoder[1:])

    def features(self, images: Tensor, tokens: Sequence[Tensor]) -> Tensor:
        middle = images[..., SIZE // 3 : -SIZE // 3 : 4, SIZE // 3 : -SIZE // 3 : 4].mean(
            (2, 3), keepdim=True
        )
        skips = [(images / (middle + 0.04) + 0.15).log().contiguous(memory_format=torch.channels_last)]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = self.read(torch.cat([*tokens], 1).contiguous(memory_format=torch.channels_last))
        features = features + self.context(features)
        for narrow, skip, up in zip(self.narrow, self.skip, self.up, strict=True):
            features = functional.interpolate(narrow(features), scale_factor=2, mode="bilinear") + skip(
                skips.pop()
            )
            features = features + up(features)
        return features


class MatteDecoder(FeatureDecoder):
    taps = (3, 5)
    shipped = Path(__file__).parent / "matte.safetensors"

    def __init__(self) -> None:
        super().__init__((16, 24, 32), (64, 32, 24, 16))
        self.out = nn.Sequential(nn.Conv2d(16, 8, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, images: Tensor, tokens: Sequence[Tensor]) -> Tensor:
        """(B, 2, SIZE, SIZE): the logit of bare skin or beard, and the log gain of any cast shadow."""
        return self.out(self.features(images, tokens))


class SurfaceDecoder(FeatureDecoder):
    taps = (5, 9)
    shipped = Path(__file__).parent / "surface.safetensors"

    def __init__(self) -> None:
        super().__init__((8, 24, 32), (128, 64, 32))
        self.out = nn.Conv2d(32, 4, 3, padding=1)

    def forward(self, images: Tensor, tokens: Sequence[Tensor]) -> Tensor:
        """(B, 4, SIZE / 4, SIZE / 4): skin coordinates, the log of their error, and the logit of a head."""
        return self.out(self.features(images, tokens)) * images.new_tensor([0.2, 0.2, 0.5, 1]).view(
            4, 1, 1
        ) + images.new_tensor([0, 0, -2, 0]).view(4, 1, 1)
