"""Posing the portrait's mesh on each frame."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from ...face.portrait import Portrait
from ...face.pose import head_pose
from ...face.topology import POINTS_68
from ...imaging.geometry import Pose, smoothstep
from ...motion.best_frame import choose_reference, face_distances
from ...spec.job import Face
from ...tracking.track import Appearance, Track
from ..interface import Generated, MotionRequest
from .expression import Retargeter, eye_opening
from .surface import MeshFace, Surface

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

    def __init__(
        self, face: Face, portrait: Portrait, track: Track, in_shot: bool, device: torch.device
    ) -> None:
        self._face, self._track, self._in_shot, self._device = face, track, in_shot, device
        self._portrait = portrait
        self._surface = Surface(portrait.landmarks.astype(np.float64))
        self.extent = self._surface.extent()
        self._scenes: dict[Appearance, _Scene] = {}

    def reference(self, frame: int) -> int:
        return self._scene(frame).reference

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]:
        return [self._generate(request) for request in requests]

    def _generate(self, request: MotionRequest) -> MeshFace:
        scene, segment = self._scene(request.frame), self._track.segment_at(request.frame)
        causal = self._face.option("smoothing") == "causal"
        landmarks, quick = (
            segment.smoothed(request.frame, alpha, causal)
            for alpha in (request.ema_alpha, 1 - (1 - request.ema_alpha) ** 3)
        )
        actor = head_pose(landmarks)
        expression = scene.retarget(
            actor.remove(landmarks), request.expression, self._face.option("relative"), actor.remove(quick)
        )
        pose = (
            self._in_plate(actor, scene, request.head)
            if self._in_shot
            else self._in_portrait(actor, scene, request.head)
        )
        corners, values = self._surface.deform(expression, pose, anchored=not self._in_shot)
        # A lid stretched over the whole eye is a smear of lashes, and a closed eye shows nobody's likeness.
        left, right = (1 - smoothstep(expression.openness, 0.12, 0.35)).tolist()
        posed = pose.place(self._surface.sculpted(expression, not self._in_shot))[:, :2]
        return MeshFace(
            corners,
            values,
            self._device,
            self._surface.pose.scale / pose.scale,
            landmarks[POINTS_68, :2],
            posed,
            min(2 * request.expression, 1),
            (left, right),
        )

    def _in_plate(self, actor: Pose, scene: _Scene, strength: float) -> Pose:
        """The actor's pose. Only its turn from the reference can be weakened: the rest pins it in place."""
        turn = cv2.Rodrigues(scene.pose.rotation.T @ actor.rotation)[0].ravel() * (1, 1, 0)
        return actor._replace(rotation=actor.rotation @ cv2.Rodrigues((strength - 1) * turn)[0])

    def _in_portrait(self, actor: Pose, scene: _Scene, strength: float) -> Pose:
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

    def _scene(self, frame: int) -> _Scene:
        appearance = self._track.appearance_at(frame)
        if appearance not in self._scenes:
            self._scenes[appearance] = self._study(appearance)
        return self._scenes[appearance]

    def _study(self, appearance: Appearance) -> _Scene:
        reference = choose_reference(self._face, face_distances(appearance, self._portrait.landmarks))
        openings = [
            eye_opening(segment.shape(frame)) for segment in appearance.segments for frame in segment.frames
        ]
        segment = self._track.segment_at(reference)
        retarget = Retargeter(
            self._surface.shape, segment.shape(reference), np.percentile(openings, 65, 0), self._in_shot
        )
        return _Scene(reference, segment.pose(reference), retarget)


def _limit(vector: np.ndarray, longest: float) -> np.ndarray:
    """The vector, eased so that it never passes `longest`."""
    return vector / (1 + (np.linalg.norm(vector) / longest) ** 4) ** 0.25
