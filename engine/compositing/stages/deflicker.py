"""Steadying a face's light and colour over neighbouring frames.

It is done in the atlas, where the face stands still, so nothing smears however it moves.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from ...face import atlas
from ...imaging.tensors import resize
from . import refiner
from .relight import logs

REACH = refiner.RADIUS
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
    generated_image: Tensor | None
    """(3, SIZE, SIZE): a network's own picture, if its flicker is to be refined away."""


def steadied(window: Sequence[Shading], centre: int, strength: float) -> Tensor:
    """(6, SIZE, SIZE): the log gain for frame `centre`, and what to add on top of its own offset."""
    own = window[centre]
    weights = [WEIGHTS[abs(index - centre)] for index in range(len(window))]
    light, offset = own.level + own.light, torch.zeros_like(own.offset)
    for weight, other in zip(weights, window, strict=True):
        share = strength * weight / sum(weights)
        light.add_(other.light - own.light, alpha=share)
        offset.add_(other.offset - own.offset, alpha=share)
    if strength and (
        generated_images := [other.generated_image for other in window if other.generated_image is not None]
    ):
        light.add_(_refinement(generated_images, centre), alpha=strength)
    return torch.cat([light, offset])


_load_refiner = cache(refiner.load_refiner)


def _refinement(generated_images: Sequence[Tensor], centre: int) -> Tensor:
    """The refiner's correction, as a log gain."""
    faces = torch.stack(
        [resize(generated_image, refiner.SIZE, refiner.SIZE) for generated_image in generated_images]
    ).clamp_(0, 1)
    refined = (faces[centre] + _load_refiner(faces.device)(faces, centre)).clamp_(min=0)
    return resize(logs(refined) - logs(faces[centre]), atlas.SIZE, atlas.SIZE)
