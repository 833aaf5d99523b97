"""The layers that the keypoint networks are built from. Attribute names follow the published checkpoints."""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class ConvBlock(nn.Module):
    """Convolution, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.conv(features)).relu_()


class DownBlock(ConvBlock):
    def forward(self, features: Tensor) -> Tensor:
        return F.avg_pool2d(super().forward(features), 2)


class UpBlock(ConvBlock):
    def forward(self, features: Tensor) -> Tensor:
        return super().forward(F.interpolate(features, scale_factor=2))


class ResidualBlock(nn.Module):
    """Two convolutions, each after its batch norm and ReLU, added to the input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1 = nn.BatchNorm2d(width)
        self.conv1 = nn.Conv2d(width, width, 3, padding=1)
        self.norm2 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.conv1(self.norm1(features).relu_())
        return features + self.conv2(self.norm2(hidden).relu_())


@dataclass(frozen=True)
class Pyramid:
    """Feature widths that double at each of `levels` halvings of the image, up to `max_width`."""

    width: int
    max_width: int
    levels: int

    @property
    def widths(self) -> list[int]:
        return [min(self.max_width, self.width << level) for level in range(self.levels + 1)]


class Hourglass(nn.Module):
    """A U-Net whose output, `outputs` wide, ends with its input."""

    def __init__(self, inputs: int, pyramid: Pyramid) -> None:
        super().__init__()
        top, *lower = pyramid.widths
        self.outputs = top + inputs
        joined = [lower[-1], *(2 * width for width in lower[-2::-1])]
        down_blocks = nn.ModuleList(DownBlock(*pair) for pair in pairwise([inputs, *lower]))
        up_blocks = nn.ModuleList(map(UpBlock, joined, pyramid.widths[-2::-1], strict=True))
        self.encoder = nn.ModuleDict({"down_blocks": down_blocks})
        self.decoder = nn.ModuleDict({"up_blocks": up_blocks})

    @property
    def down_blocks(self) -> nn.ModuleList:
        return cast(nn.ModuleList, self.encoder["down_blocks"])

    @property
    def up_blocks(self) -> nn.ModuleList:
        return cast(nn.ModuleList, self.decoder["up_blocks"])

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for block in self.down_blocks:
            skips.append(features)
            features = block(features)
        for block in self.up_blocks:
            features = torch.cat([block(features), skips.pop()], dim=1)
        return features


class Reduce(nn.Module):
    """Blur an RGB image and keep every `stride`th pixel. A checkpoint brings its own kernel, of any size."""

    weight: Tensor | None

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        four_sigmas = 2 * (stride - 1)
        bell = torch.exp(-8 * torch.linspace(-1, 1, 2 * four_sigmas + 1, device="cpu") ** 2)
        kernel = torch.outer(bell, bell) / bell.sum() ** 2
        self.register_buffer("weight", kernel.repeat(3, 1, 1, 1) if stride > 1 else None)
        self.register_load_state_dict_pre_hook(Reduce._make_room)

    def _make_room(self, state: dict[str, Tensor], prefix: str, *_: object) -> None:
        if self.weight is not None and f"{prefix}weight" in state:
            side = state[f"{prefix}weight"].shape[-1]
            self.weight = self.weight.new_empty(3, 1, side, side)

    def forward(self, images: Tensor) -> Tensor:
        if self.weight is None:
            return images
        return F.conv2d(images, self.weight, stride=self.stride, padding=self.weight.shape[-1] // 2, groups=3)
