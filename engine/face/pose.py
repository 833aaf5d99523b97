"""A head's own frame, in which faces of any pose can be compared.

Its unit is the width of an average face; x runs right, y down, and z into the head.
"""

from functools import cache
from pathlib import Path

import numpy as np

from ..imaging.geometry import Pose, Similarity, as_complex, as_points
from ..imaging.raster import convex_hull
from .topology import MESH_POINTS, OUTLINE, RIGID, ribbon, skin_triangles

LEFT_TEMPLE, RIGHT_TEMPLE = 234, 454
MEAN_FACE = Path(__file__).parent / "mean_face.npy"
FRONTAL = np.array([0.0, 0.0, 1.0])
"""The camera's line of sight, in the frame of a head that faces it."""


@cache
def mean_face() -> np.ndarray:
    """The average face at rest: (468, 3)."""
    return np.load(MEAN_FACE).astype(np.float64)


@cache
def opposites() -> np.ndarray:
    """(468,): the landmark that each becomes in a mirror."""
    face, triangles = mean_face(), skin_triangles()
    # The two lips lie together, so each landmark is known by its neighbours' place too.
    around = np.zeros_like(face)
    np.add.at(around, triangles, face[triangles].mean(1, keepdims=True))
    places = np.hstack([face, around / np.bincount(triangles.ravel())[:, None]])
    reflected = places * np.tile((-1, 1, 1), 2)
    return (np.square(reflected).sum(1) - 2 * places @ reflected.T).argmin(1)


def mirrored(shape: np.ndarray) -> np.ndarray:
    """A shape's mirror image: (468, 3)."""
    return shape[opposites()] * (-1, 1, 1)


def symmetric(shape: np.ndarray) -> np.ndarray:
    """(468, 3): the mean of a shape and its mirror image."""
    return (shape[:MESH_POINTS] + mirrored(shape)) / 2


def head_pose(landmarks: np.ndarray) -> Pose:
    return Pose.fit(mean_face()[RIGID], landmarks[RIGID].astype(np.float64))


def shape_of(landmarks: np.ndarray) -> np.ndarray:
    return head_pose(landmarks).remove(landmarks)


def degrees_between(direction: np.ndarray, other: np.ndarray) -> float:
    """For two unit vectors."""
    return float(np.degrees(np.arccos(np.clip(direction @ other, -1, 1))))


def turn_away(pose: Pose) -> float:
    """Degrees between the way a head faces and the camera."""
    return degrees_between(pose.rotation[2], FRONTAL)


def face_crop(landmarks: np.ndarray, widths: float) -> Similarity:
    """A square of so many face widths that follows the skull and ignores the expression."""
    pose = head_pose(landmarks)
    across, down = as_complex(pose.rotation.T[:2])
    turn = np.exp(1j * np.angle(across - 1j * down))  # In profile, only the second shows.
    return Similarity(complex(turn * pose.scale * widths / 2), complex(as_complex(pose.shift)))


def silhouetted(landmarks: np.ndarray) -> np.ndarray:
    """The landmarks, with any of the outline that a turn hides behind the cheek moved out to its edge."""
    centre = as_complex(landmarks[OUTLINE]).mean()
    rays = as_complex(landmarks[OUTLINE]) - centre
    hull = as_complex(convex_hull(landmarks[_cheeks()])) - centre
    normals = 1j * (np.roll(hull, 1) - hull)
    reach = ((rays[:, None] * normals.conj()).real / ((hull * normals.conj()).real + 1e-9)).max(1)
    moved = landmarks.copy()
    moved[OUTLINE, :2] = as_points(centre + rays / np.clip(reach, 0.5, 1))
    return moved


@cache
def _cheeks() -> np.ndarray:
    """Every landmark but those of the nose and lips, which can stand out beyond the silhouette."""
    return np.union1d(OUTLINE, np.flatnonzero(np.abs(mean_face()[:, 0]) > 0.2))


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
