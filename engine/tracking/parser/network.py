"""The parser as a whole: DINOv2, with either decoder or both."""

from functools import cache, lru_cache

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ...imaging.pixels import planes
from ...imaging.transfer import CPU, upload
from ...system import assets
from .decoders import SIZE, FeatureDecoder, MatteDecoder, SurfaceDecoder
from .dino import Dino

REMEMBERED = 12
"""Crops whose mattes are kept: a preview's, for when a slider moves, and a still's."""


class FaceParser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.dino = Dino(assets.fetch(assets.DINO), max(SurfaceDecoder.taps))
        self._remembered = lru_cache(REMEMBERED)(self._skin_from_bytes)
        self.matte, self.surface = _trained(MatteDecoder()), _trained(SurfaceDecoder())

    def skin(self, crops: Tensor) -> Tensor:
        """What `MatteDecoder` gives for a batch of crops. It needs only DINOv2's first layers."""
        if not crops.is_cpu:
            return self._skin(crops)
        # Here a batch is no quicker, and its size would change the rounding.
        return torch.cat([self._remembered(crop.numpy().tobytes()) for crop in crops])

    def head(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The same, and what `SurfaceDecoder` gives."""
        taps = sorted({*self.matte.taps, *self.surface.taps})
        tokens = dict(zip(taps, self.dino(crops, taps), strict=True))
        matte, surface = (net(crops, [tokens[tap] for tap in net.taps]) for net in (self.matte, self.surface))
        return matte, surface

    def _skin(self, crops: Tensor) -> Tensor:
        return self.matte(crops, self.dino(crops, self.matte.taps))

    def _skin_from_bytes(self, crop: bytes) -> Tensor:
        return self._skin(torch.frombuffer(bytearray(crop), dtype=torch.float32).view(1, 3, SIZE, SIZE))


def _trained(net: FeatureDecoder) -> FeatureDecoder:
    net.load_state_dict(load_file(net.shipped))
    return net


@cache
def load_parser(device: torch.device) -> FaceParser:
    with torch.inference_mode(False):
        return FaceParser().eval().requires_grad_(False).to(device)


@torch.inference_mode()
def parse_skin(crop: np.ndarray) -> np.ndarray:
    """`FaceParser.skin` on the CPU, for one (SIZE, SIZE, 3) crop in 0..1."""
    return load_parser(CPU).skin(upload(planes(crop)[None], CPU))[0].numpy()


@torch.inference_mode()
def parse_head(crop: np.ndarray) -> list[np.ndarray]:
    """`FaceParser.head`, likewise."""
    return [each[0].numpy() for each in load_parser(CPU).head(upload(planes(crop)[None], CPU))]
