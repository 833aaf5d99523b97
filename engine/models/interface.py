"""What the compositor asks of a model, so that it need not know which one ran.

A generated face lives on a canvas. In `animate` the canvas is the portrait's own pixels; in a shot,
it is carried to the plate by `Generated.alignment`.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from ..imaging.geometry import Similarity
from ..imaging.tensors import Grid


class MotionRequest(NamedTuple):
    """What to generate."""

    frame: int
    head: float
    expression: float
    ema_alpha: float
    margin: float
    """How far beyond its landmarks, in face widths, the face is looked at. The rest need not be painted."""


class Warp(NamedTuple):
    flow: Tensor
    """(2, H, W): the portrait pixel that each sample comes from."""
    occlusion: Tensor
    """(1, H, W): low where the portrait has nothing to give."""


class Generated(Protocol):
    alignment: Similarity
    """From the canvas to the plate (eq. 10)."""
    spacing: float
    """Portrait pixels to each of the canvas's."""
    keypoints: np.ndarray
    """(K, 2): the actor's, in plate pixels."""
    landmarks: np.ndarray | None
    """(478, 2) on the canvas; None for a subject that is not a face."""
    needs_mouth: float
    """1 if the inside of the mouth must come from the actor, 0 if the model drew it."""
    needs_eyes: tuple[float, float]
    """The same for the left and right eye."""

    def warp(self, grid: Grid) -> Warp:
        """How the portrait moves, on a grid over the canvas."""

    def paint(self, grid: Grid) -> Tensor | None:
        """(4, H, W): the model's own low-resolution picture and how far it reaches. None if it only warps."""


class Animator(Protocol):
    """A model with one portrait prepared and one actor's motion described."""

    batch_size: int
    resolution: float
    """Portrait pixels to each pixel that the model paints."""
    extent: np.ndarray
    """(N, 2) portrait pixels, around all that moves in `animate`."""

    def reference(self, frame: int) -> int:
        """The reference frame of the scene that `frame` is in."""

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]: ...
