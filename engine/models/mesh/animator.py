"""Posing the portrait's mesh on each frame."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from ...face.pose import head_pose, shape_of
from ...face.topology import POINTS_68
from ...imaging.geometry import Pose, smoothstep
from ...motion.best_frame import choose_reference, face_distances
from ...motion.performance import Scene
from ..interface import Generated, MotionRequest, Subject
from .expression import Retargeter, eye_opening
from .surface import Surface, rasterise

PIVOT = np.array([0, 0.45, 0.3])
"""The top of the neck, in the head's frame."""
MAX_TURN = np.radians(30)
"""One picture cannot show a head from further round than this."""
MAX_TRAVEL = 0.12
"""In face widths. The shoulders stay still, so the head cannot go far."""


class _Scene(NamedTuple):
    reference: int
    pose: Pose
    retarget: Retargeter


class MeshAnimator:
    batch_size = 1
    resolution = 1.0

    def __init__(self, subject: Subject) -> None:
        self._face, self._portrait, self._performance, self._in_shot, *_ = subject
        self._surface = Surface(self._portrait.landmarks.astype(np.float64))
        self.extent = self._surface.extent()
        self._scene = cache(self._study)

    def reference(self, frame: int) -> int:
        return self._scene(self._performance.scene_at(frame)).reference

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]:
        return [self._generate(*request) for request in requests]

    def _generate(self, frame: int, settings: Mapping[str, float]) -> Generated:
        scene, alpha = self._scene(self._performance.scene_at(frame)), settings["ema_alpha"]
        causal = self._face.option("smoothing") == "causal"
        landmarks, quick = (
            self._performance.landmarks(frame, each, causal) for each in (alpha, 1 - (1 - alpha) ** 3)
        )
        assert landmarks is not None and quick is not None
        actor = head_pose(landmarks)
        expression = scene.retarget(
            actor.remove(landmarks),
            settings["expression"],
            self._face.option("relative"),
            actor.remove(quick),
        )
        pose = (
            self._pose_in_plate(actor, scene, settings["head"])
            if self._in_shot
            else self._pose_in_portrait(actor, scene, settings["head"])
        )
        corners, values = self._surface.deform(expression, pose, anchored=not self._in_shot)
        # A lid stretched over the whole eye is a smear of lashes, and a closed eye shows nobody's likeness.
        left, right = (1 - smoothstep(expression.openness, 0.12, 0.35)).tolist()
        posed = pose.place(self._surface.sculpted(expression, not self._in_shot))[:, :2]
        return Generated(
            partial(rasterise, corners, values),
            posed,
            landmarks[POINTS_68, :2],
            spacing=self._surface.pose.scale / pose.scale,
            needs_mouth=min(2 * settings["expression"], 1),
            needs_eyes=(left, right),
        )

    def _pose_in_plate(self, actor: Pose, scene: _Scene, strength: float) -> Pose:
        """The actor's pose. Only its turn from the reference can be weakened: the rest pins it in place."""
        turn = cv2.Rodrigues(scene.pose.rotation.T @ actor.rotation)[0].ravel() * (1, 1, 0)
        return actor._replace(rotation=actor.rotation @ cv2.Rodrigues((strength - 1) * turn)[0])

    def _pose_in_portrait(self, actor: Pose, scene: _Scene, strength: float) -> Pose:
        own = self._surface.pose
        start = scene.pose if self._face.option("relative") else own
        turn = cv2.Rodrigues(start.rotation.T @ actor.rotation)[0].ravel()
        rotation = (
            own.rotation
            @ cv2.Rodrigues(np.append(_limit(strength * turn[:2], MAX_TURN), strength * turn[2]))[0]
        )
        travel = _limit(strength * scene.pose.remove(actor.place(PIVOT)) - strength * PIVOT, MAX_TRAVEL) * (
            1,
            1,
            0,
        )
        return Pose(rotation, own.scale, own.place(PIVOT + travel) - own.scale * rotation @ PIVOT)

    def _study(self, scene: Scene) -> _Scene:
        reference = choose_reference(
            self._face, face_distances(self._performance, scene, self._portrait.landmarks)
        )
        faces = dict(
            zip(scene.frames, np.array([*map(self._performance.landmarks, scene.frames)]), strict=True)
        )
        usual = np.percentile([eye_opening(shape_of(face)) for face in faces.values()], 65, 0)
        retarget = Retargeter(self._surface.shape, shape_of(faces[reference]), usual, self._in_shot)
        return _Scene(reference, head_pose(faces[reference]), retarget)


def _limit(vector: np.ndarray, longest: float) -> np.ndarray:
    """The vector, eased so that it never passes `longest`."""
    return vector / (1 + (np.linalg.norm(vector) / longest) ** 4) ** 0.25
