"""Giving the portrait's head the actor's movement."""

from typing import NamedTuple

import cv2
import numpy as np

from ..face.skull import NECK_TOP
from ..imaging.geometry import Pose, Similarity

MAX_TURN = np.radians(30)
"""One picture cannot show a head from further round than this."""
MAX_TRAVEL, MAX_APPROACH = 0.55, 0.18
"""In face widths, and as the log of its size. They are small, as what a person uncovers is made up."""
BODY_SHARE = 0.8
"""Of the head's travel. The neck bends for the rest."""


class HeadMotion(NamedTuple):
    pose: Pose
    body: Similarity | None = None
    """How the shoulders move in the portrait. None in a shot, where they are the actor's."""


def as_filmed(actor: Pose, reference: Pose, strength: float) -> HeadMotion:
    """The actor's pose. Only its turn from the reference can be weakened: the rest pins it in place."""
    turn = _turn(reference, actor) * (1, 1, 0)
    return HeadMotion(actor._replace(rotation=actor.rotation @ cv2.Rodrigues((strength - 1) * turn)[0]))


def in_portrait(
    own: Pose,
    actor: Pose,
    reference: Pose,
    strength: float,
    relative: bool,
    added: np.ndarray | None,
    views: np.ndarray,
) -> HeadMotion:
    """`added` is more turn, as `angles_between` gives it. The head turns freely as far as its `views`."""
    turn = strength * _turn(reference if relative else own, actor)
    if added is not None:
        turn -= np.radians(added)
    # A head that is already turned has less far to go that way, and the other way a hidden side to stretch.
    axis = turn[:2] / (np.linalg.norm(turn[:2]) + 1e-9)
    already = cv2.Rodrigues(own.rotation)[0].ravel()[:2] @ axis
    ahead = np.arcsin(np.clip(views[:, 1::-1] * (1, -1) @ axis, -1, 1))
    free = axis * np.clip(ahead.max() - ahead[0], 0, np.linalg.norm(turn[:2]))
    turn[:2] = free + _limited(turn[:2] - free, max(MAX_TURN - max(already / 2, -already), MAX_TURN / 3))
    rotation = own.rotation @ cv2.Rodrigues(turn)[0]

    moved = strength * (actor.place(NECK_TOP) - reference.place(NECK_TOP))[:2] / reference.scale
    travel = own.scale * _limited(moved, MAX_TRAVEL)
    zoom = float(np.exp(_limited(strength * np.log(np.array(actor.scale / reference.scale)), MAX_APPROACH)))
    neck = own.place(NECK_TOP)
    pose = Pose(
        rotation, zoom * own.scale, neck + np.append(travel, 0) - zoom * own.scale * rotation @ NECK_TOP
    )
    return HeadMotion(pose, Similarity(zoom, complex(*(BODY_SHARE * travel + (1 - zoom) * neck[:2]))))


def angles_between(start: Pose, end: Pose) -> np.ndarray:
    """Degrees: up, to the picture's right, and anticlockwise."""
    return -np.degrees(_turn(start, end))


def _turn(start: Pose, end: Pose) -> np.ndarray:
    """The rotation vector, in the head's frame: pitch, yaw and roll."""
    return cv2.Rodrigues(start.rotation.T @ end.rotation)[0].ravel()


def _limited(vector: np.ndarray, longest: float) -> np.ndarray:
    """The vector, eased so that it never passes `longest`."""
    return vector / (1 + (np.linalg.norm(vector) / longest) ** 4) ** 0.25
