"""Averaging a face's light and membrane over neighbouring frames.

It is done in the atlas, where the face stands still, so nothing smears however it moves.
"""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor

from ...imaging.tensors import resize
from ..tone import logs
from . import refiner

REACH = refiner.RADIUS
"""Frames to each side that a frame depends on."""
WEIGHTS = (1.0, 0.8, 0.45)
"""By distance in frames: a Gaussian of about one and a half."""


def deflicker(window: Sequence[Tensor], centre: int, strength: float) -> Tensor:
    """What to add to frame `centre` of consecutive atlases to take it towards their mean."""
    weights = [WEIGHTS[abs(index - centre)] for index in range(len(window))]
    change = window[centre] * -strength
    for weight, other in zip(weights, window, strict=True):
        change.add_(other, alpha=strength * weight / sum(weights))
    return change


_load_refiner = cache(refiner.load_refiner)


def refinement(window: Sequence[Tensor], centre: int) -> Tensor:
    """The log gain that takes a network's own flicker out of frame `centre` of its unwrapped pictures."""
    faces = resize(torch.cat([*window]), refiner.SIZE, refiner.SIZE).clamp(0, 1)
    refined = (faces[centre] + _load_refiner(faces.device)(faces, centre)).clamp_(min=0)
    return resize((logs(refined) - logs(faces[centre]))[None], *window[0].shape[2:])
