"""Giving the portrait's face the actor's expression. Shapes are (478, 3), in the head's own frame."""

from abc import ABC, abstractmethod
from functools import cache
from typing import ClassVar, NamedTuple

import numpy as np

from ..face.brows import frown
from ..face.evidence import acting, evident_moves
from ..face.gaps import lid_gaps, lip_gaps, lip_handles, with_lid_gaps, with_lip_gaps
from ..face.head import bend, unbent
from ..face.influence import influence
from ..face.measures import CORNERS, NARROWEST_REST, eye_opening, eye_openness, eye_widths, iris_offsets
from ..face.pose import degrees_between, head_pose, mean_face, shape_of, symmetric
from ..face.reconstruction import Reconstruction, nearness
from ..face.rig import calmness, face_rig
from ..face.topology import BROWS, IRISES, LOWER_LIP, MESH_POINTS, OUTLINE, UPPER_LIP
from ..imaging.geometry import Pose, smoothstep
from .controls import OPEN_PERCENTILE
from .head import HeadMotion, as_filmed, in_portrait

GAZE_GAIN = 1.3
"""The tracker stops short of an iris that is far to one side."""
FURTHEST_GAZE = (0.24, 0.2)
"""In eye widths. A portrait that already looks aside would be left with only the whites."""
MOUTH_SCALE = (0.9, 1.15)
"""Limits of the new mouth's width against the actor's, whose teeth it shows."""
SKEWING_TURN = (4.0, 16.0)
"""Degrees. The tracker bends a turned face, so beyond these only what the rig's controls explain is taken."""
LIKE_POSES = np.radians(15)
"""The sigma of the turn over which the tracker errs alike."""
ACTORS_LIDS = 0.8
"""The share of the lids' opening that is the actor's if they hold any expression: the rig misses a stare."""
FROWN_SAMPLES = 40
ACTORS_BROWS = 0.9
"""In a shot, the share of the brows' height and the lids' opening that is the actor's if they frown
throughout, since that passes for rest."""


class Shares(NamedTuple):
    """How `likeness` shares out a face's standing expression, each from 0 to 1. Changes are always taken."""

    portrait: float
    """Of the expression that the portrait was photographed with."""
    actor: float
    """Of the expression that the actor holds through the scene."""


AS_PHOTOGRAPHED = Shares(1.0, 0.0)


class Expression(NamedTuple):
    shape: np.ndarray
    openness: np.ndarray
    """(2,): each eye's opening against its opening at rest."""


@cache
def _rim() -> np.ndarray:
    """(468, 1): 1 on the outline, dying away towards the nose."""
    return influence(OUTLINE, 0.35).sum(1, keepdims=True)


@cache
def _brows() -> np.ndarray:
    return influence(BROWS.ravel(), 0.1).sum(1)


class Retargeter(ABC):
    """The result is the portrait at rest with the actor's whole expression, even if neither is ever at rest.

    The gaps between lips and between lids are not left to that sum, or they would never quite close.
    """

    whole_head: ClassVar[bool]
    """Whether hair and shoulders move too, on the portrait's own pixels. If not, the canvas is the plate."""
    _own_expression: np.ndarray

    def __init__(
        self, person: Reconstruction, portrait: np.ndarray, scene: np.ndarray, reference: np.ndarray
    ) -> None:
        """The last three are landmarks: the portrait's, and the actor's on many frames and on the best."""
        self._person, self._portrait, self._reference = person, shape_of(portrait), shape_of(reference)
        self._reference_direction = head_pose(reference).rotation[2]

    def __call__(
        self,
        shapes: np.ndarray,
        direction: np.ndarray,
        strength: float,
        shares: Shares,
        relative: bool = True,
    ) -> Expression:
        """`shapes` are the actor's smoothed, and smoothed less for lips and lids, which can meet for a frame.

        They are seen from `direction`.
        """
        actor, quick = shapes
        rest, actors_rest = self._rests(direction)
        base = rest + shares.portrait * self._own_expression
        mesh = base + (
            self._change(actor[:MESH_POINTS], actors_rest, shares, direction)
            if relative
            else actor[:MESH_POINTS] - base
        )

        mouth_scale = np.clip(_mouth_width(rest) / _mouth_width(actors_rest), *MOUTH_SCALE)
        mesh = with_lip_gaps(mesh, mouth_scale * lip_gaps(quick) + lip_gaps(rest - actors_rest) * (0, 0, 1))
        openness = eye_openness(quick, np.maximum(self._open_eyes(actors_rest), NARROWEST_REST))
        mesh = with_lid_gaps(mesh, _lid_gaps(base, openness))

        mesh = base + strength * (mesh - base)
        shape = self._with_irises(mesh, self._gaze(quick, strength))
        return Expression(shape, np.maximum(1 + strength * (openness - 1), 0))

    @abstractmethod
    def shares(self, likeness: float) -> Shares: ...

    @abstractmethod
    def head(
        self,
        own: Pose,
        actor: Pose,
        reference: Pose,
        strength: float,
        relative: bool,
        added: np.ndarray | None,
        views: np.ndarray,
    ) -> HeadMotion:
        """Where the portrait's head goes, from its `own` pose. `added` is a keyed turn, in degrees.

        `views` are the (N, 3) directions that the person's pictures show them from.
        """

    @abstractmethod
    def _rests(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The person and the actor at rest."""

    @abstractmethod
    def _change(
        self, actor: np.ndarray, rest: np.ndarray, shares: Shares, direction: np.ndarray
    ) -> np.ndarray: ...

    @abstractmethod
    def _gaze(self, actor: np.ndarray, strength: float) -> np.ndarray: ...

    def _open_eyes(self, rest: np.ndarray) -> np.ndarray:
        """(2,): the `eye_opening` of the actor at `rest`."""
        return eye_opening(rest)

    def _with_irises(self, mesh: np.ndarray, gaze: np.ndarray) -> np.ndarray:
        """The portrait's irises keep their size, and move by `gaze` eye widths."""
        centres = mesh[CORNERS].mean(1)
        own = iris_offsets(self._portrait)
        furthest = np.maximum(np.abs(own), FURTHEST_GAZE)
        centres[:, :2] += np.clip(own + gaze, -furthest, furthest) * eye_widths(mesh)[:, None]
        centres[:, 2] += (self._portrait[IRISES] - self._portrait[CORNERS].mean(1))[:, 2]
        irises = self._portrait[MESH_POINTS:].reshape(2, 5, 3)
        return np.concatenate([mesh, *(irises - irises[:, :1] + centres[:, None])])


class OnActorsHead(Retargeter):
    """The person's own head, with the actor's pose, teeth and eye line."""

    whole_head = False

    def __init__(
        self, person: Reconstruction, portrait: np.ndarray, scene: np.ndarray, reference: np.ndarray
    ) -> None:
        super().__init__(person, portrait, scene, reference)
        self._own_expression = symmetric(evident_moves(portrait[None])[0])
        shapes = np.array([*map(unbent, scene)])
        expressions = evident_moves(scene, is_one_scene=True)
        self._actors_rests, self._calmness = shapes - expressions, calmness(expressions)
        self._directions = np.array([head_pose(face).rotation[2] for face in scene])
        self._actors_brows = ACTORS_BROWS * np.median(
            [*map(frown, scene[:: len(scene) // FROWN_SAMPLES + 1])]
        )
        self._actors_lids = max(self._actors_brows, ACTORS_LIDS * np.median(acting(scene)))
        self._held = self._reference[:MESH_POINTS] - self._actors_rest(self._reference_direction)

    def shares(self, likeness: float) -> Shares:
        """At the middle, the actor's expression alone."""
        return Shares(max(2 * likeness - 1, 0), min(2 - 2 * likeness, 1))

    def head(
        self,
        own: Pose,
        actor: Pose,
        reference: Pose,
        strength: float,
        relative: bool,
        added: np.ndarray | None,
        views: np.ndarray,
    ) -> HeadMotion:
        return as_filmed(actor, reference, strength)

    def _actors_rest(self, direction: np.ndarray) -> np.ndarray:
        """The actor at rest, from frames of about that direction, so that the tracker's errors cancel."""
        return bend(direction) + np.average(
            self._actors_rests, 0, self._calmness * nearness(self._directions, direction, LIKE_POSES)
        )

    def _rests(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        actors = self._actors_rest(direction)
        change = self._person.rest(direction) - actors
        change[:, 1] *= 1 - self._actors_brows * _brows()
        change = with_lid_gaps(change, (1 - self._actors_lids) * lid_gaps(change))
        line = (change[UPPER_LIP] + change[LOWER_LIP]) / 2
        lips = (actors[UPPER_LIP] + actors[LOWER_LIP]) / 2
        scale = np.clip(np.ptp((lips + line)[:, 0]) / np.ptp(lips[:, 0]), *MOUTH_SCALE)
        # The line between the lips is the actor's, or their teeth would not fit it.
        wanted = line[3:-3].mean(0) + (scale - 1) * (lips - lips[3:-3].mean(0))
        return actors + change + lip_handles() @ np.tile((wanted - line) * (1, 1, 0), (2, 1)), actors

    def _change(
        self, actor: np.ndarray, rest: np.ndarray, shares: Shares, direction: np.ndarray
    ) -> np.ndarray:
        return actor - rest - (1 - shares.actor) * self._held

    def _gaze(self, actor: np.ndarray, strength: float) -> np.ndarray:
        return strength * (iris_offsets(actor) * (GAZE_GAIN, 1) - iris_offsets(self._portrait)).mean(0)


class OnOwnHead(Retargeter):
    """The portrait's whole head, which starts from the pose, expression and eye line that it has."""

    whole_head = True

    def __init__(
        self, person: Reconstruction, portrait: np.ndarray, scene: np.ndarray, reference: np.ndarray
    ) -> None:
        super().__init__(person, portrait, scene, reference)
        both = np.stack([self._portrait, self._reference])
        self._own_weights, self._held_weights = face_rig().weights(both)
        self._own_expression = face_rig().moves(self._own_weights)
        shapes = np.array([*map(shape_of, scene)])
        self._at_rest = self._portrait[:MESH_POINTS] - self._own_expression, face_rig().rest(shapes)
        self._rest_opening = np.percentile([*map(eye_opening, shapes)], OPEN_PERCENTILE, 0)

    def shares(self, likeness: float) -> Shares:
        """At the middle, both expressions."""
        return Shares(min(2 * likeness, 1), min(2 - 2 * likeness, 1))

    def head(
        self,
        own: Pose,
        actor: Pose,
        reference: Pose,
        strength: float,
        relative: bool,
        added: np.ndarray | None,
        views: np.ndarray,
    ) -> HeadMotion:
        return in_portrait(own, actor, reference, strength, relative, added, views)

    def _rests(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._at_rest

    def _open_eyes(self, rest: np.ndarray) -> np.ndarray:
        return self._rest_opening

    def _change(
        self, actor: np.ndarray, rest: np.ndarray, shares: Shares, direction: np.ndarray
    ) -> np.ndarray:
        turn = degrees_between(direction, self._reference_direction)
        change = actor - self._reference[:MESH_POINTS]
        # The tracker skews a turned head's outline. In a shot that is where the head is; alone, it shows.
        change += _rim() * (symmetric(change) - change)
        if doubt := smoothstep(np.array(turn), *SKEWING_TURN):
            explained = face_rig().moves(face_rig().weights(actor[None])[0] - self._held_weights)
            change += doubt * (symmetric(explained) - change)
        # A smile that the portrait already has is not added again.
        lacking = np.maximum(self._held_weights - shares.portrait * self._own_weights, 0)
        return change + shares.actor * face_rig().moves(lacking)

    def _gaze(self, actor: np.ndarray, strength: float) -> np.ndarray:
        return strength * GAZE_GAIN * (iris_offsets(actor) - iris_offsets(self._reference)).mean(0)


def _lid_gaps(base: np.ndarray, openness: np.ndarray) -> np.ndarray:
    """(2, 9, 3): the person's own, as open as the actor's."""
    own = lid_gaps(base)
    shut = np.maximum(1 - eye_opening(base) / NARROWEST_REST, 0)[:, None, None]
    return openness[:, None, None] * (own + shut * (lid_gaps(mean_face()) - own))


def _mouth_width(shape: np.ndarray) -> float:
    return np.ptp(shape[UPPER_LIP, 0])
