"""Posing the portrait's mesh on each frame."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...face.pose import head_pose, turn_away
from ...face.topology import POINTS_68
from ...imaging.geometry import Pose, smoothstep
from ...motion.best_frame import choose_reference, face_distances
from ...motion.performance import Scene
from ...motion.retargeting import AS_PHOTOGRAPHED, Expression, Retargeter
from ..interface import Generated, MotionRequest, Subject
from .side_views import SideViews
from .surface import Surface

SHUT_EYE = (0.35, 0.12)
"""Between these openings the actor's lids take over. A lid stretched over the eye smears its lashes."""
LOWERED_LID = (0.95, 0.8)
NEW_GAZE, NEW_OPENING = (0.03, 0.06), (0.12, 0.25)
"""Between these changes from a view's, in eye widths and as a log, its eyes no longer serve as they are."""
OWN_EYEBALLS = (48.0, 60.0)
"""Between these turns, an eye is too foreshortened to be drawn anew."""
STARING = (0.25, 0.4)
"""Between these logs of an eye's opening over a view's, most of it would have to be made up."""
WHOLE_EYEBALLS = (22.0, 32.0)
"""Between these turns of the portrait, it shows too little of its eyes to draw them from."""


class _Scene(NamedTuple):
    reference: int
    pose: Pose
    retarget: Retargeter


class MeshAnimator:
    batch_size = 1
    resolution = 1.0

    def __init__(self, subject: Subject) -> None:
        self._face, self._portrait, self._performance, self._retargeter, *_ = subject
        self._person = subject.sitting.head
        self._surface = Surface(self._portrait.landmarks.astype(np.float64))
        self._sides = SideViews(subject.sitting, self._surface)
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
            direction=actor.rotation[2],
        )
        expression = retarget(shapes, strength=strength)
        if change is not None:  # It is given in full, however strong the actor's expression is made.
            plain = expression if strength == 1 else retarget(shapes, strength=1)
            parts = zip(expression, retarget(shapes + change, strength=1), plain, strict=True)
            expression, strength = Expression(*(own + new - old for own, new, old in parts)), 1
        motion = scene.retarget.head(
            self._surface.pose,
            actor,
            scene.pose,
            settings["head"],
            self._face.option("relative"),
            turn,
            self._sides.directions,
        )
        lids = smoothstep(expression.openness, *SHUT_EYE)
        if self._retargeter.whole_head:
            eye_change, borrowed_eyes = self._surface.eye_change(expression), 0.0
            if self._is_still:  # Its own eyes have been painted for this very frame.
                lids = np.maximum(smoothstep(expression.openness, *LOWERED_LID), eye_change)
            expression, sides = self._sides.morph(expression, motion)
            posed = self._surface.posed(expression, motion)
        else:
            posed, sides = self._surface.posed(expression, motion), []
            eye_change, borrowed_eyes = self._eyeballs(posed)
        return Generated(
            partial(self._surface.warp, expression, motion),
            posed[:, :2],
            landmarks[POINTS_68, :2],
            spacing=self._surface.pose.scale / motion.pose.scale,
            needs_mouth=min(2 * strength, 1),
            needs_eyeballs=borrowed_eyes,
            redraws_eyeballs=eye_change * (not self._is_still),
            needs_lids=(float(lids[0]), float(lids[1])),
            shares=shares,
            head=None if self._retargeter.whole_head else posed,
            sides=sides,
        )

    def _eyeballs(self, posed: np.ndarray) -> tuple[float, float]:
        """In a shot: how far the person's own are drawn anew, and how far the actor's stand in.

        A view's own pixels serve for as long as they look the right way.
        """
        gaze, opening, turn = self._person.eye_change(posed)
        changed = max(
            smoothstep(gaze, *NEW_GAZE),
            smoothstep(abs(opening), *NEW_OPENING),
            smoothstep(turn, *OWN_EYEBALLS),
        )
        unseen = max(
            smoothstep(opening, *STARING),
            smoothstep(turn_away(head_pose(posed)), *OWN_EYEBALLS),
            smoothstep(turn_away(self._surface.pose), *WHOLE_EYEBALLS),
        )
        return float(changed), float(changed * unseen)

    def _study(self, scene: Scene) -> _Scene:
        reference = choose_reference(
            self._face, face_distances(self._performance, scene, self._portrait.landmarks)
        )
        faces = dict(
            zip(scene.frames, np.array([*map(self._performance.landmarks, scene.frames)]), strict=True)
        )
        retarget = self._retargeter(
            self._person, self._portrait.landmarks, np.array([*faces.values()]), faces[reference]
        )
        return _Scene(reference, head_pose(faces[reference]), retarget)
