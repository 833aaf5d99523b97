"""Telling an expression from the way that a face is built. Faces are (T, 468 or 478, 3) landmarks."""

import numpy as np

from ..imaging.geometry import smoothstep
from .head import HALF_TURN, unbent
from .pose import head_pose, symmetric, turn_away
from .rig import face_rig, move_sizes

EVIDENT = (0.002, 0.0045)
"""The `move_sizes` that a face at rest can seem to have: a quarter of the London sitters pass the first."""
ACTING = (0.003, 0.008)
"""The same, for taking the actor's own relief, which costs more likeness when it is a mistake."""
TURNED_ERROR = 0.002
"""What a face at rest can seem to have on top of that, once it is half turned."""


def evident_moves(faces: np.ndarray, is_one_scene: bool = False) -> np.ndarray:
    """(T, 468, 3): each face's expression in the head's own frame, if it is too strong to be its build.

    Through a scene of strong expressions, the faint ones are taken to be real too.
    """
    rig, sizes = face_rig(), _sizes(faces)
    sizes = np.maximum(sizes, is_one_scene * np.median(sizes))
    return (
        rig.moves(rig.weights(np.array([*map(unbent, faces)]))) * smoothstep(sizes, *EVIDENT)[:, None, None]
    )


def acting(faces: np.ndarray) -> np.ndarray:
    """(T,): 1 where a face has an expression beyond doubt, and 0 where it may be at rest."""
    return smoothstep(_sizes(faces), *ACTING)


def _sizes(faces: np.ndarray) -> np.ndarray:
    """(T,): of what the two sides show alike. The rest is mostly the tracker's error on a turned head."""
    rig, turns = face_rig(), np.array([turn_away(head_pose(face)) for face in faces])
    sizes = move_sizes(rig.moves(rig.weights(np.array([symmetric(unbent(face)) for face in faces]))))
    return sizes - TURNED_ERROR * smoothstep(turns, HALF_TURN / 2, HALF_TURN)
