"""Reading one frame's plate for its light and for what stands in front of the face."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..face import atlas
from ..imaging.tensors import Grid, sample, upload
from .inputs import Actor, FrameInputs, Looks
from .stages.foreground import Foreground, hand_shapes
from .stages.relight import Relighter


class View(NamedTuple):
    """The actor's face on one frame, as atlases."""

    texture: Tensor
    seen: Tensor
    """1 where `texture` shows the face itself."""
    in_front: Tensor


class Survey(NamedTuple):
    haze: tuple[Tensor, Tensor]
    level: Tensor
    light: Tensor
    """The atlas of log gains on top of `level`."""
    clear: Tensor
    """(1, h, w) on the plate: 1 where nothing covers the face."""
    recolour_mouth: Callable[[Tensor], Tensor] | None


class PlateAnalyser:
    """For one portrait on one actor in one scene."""

    def __init__(self, portrait: np.ndarray, known: np.ndarray, looks: Looks, device: torch.device) -> None:
        """`portrait` and `known` are as `Relighter` takes them."""
        self._device = device
        self.relighter = Relighter(portrait, known, looks.at_rest, device)
        self._foreground = Foreground(looks.usual, device)

    def view(self, actor: Actor, grid: Grid, patch: Tensor, clear: Tensor, keep_occluders: float) -> View:
        """`patch` is the plate on `grid`, and `clear` is what the editor's holdout leaves of it."""
        hands = self._upload(hand_shapes(actor.hands, grid))
        unwrapping = self._upload(atlas.spread(grid.to_unit(actor.landmarks)))
        texture, hands, seen = sample(torch.cat([patch, hands, clear]), unwrapping).split([3, 1, 1])
        seen = seen * self._upload(atlas.visibility(_on_grid(actor, grid), grid.width, grid.height))
        in_front = (
            keep_occluders * self._foreground.find(texture, seen, hands) if keep_occluders else 0 * seen
        )
        return View(texture, seen * (1 - in_front), in_front)

    def survey(self, moment: FrameInputs, actor: Actor, grid: Grid, patch: Tensor, clear: Tensor) -> Survey:
        keep_occluders = moment.values["keep_occluders"] if moment.holdout is None else 0
        texture, seen, in_front = self.view(actor, grid, patch, clear, keep_occluders)
        if keep_occluders:
            clear = 1 - sample(
                in_front, self._upload(atlas.locate(_on_grid(actor, grid), grid.height, grid.width))
            )
        relighter, strength = self.relighter, moment.values["relight"]
        level = relighter.level(texture, seen)
        light = relighter.light(texture, seen) - level + relighter.creases(texture, seen)
        recolour = partial(relighter.mouth_in_plate, level) if strength else None
        return Survey(relighter.haze(strength), strength * level, strength * light, clear, recolour)

    def _upload(self, array: np.ndarray) -> Tensor:
        return upload(array, self._device)


def _on_grid(actor: Actor, grid: Grid) -> np.ndarray:
    return grid.place(actor.landmarks * (1, 1, grid.scale))
