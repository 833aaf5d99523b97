"""A small network that marks what covers a face, by comparing its atlas with the actor's usual one."""

from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ...face.atlas import SIZE
from ...models.acceleration.folding import fold_norms
from ...system.device import weight_layout
from ..unet import UNet

SHIPPED = Path(__file__).parent / "occluder_net.safetensors"
WIDTHS = (16, 24, 40, 48)
WINDOW = slice(None), slice(16, SIZE - 16)
"""The part of the atlas that holds the face."""
WEAKEST_CHANNEL = 0.15
"""Against the strongest. Under coloured light, a channel with less than this is mostly noise."""


class OccluderNet(UNet):
    def __init__(self) -> None:
        super().__init__(9, WIDTHS, SIZE, WINDOW[1].stop - WINDOW[1].start)
        self.logits = nn.Sequential(nn.Conv2d(WIDTHS[0], 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, faces: Tensor, usual: Tensor) -> Tensor:
        """(B, 1, SIZE, SIZE) logits, from RGB atlases in 0..1. One usual atlas may serve all the faces."""
        skin = _skin(usual)
        balance = 1 / (skin + WEAKEST_CHANNEL * skin.amax(1, keepdim=True) + 1e-3)
        faces, usual = (_exposed(atlases * balance)[..., *WINDOW] for atlases in (faces, usual))
        images = torch.cat([faces, usual.expand_as(faces), 2 * (faces - usual)], 1)
        logits = self.logits(self.features(images.contiguous(memory_format=torch.channels_last))[0])
        return nn.functional.pad(logits, (WINDOW[1].start, SIZE - WINDOW[1].stop, 0, 0), "replicate")


def _skin(atlases: Tensor) -> Tensor:
    return atlases[..., 24:-24:6, 28:-28:6].flatten(2).median(2).values[..., None, None]


def _exposed(atlases: Tensor) -> Tensor:
    """Log lightness against the face's own, and two chromas, which are small and so are enlarged."""
    level = _skin(atlases).mean(1, keepdim=True) + 0.05
    red, green, blue = (atlases / level + 0.12).log().unbind(1)
    return torch.stack([0.4 * red + 0.7 * green + 0.4 * blue, 3 * (red - green), 3 * (green - blue)], 1)


@cache
def load_occluder_net(device: torch.device) -> OccluderNet:
    net = OccluderNet()
    net.load_state_dict(load_file(SHIPPED))
    fold_norms(net)
    return net.to(device, memory_format=weight_layout(device))  # type: ignore[call-overload]
