"""Giving the portrait's face the actor's expression. Shapes are (478, 3), in the head's own frame."""

from abc import ABC, abstractmethod
from functools import cache
from typing import ClassVar, NamedTuple

import numpy as np

from ..face.brows import frown
from ..face.gaps import lid_gaps, lip_gaps, lip_handles, with_lid_gaps, with_lip_gaps
from ..face.influence import influence
from ..face.measures import CORNERS, NARROWEST_REST, eye_opening, eye_openness, eye_widths, iris_offsets
from ..face.pose import mean_face, symmetric
from ..face.rig import face_rig
from ..face.topology import BROWS, IRISES, LOWER_LIP, MESH_POINTS, OUTLINE, UPPER_LIP
from ..imaging.geometry import Pose, smoothstep
from .controls import OPEN_PERCENTILE
from .head import HeadMotion, as_filmed, in_portrait

GAZE_GAIN = 1.3
"""The tracker stops short of an iris that is far to one side."""
FURTHEST_GAZE = (0.19, 0.2)
"""In eye widths. A portrait that already looks aside would be left with only the whites."""
MOUTH_SCALE = (0.98, 1.1)
"""Limits of the new mouth's width against the actor's, whose teeth it shows."""
SKEWING_TURN = (4.0, 16.0)
"""Degrees. The tracker bends a turned face, so beyond these only what the rig's controls explain is taken."""
OUTLINE_REACH = 0.12
"""In face widths: how far in from the plate's outline the shape has become the portrait's."""
ACTORS_BROWS = (0.2, 0.9)
"""In a shot, the share of the brows' height that is the actor's: with no frown at rest, and with one.
A frown that is held throughout passes for rest."""
OWN_LIDS = 0.4
"""The share of the lids' shape that is the portrait's there."""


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


class _Handles(NamedTuple):
    """(468, N) each: how the skin follows these landmarks."""

    outline: np.ndarray
    rim: np.ndarray


@cache
def _handles() -> _Handles:
    return _Handles(
        influence(OUTLINE, OUTLINE_REACH),
        influence(OUTLINE, 0.35).sum(1, keepdims=True),
    )


class Retargeter(ABC):
    """The result is the portrait at rest with the actor's whole expression, even if neither is ever at rest.

    The gaps between lips and between lids are not left to that sum, or they would never quite close.
    """

    whole_head: ClassVar[bool]
    """Whether hair and shoulders move too, on the portrait's own pixels. If not, the canvas is the plate."""
    _rest_opening: np.ndarray

    def __init__(self, portrait: np.ndarray, scene: np.ndarray, reference: np.ndarray) -> None:
        """`scene` is the actor's shape on many frames, and `reference` that on the best frame."""
        self._portrait, self._reference, self._actor_rest = portrait, reference, face_rig().rest(scene)
        self._own_weights, self._held_weights = face_rig().weights(np.stack([portrait, reference]))
        self._own_expression = face_rig().moves(self._own_weights)
        self._rest = portrait[:MESH_POINTS] - self._own_expression

    def __call__(
        self,
        shapes: np.ndarray,
        strength: float,
        shares: Shares,
        relative: bool = True,
        turn: float = 0.0,
    ) -> Expression:
        """`shapes` are the actor's smoothed, and smoothed less for lips and lids, which can meet for a frame.

        `turn` is how far their head is from its reference, in degrees.
        """
        actor, quick = shapes
        base = self._rest + shares.portrait * self._own_expression
        mesh = base + (
            self._change(actor[:MESH_POINTS], shares, turn) if relative else actor[:MESH_POINTS] - base
        )

        mouth_scale = np.clip(_mouth_width(self._rest) / _mouth_width(self._actor_rest), *MOUTH_SCALE)
        mesh = with_lip_gaps(mesh, mouth_scale * lip_gaps(quick))
        openness = eye_openness(quick, np.maximum(self._rest_opening, NARROWEST_REST))
        mesh = with_lid_gaps(mesh, self._lid_gaps(base, quick, openness))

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
    ) -> HeadMotion:
        """Where the portrait's head goes, from its `own` pose. `added` is a keyed turn, in degrees."""

    @abstractmethod
    def _change(self, actor: np.ndarray, shares: Shares, turn: float) -> np.ndarray: ...

    @abstractmethod
    def _gaze(self, actor: np.ndarray, strength: float) -> np.ndarray: ...

    def _lid_gaps(self, base: np.ndarray, actor: np.ndarray, openness: np.ndarray) -> np.ndarray:
        """(2, 9, 3)"""
        own = lid_gaps(base)
        shut = np.maximum(1 - eye_opening(base) / NARROWEST_REST, 0)[:, None, None]
        return openness[:, None, None] * (own + shut * (lid_gaps(mean_face()) - own))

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
    """The portrait's features within the actor's outline, with the actor's pose, teeth and eye line."""

    whole_head = False

    def __init__(self, portrait: np.ndarray, scene: np.ndarray, reference: np.ndarray) -> None:
        super().__init__(portrait, scene, reference)
        self._own_expression = _pinned(symmetric(self._own_expression))
        self._rest = self._actor_rest + self._identity_change()
        self._rest_opening = eye_opening(self._actor_rest)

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
    ) -> HeadMotion:
        return as_filmed(actor, reference, strength)

    def _identity_change(self) -> np.ndarray:
        """The change from the actor at rest to the portrait at rest, as far as the actor's head allows."""
        # What is lopsided in a portrait is mostly its angle, which must not survive into another pose.
        change = _pinned(symmetric(self._rest - self._actor_rest))
        change[:, 1] *= 1 - np.interp(frown(self._actor_rest), (0, 1), ACTORS_BROWS) * influence(
            BROWS.ravel(), 0.1
        ).sum(1)
        line = (change[UPPER_LIP] + change[LOWER_LIP]) / 2
        actors = (self._actor_rest[UPPER_LIP] + self._actor_rest[LOWER_LIP]) / 2
        scale = np.clip(np.ptp((actors + line)[:, 0]) / np.ptp(actors[:, 0]), *MOUTH_SCALE)
        # The line between the lips is the actor's, or their teeth would not fit it.
        wanted = line[3:-3].mean(0) + (scale - 1) * (actors - actors[3:-3].mean(0))
        return change + lip_handles() @ np.tile(wanted - line, (2, 1))

    def _change(self, actor: np.ndarray, shares: Shares, turn: float) -> np.ndarray:
        reference = self._reference[:MESH_POINTS]
        return actor - reference + shares.actor * (reference - self._actor_rest)

    def _gaze(self, actor: np.ndarray, strength: float) -> np.ndarray:
        return strength * (iris_offsets(actor) - iris_offsets(self._portrait)).mean(0)

    def _lid_gaps(self, base: np.ndarray, actor: np.ndarray, openness: np.ndarray) -> np.ndarray:
        """Near the actor's, whose eyeballs they show."""
        actors = lid_gaps(actor) * np.minimum(2 * openness, 1)[:, None, None]
        return actors + OWN_LIDS * (super()._lid_gaps(base, actor, openness) - actors)


class OnOwnHead(Retargeter):
    """The portrait's whole head, which starts from the pose, expression and eye line that it has."""

    whole_head = True

    def __init__(self, portrait: np.ndarray, scene: np.ndarray, reference: np.ndarray) -> None:
        super().__init__(portrait, scene, reference)
        self._rest_opening = np.percentile([eye_opening(shape) for shape in scene], OPEN_PERCENTILE, 0)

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
    ) -> HeadMotion:
        return in_portrait(own, actor, reference, strength, relative, added)

    def _change(self, actor: np.ndarray, shares: Shares, turn: float) -> np.ndarray:
        change = actor - self._reference[:MESH_POINTS]
        # The tracker skews a turned head's outline. In a shot that is where the head is; alone, it shows.
        change += _handles().rim * (symmetric(change) - change)
        if doubt := smoothstep(np.array(turn), *SKEWING_TURN):
            explained = face_rig().moves(face_rig().weights(actor[None])[0] - self._held_weights)
            change += doubt * (symmetric(explained) - change)
        # A smile that the portrait already has is not added again.
        lacking = np.maximum(self._held_weights - shares.portrait * self._own_weights, 0)
        return change + shares.actor * face_rig().moves(lacking)

    def _gaze(self, actor: np.ndarray, strength: float) -> np.ndarray:
        return strength * GAZE_GAIN * (iris_offsets(actor) - iris_offsets(self._reference)).mean(0)


def _pinned(change: np.ndarray) -> np.ndarray:
    """The jaw and the hairline are the plate's, so a change has to die away towards the outline."""
    return change - _handles().outline @ change[OUTLINE]


def _mouth_width(shape: np.ndarray) -> float:
    return np.ptp(shape[UPPER_LIP, 0])
