"""The body of the compositor's small networks, which read atlases."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

LEAK = 0.1


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 2 + stride, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(LEAK, inplace=True),
    )


class UNet(nn.Module):
    """A pixel of an atlas is always the same spot of a face, so each has a learned bias of its own."""

    def __init__(self, inputs: int, widths: tuple[int, ...], height: int, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, widths[0], 4, 2, 1)
        self.place = nn.Parameter(torch.zeros(widths[0], height // 2, width // 2))
        self.fine = _layer(widths[0], widths[0])
        pairs = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Sequential(_layer(a, b, 2), _layer(b, b)) for a, b in pairs)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairs)
        self.up = nn.ModuleList(_layer(a, a) for a, _ in pairs)

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The last layer's output and the first's, both at half the images' size."""
        edges = self.first(images)
        skips = [self.fine(functional.leaky_relu(edges + self.place, LEAK))]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = skips.pop()
        for narrow, up in reversed(list(zip(self.narrow, self.up, strict=True))):
            coarse = functional.interpolate(narrow(features), scale_factor=2, mode="bilinear")
            features = up(skips.pop() + coarse)
        return features, edges
