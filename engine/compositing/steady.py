"""Steadying a face's light and colour over neighbouring frames.

It is done in the atlas, where the face stands still, so nothing smears however it moves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

REACH = 2
"""Frames to each side that a frame depends on."""
WEIGHTS = (1.0, 0.8, 0.45)


class Shading(NamedTuple):
    """What one frame, taken alone, would do to the portrait."""

    level: Tensor
    """(3, 1, 1): the log gain of the whole face. It is not steadied, so that a flash lights the face too."""
    light: Tensor
    """(3, SIZE, SIZE): the log gain on top of that."""
    offset: Tensor
    """(3, SIZE, SIZE): what is added afterwards."""
    face: Tensor | None
    """(3, SIZE, SIZE): the result, if it can flicker in ways that the maps above do not hold."""


class Steadier:
    def __init__(self, device: torch.device) -> None:
        self._device = device

    def __call__(self, window: Sequence[Shading], centre: int, strength: float) -> Tensor:
        """(6, SIZE, SIZE): the log gain for frame `centre`, and what to add on top of its own offset."""
        own = window[centre]
        weights = [WEIGHTS[abs(index - centre)] for index in range(len(window))]
        light, offset = own.level + own.light, torch.zeros_like(own.offset)
        for weight, other in zip(weights, window, strict=True):
            share = strength * weight / sum(weights)
            light.add_(other.light - own.light, alpha=share)
            offset.add_(other.offset - own.offset, alpha=share)
        return torch.cat([light, offset])
