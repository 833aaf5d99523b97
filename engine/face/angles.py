"""The angles that a head is photographed from, in an editor's words. Directions are `Reconstruction`'s."""

from typing import NamedTuple

import numpy as np

COVERED = np.radians(25)
"""A view shows a head well to about so far from its own direction."""
LACKING = np.radians(35)
"""From so far, the fill is plain to see."""


class Angle(NamedTuple):
    label: str
    phrase: str
    yaw: float
    """Degrees to the picture's right."""
    pitch: float = 0.0
    """Degrees up."""

    @property
    def direction(self) -> np.ndarray:
        yaw, pitch = np.radians([self.yaw, self.pitch])
        return np.array([np.sin(yaw), -np.sin(pitch) * np.cos(yaw), np.cos(pitch) * np.cos(yaw)])


ANGLES = (
    Angle("Front", "from the front", 0),
    Angle("Half left", "half turned to the picture's left", -42),
    Angle("Half right", "half turned to the picture's right", 42),
    Angle("Left profile", "in profile, facing left", -85),
    Angle("Right profile", "in profile, facing right", 85),
    Angle("Chin up", "with the chin raised", 0, 32),
    Angle("Chin down", "with the chin lowered", 0, -32),
)


def covered(views: np.ndarray) -> list[Angle]:
    """The angles that some of the (N, 3) directions show."""
    return [angle for angle in ANGLES if (views @ angle.direction).max() > np.cos(COVERED)]


def most_wanted(views: np.ndarray, poses: np.ndarray) -> Angle | None:
    """The angle that would bring a view nearest to those of the `poses` that have none near."""
    nearest = (poses @ views.T).max(1)
    lacking = nearest < np.cos(LACKING)
    gains = [(poses @ angle.direction - nearest)[lacking].clip(0).sum() for angle in ANGLES]
    return ANGLES[int(np.argmax(gains))] if max(gains) > 0 else None
