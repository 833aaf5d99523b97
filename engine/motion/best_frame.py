"""Best frame selection: the frame that relative motion is measured from."""

from collections.abc import Mapping

import numpy as np

from ..core.spec.job import Face
from ..face.pose import head_pose, shape_of
from ..face.topology import POINTS_68
from .performance import Performance, Scene

MOUTH_OF_68 = slice(48, 68)
TURN_WEIGHT = 0.15
"""How much the way a head faces counts beside its expression."""


def choose_reference(face: Face, distances: Mapping[int, float]) -> int:
    """The editor's frame if it is one of a scene's, and otherwise the one nearest the portrait."""
    chosen = face.option("reference")
    return chosen if chosen in distances else min(distances, key=distances.__getitem__)


def face_distances(performance: Performance, scene: Scene, portrait: np.ndarray) -> dict[int, float]:
    """Eq. 18 on landmarks, for each frame of a scene.

    Only the mouth and the pose are compared with the portrait's. The rest is compared with the actor's own
    usual face, or a portrait with low brows would make a frown the actor's rest.
    """
    frames = scene.frames
    faces = np.array([performance.landmarks(frame) for frame in frames])
    poses = list(map(head_pose, faces))
    shapes = np.array([pose.remove(face[POINTS_68])[:, :2] for pose, face in zip(poses, faces, strict=True)])
    wanted, mouth = np.median(shapes, 0), shape_of(portrait)[POINTS_68[MOUTH_OF_68], :2]
    wanted[MOUTH_OF_68] = mouth - mouth.mean(0) + wanted[MOUTH_OF_68].mean(0)
    turns = np.array([pose.rotation[2] for pose in poses]) - head_pose(portrait).rotation[2]
    guessed = np.array([not performance.is_measured(frame) for frame in frames])
    distances = np.square(shapes - wanted).sum((1, 2)) + TURN_WEIGHT * np.square(turns).sum(1) + guessed
    return dict(zip(frames, distances.tolist(), strict=True))
