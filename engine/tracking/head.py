"""A head's own frame, in which faces of any pose can be compared.

Its unit is the width of an average face; x runs right, y down, and z into the head.
"""

from functools import cache

import numpy as np

from .. import assets
from ..geometry import Pose, Similarity, as_complex
from .faces import LANDMARK_SIZE
from .lite import run_model
from .topology import CHIN, OUTLINE, RIGID, ribbon

FOREHEAD, LEFT_TEMPLE, RIGHT_TEMPLE = 10, 234, 454


@cache
def mean_face() -> np.ndarray:
    """(468, 3): the landmark model's answer for an empty picture, turned to face the camera."""
    empty = np.zeros((LANDMARK_SIZE, LANDMARK_SIZE, 3), np.float32)
    face = run_model(assets.FACE_LANDMARKS, empty)[0].reshape(-1, 3).astype(np.float64)
    right = face[RIGHT_TEMPLE] - face[LEFT_TEMPLE]
    back = np.cross(right, face[CHIN] - face[FOREHEAD])
    axes = np.stack([axis / np.linalg.norm(axis) for axis in (right, np.cross(back, right), back)])
    face = face @ axes.T / np.linalg.norm(right)
    return face - (face.min(0) + face.max(0)) / 2


def head_pose(landmarks: np.ndarray) -> Pose:
    return Pose.fit(mean_face()[RIGID], landmarks[RIGID].astype(np.float64))


def shape_of(landmarks: np.ndarray) -> np.ndarray:
    return head_pose(landmarks).remove(landmarks)


def turn_away(pose: Pose) -> float:
    """Degrees between the way a head faces and the camera."""
    return float(np.degrees(np.arccos(np.clip(pose.rotation[2, 2], -1, 1))))


def face_crop(landmarks: np.ndarray, widths: float) -> Similarity:
    """A square of so many face widths that follows the skull and ignores the expression."""
    pose = head_pose(landmarks)
    turn = np.exp(1j * np.angle(as_complex(pose.rotation[:, 0])))
    return Similarity(complex(turn * pose.scale * widths / 2), complex(as_complex(pose.shift)))


def rings(points: np.ndarray, sizes: tuple[float, ...]) -> np.ndarray:
    """Copies of a face's outline, enlarged about its centre in x and y: (len(sizes) * 36, 2 or 3)."""
    outline = points[OUTLINE]
    outwards = (outline - outline.mean(0)) * (np.arange(points.shape[1]) < 2)
    return np.concatenate([outline + (size - 1) * outwards for size in sizes])


def ring_triangles(first_vertex: int, count: int) -> np.ndarray:
    """The triangles that join `count` of `rings` to the face, the outermost first."""
    loops = [OUTLINE, *(first_vertex + np.arange(count * len(OUTLINE)).reshape(count, -1))]
    closed = [np.append(loop, loop[0]) for loop in loops]
    return np.concatenate([ribbon(closed[ring + 1], closed[ring]) for ring in reversed(range(count))])


def far_to_near(triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    return triangles[np.argsort(-points[triangles, 2].sum(1))]
