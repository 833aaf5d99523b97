"""Posing the portrait's mesh on each frame."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...face.pose import head_pose, shape_of
from ...face.topology import POINTS_68
from ...imaging.geometry import Pose, smoothstep
from ...motion.best_frame import choose_reference, face_distances
from ...motion.head import angles_between
from ...motion.performance import Scene
from ...motion.retargeting import AS_PHOTOGRAPHED, Expression, Retargeter
from ..interface import Generated, MotionRequest, Subject
from .surface import Surface, rasterise

SHUT_EYE = (0.35, 0.12)
"""Between these openings the actor's lids take over. A lid stretched over the eye smears its lashes."""
LOWERED_LID = (0.95, 0.8)


class _Scene(NamedTuple):
    reference: int
    pose: Pose
    retarget: Retargeter


class MeshAnimator:
    batch_size = 1
    resolution = 1.0

    def __init__(self, subject: Subject) -> None:
        self._face, self._portrait, self._performance, self._retargeter, *_ = subject
        self._surface = Surface(self._portrait.landmarks.astype(np.float64))
        self.extent = self._surface.extent()
        self._is_still = self._performance.is_still and self._retargeter.whole_head
        self._scene = cache(self._study)

    def reference(self, frame: int) -> int:
        return self._scene(self._performance.scene_at(frame)).reference

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]:
        return [*map(self._generate, requests)]

    def _generate(self, request: MotionRequest) -> Generated:
        frame, settings, change, turn, _ = request
        scene, alpha = self._scene(self._performance.scene_at(frame)), settings["ema_alpha"]
        causal = self._face.option("smoothing") == "causal"
        landmarks, quick = (
            self._performance.landmarks(frame, each, causal) for each in (alpha, 1 - (1 - alpha) ** 3)
        )
        assert landmarks is not None and quick is not None
        actor = head_pose(landmarks)
        # By choosing a reference, the editor says that the actor looks like the portrait there.
        shares = (
            AS_PHOTOGRAPHED if self._face.option("reference") else scene.retarget.shares(settings["likeness"])
        )
        strength, shapes = settings["expression"], np.array([actor.remove(landmarks), actor.remove(quick)])
        retarget = partial(
            scene.retarget,
            shares=shares,
            relative=self._face.option("relative"),
            turn=float(np.hypot(*angles_between(scene.pose, actor)[:2])),
        )
        expression = retarget(shapes, strength)
        if change is not None:  # It is given in full, however strong the actor's expression is made.
            plain = expression if strength == 1 else retarget(shapes, 1)
            parts = zip(expression, retarget(shapes + change, 1), plain, strict=True)
            expression, strength = Expression(*(own + new - old for own, new, old in parts)), 1
        motion = scene.retarget.head(
            self._surface.pose, actor, scene.pose, settings["head"], self._face.option("relative"), turn
        )
        corners, values = self._surface.deform(expression, motion)
        eye_change = self._surface.eye_change(expression)
        lids = smoothstep(expression.openness, *SHUT_EYE)
        if self._is_still:  # Its own eyes have been painted for this very frame.
            lids = np.maximum(smoothstep(expression.openness, *LOWERED_LID), eye_change)
        posed = self._surface.posed(expression, motion)[:, :2]
        return Generated(
            partial(rasterise, corners, values),
            posed,
            landmarks[POINTS_68, :2],
            spacing=self._surface.pose.scale / motion.pose.scale,
            needs_mouth=min(2 * strength, 1),
            needs_eyeballs=0 if self._retargeter.whole_head else min(2 * strength, 1),
            redraws_eyeballs=eye_change * (not self._is_still),
            needs_lids=(float(lids[0]), float(lids[1])),
            shares=shares,
        )

    def _study(self, scene: Scene) -> _Scene:
        reference = choose_reference(
            self._face, face_distances(self._performance, scene, self._portrait.landmarks)
        )
        faces = dict(
            zip(scene.frames, np.array([*map(self._performance.landmarks, scene.frames)]), strict=True)
        )
        shapes = np.array([*map(shape_of, faces.values())])
        retarget = self._retargeter(self._surface.shape, shapes, shape_of(faces[reference]))
        return _Scene(reference, head_pose(faces[reference]), retarget)
