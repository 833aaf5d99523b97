"""What the keypoint networks, FOMM and RIA-Net, have in common.

Crops are (B, 3, size, size) RGB in 0..1. Coordinates are x then y, in -1..1 across the crop, y down.
"""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

CENTRED = 0.5
"""The `face_height` of the crops that `facecast train` cuts."""


class Motion(NamedTuple):
    points: Tensor
    """(B, K, 2)"""
    jacobians: Tensor
    """(B, K, 2, 2); identity for a checkpoint that has none."""


class Prediction(NamedTuple):
    image: Tensor
    """(B, 3, size, size)"""
    flow: Tensor
    """(B, h, w, 2): where each place in `image` comes from in the source crop."""
    occlusion: Tensor
    """(B, 1, h, w) in 0..1: high where the source was warped, low where the network invented."""


class Network(Protocol):
    """A loaded checkpoint, ready for inference. Tensors go in and come out in float32 on its device."""

    label: str
    """What to call these weights in the panel and in shot.json."""
    sha256: str
    device: torch.device
    size: int
    face_height: float
    """How far down a crop the middle of the face was in training, as a share of its side."""
    align_corners: bool
    """The `grid_sample` convention of `Prediction.flow`."""
    batch_size: int
    """How many frames to pass at once on this device."""
    follows_landmarks: bool
    """Whether its parts are anchored to landmarks, so that it can be posed."""
    context: int
    """How many earlier frames each frame's motion depends on."""

    def describe(self, crops: Tensor, landmarks: Tensor | None) -> Motion:
        """The motion of consecutive frames. `landmarks` is (B, 68, 2), or None where there is no face."""

    def encode(self, crop: Tensor, motion: Motion) -> Any:
        """All that can be computed once for a portrait; B is 1."""

    def generate(self, source: Any, motion: Motion, window: tuple[slice, slice] | None = None) -> Prediction:
        """Animate an encoded portrait. Only the rows and columns of `window` need be right in the image."""
