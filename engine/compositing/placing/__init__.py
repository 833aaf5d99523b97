"""The third step: a `Placement` puts the new face in the picture, which is the plate or its own portrait."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from torch import Tensor

from ...models.interface import Generated
from ..drafts import DraftWindow, Limits, Site
from ..inputs import Mattes
from ..retouch.stage import Retouched
from ..showing import ActorPlanes
from ..tone import Tone

Paint = Callable[[Sequence[np.ndarray]], list[Mattes]]
"""Paints each frame's face into its picture."""


class Placement(Protocol):
    def site(self, retouched: Retouched, generated: Generated) -> Site | None:
        """Where the face goes, or None if it is off the picture."""

    def limits(
        self, retouched: Retouched, site: Site, actor: ActorPlanes[np.ndarray] | None
    ) -> Limits[np.ndarray]: ...

    def softness(self, window: DraftWindow) -> tuple[float, complex]:
        """The blur and the streak that suit the face to the picture, as `grain.softness` gives them."""

    def base(self, face: Tensor, under: Tensor, window: DraftWindow) -> Tensor:
        """The face as it was drawn, with whatever the pixels `under` it show better."""

    def suit(
        self,
        face: Tensor,
        under: Tensor,
        light: Tone | None,
        streak: complex,
        window: DraftWindow,
        limits: Limits[Tensor],
    ) -> Tensor:
        """The face in its `light`, made to suit the pixels `under` it."""

    def mask(
        self, window: DraftWindow, under: Tensor, limits: Limits[Tensor], atlas_places: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The mask and its guides, at any size."""

    def place(
        self, windows: Sequence[DraftWindow], outputs: Sequence[np.ndarray], paint: Paint
    ) -> list[Mattes]: ...
