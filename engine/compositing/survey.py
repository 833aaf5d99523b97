"""Reading one frame's plate for its light and for what stands in front of the face."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..imaging import Grid, sample, upload
from ..tracking import atlas
from .bare_face import BareFace
from .foreground import Foreground, hand_shapes
from .moment import Actor, Looks, Moment
from .relight import Relighter


class Survey(NamedTuple):
    haze: tuple[Tensor, Tensor]
    level: Tensor
    light: Tensor
    """The atlas of log gains on top of `level`."""
    clear: Tensor
    """(1, h, w) on the plate: 1 where nothing covers the face."""
    recolour_mouth: Callable[[Tensor], Tensor] | None


class Surveyor:
    """For one portrait on one actor in one scene."""

    def __init__(self, portrait: BareFace, looks: Looks, device: torch.device) -> None:
        self._device = device
        self._relighter = Relighter(portrait.look, portrait.known, looks.at_rest, device)
        self._foreground = Foreground(looks.usual, device)

    def __call__(self, moment: Moment, actor: Actor, grid: Grid, patch: Tensor, clear: Tensor) -> Survey:
        """`patch` is the plate on `grid`, and `clear` is what the editor's holdout leaves of it."""
        landmarks = grid.place(actor.landmarks * (1, 1, grid.scale))
        hands = self._upload(hand_shapes(actor.hands, grid))
        unwrapping = self._upload(atlas.spread(grid.to_unit(actor.landmarks)))
        texture, hands, seen = sample(torch.cat([patch, hands, clear]), unwrapping).split([3, 1, 1])
        seen = seen * self._upload(atlas.visibility(landmarks, grid.width, grid.height))
        if moment.holdout is None and (strength := moment.values["keep_occluders"]):
            in_front = strength * self._foreground.find(texture, seen, hands)
            seen = seen * (1 - in_front)
            clear = 1 - sample(in_front, self._upload(atlas.locate(landmarks, grid.height, grid.width)))

        relighter, strength = self._relighter, moment.values["relight"]
        level = relighter.level(texture, seen)
        light = relighter.light(texture, seen) - level + relighter.creases(texture, seen)
        return Survey(
            relighter.haze(strength),
            strength * level,
            strength * light,
            clear,
            partial(relighter.mouth_in_plate, level) if strength else None,
        )

    def _upload(self, array: np.ndarray) -> Tensor:
        return upload(array, self._device)
