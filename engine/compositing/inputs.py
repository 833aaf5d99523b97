"""What the compositor is told about one face on one frame. Positions are in plate pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..models.interface import Generated

DRAFT_WIDTH = 96
"""Samples across the face in a draft."""


@dataclass(eq=False)
class Looks:
    """The actor in one scene, as float32 RGB atlases."""

    usual: np.ndarray
    at_rest: np.ndarray
    """With the reference frame's expression."""


class Actor(NamedTuple):
    landmarks: np.ndarray
    """(478, 3), as the plate shows them."""
    smoothed: np.ndarray
    width: float
    velocity: complex
    hands: np.ndarray
    """(N, 21, 2)"""
    looks: Looks


class FrameInputs(NamedTuple):
    plate: np.ndarray
    values: Mapping[str, float]
    """The keyable parameters."""
    actor: Actor | None
    """None for a subject that is not a face."""
    holdout: np.ndarray | None
    """Any size; white where the plate stays."""


class Mattes(NamedTuple):
    box: tuple[slice, slice]
    planes: np.ndarray
    """(3, h, w) uint8: mask, hull and occlusion."""


class Compositor(Protocol):
    def draft(self, moment: FrameInputs, generated: Generated) -> Any:
        """All that one frame can tell alone, at low resolution. None if the face is off the picture."""

    def finish(self, window: Sequence[Any], centre: int, output: np.ndarray) -> Mattes:
        """Paint the draft at `centre` into `output`, steadied by its neighbours."""


FINISHING = frozenset({"opacity", "keep_eyes", "keep_mouth", "grain", "deflicker"})
"""The parameters that drafts do not depend on, and that therefore reach no neighbouring frame."""
