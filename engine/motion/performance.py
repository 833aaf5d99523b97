"""How a subject moves, as the models take it. They never learn what it was made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..imaging.geometry import Similarity


@dataclass(eq=False)
class Scene:
    """What lies between two cuts. Smoothing and the best frame never reach beyond it."""

    stretches: list[range]
    """The unbroken runs of frames on which the subject performs."""
    studied: list[int] | None = None
    """Those that stand for the scene, if not all do. They stay the same as the edit reaches more of it."""

    @property
    def frames(self) -> list[int]:
        """The frames to take the best frame from, and all else that holds for the scene."""
        return self.studied or [frame for stretch in self.stretches for frame in stretch]


class Performance(Protocol):
    key: str
    """Changes whenever the performance does."""
    size: tuple[int, int]
    """The width and height of the picture that its positions are in."""
    scenes: list[Scene]
    is_face: bool
    """False when the subject is the whole picture: a body, or a cartoon."""
    is_still: bool
    """Whether every frame is the same picture."""

    def scene_at(self, frame: int) -> Scene: ...

    def landmarks(self, frame: int, alpha: float = 1.0, causal: bool = False) -> np.ndarray | None:
        """(478, 3), after temporal smoothing. None only if `is_face` is false and no face is in view."""

    def is_measured(self, frame: int) -> bool:
        """False where the landmarks only bridge a gap."""

    def crop(self, frame: int) -> Similarity:
        """A steady square around the face."""

    def pictures(self, frames: range) -> Iterator[np.ndarray]:
        """uint8 RGB of the subject, for a network to read. They may be smaller than `size`."""
