"""A small network that marks what covers a face, by comparing its atlas with the actor's usual one."""

from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

SHIPPED = Path(__file__).parent / "occluder_net.safetensors"
SIZE = 64


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 2 + stride, stride, 1), nn.LeakyReLU(0.1, inplace=True))


class OccluderNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = _layer(9, 24, 2)
        self.place = nn.Parameter(torch.zeros(24, SIZE // 2, SIZE // 2))
        self.fine_down = _layer(24, 24)
        self.middle_down = nn.Sequential(_layer(24, 32, 2), _layer(32, 32))
        self.coarse = nn.Sequential(_layer(32, 48, 2), _layer(48, 48), _layer(48, 32))
        self.middle_up = _layer(32, 24)
        self.fine_up = nn.Sequential(_layer(24, 24), nn.Conv2d(24, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, faces: Tensor, usuals: Tensor) -> Tensor:
        """Logits, (B, 1, SIZE, SIZE), from two batches of RGB atlases of that size in 0..1."""
        faces, usuals = _exposed(faces), _exposed(usuals)
        fine = self.fine_down(self.fine(torch.cat([faces, usuals, 2 * (faces - usuals)], 1)) + self.place)
        middle = self.middle_down(fine)
        middle = self.middle_up(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        return self.fine_up(fine + functional.interpolate(middle, scale_factor=2))


def _exposed(atlases: Tensor) -> Tensor:
    """Log lightness against the face's own, and two chromas, which are small and so are enlarged."""
    level = atlases[..., 12:-12:3, 14:-14:3].mean(1).flatten(1).median(1).values[:, None, None, None] + 0.02
    red, green, blue = (atlases / level + 0.12).log().unbind(1)
    return torch.stack([0.4 * red + 0.8 * green + 0.3 * blue, 3 * (red - green), 3 * (green - blue)], 1)


@cache
def load_occluder_net(device: torch.device) -> OccluderNet:
    net = OccluderNet()
    net.load_state_dict(load_file(SHIPPED))
    return net.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
