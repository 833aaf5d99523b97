"""Giving the portrait's face the actor's expression. Shapes are (478, 3), in the head's own frame."""

from typing import NamedTuple

import numpy as np

from ...face.influence import influence
from ...face.pose import symmetric
from ...face.topology import (
    IRISES,
    LIPS,
    LOWER_LIDS,
    LOWER_LIP,
    MESH_POINTS,
    MOUTH,
    OUTLINE,
    UPPER_LIDS,
    UPPER_LIP,
)

SHUT = 0.04
"""The tracker leaves a closed eye's lids this far apart, as a share of the eye's width."""
WIDEST = 1.3
"""How much further than in the portrait an eye can open before it looks stretched."""
GAZE_GAIN = 1.3
"""The tracker stops short of an iris that is far to one side."""
SMILE_TAKEN = np.array([0.35, 0.7, 0])
"""How much of the width and the curve of the actor's mouth replaces the portrait's in a shot."""


class Expression(NamedTuple):
    shape: np.ndarray
    openness: np.ndarray
    """(2,): each eye's opening against the portrait's."""
    gaze: float
    """How far the irises have moved to the right, in eye widths."""


def eye_opening(shape: np.ndarray) -> np.ndarray:
    """(2,): each eye's height over its width."""
    height = (shape[LOWER_LIDS[:, 3:6], 1] - shape[UPPER_LIDS[:, 3:6], 1]).mean(1)
    return height / _eye_widths(shape)


def _eye_widths(shape: np.ndarray) -> np.ndarray:
    return np.linalg.norm(shape[UPPER_LIDS[:, -1]] - shape[UPPER_LIDS[:, 0]], axis=1) + 1e-6


def _mouth_line(shape: np.ndarray) -> np.ndarray:
    """(11, 3): the line between the lips, from its own middle."""
    line = (shape[UPPER_LIP] + shape[LOWER_LIP]) / 2
    return line - line[3:-3].mean(0)


def _fuller_lips(portrait: np.ndarray, actor: np.ndarray) -> np.ndarray:
    """(20, 3): the moves that bring lips which a grin has drawn thin halfway to the actor's."""
    own, actors = (shape[LIPS] - shape[MOUTH] for shape in (portrait, actor))
    return 0.5 * (actors - own) * (np.abs(actors[:, 1:2]) > np.abs(own[:, 1:2]))


def _gaze(shape: np.ndarray) -> float:
    return float(((shape[IRISES, 0] - shape[UPPER_LIDS[:, [0, -1]], 0].mean(1)) / _eye_widths(shape)).mean())


class Retargeter:
    """The portrait keeps its proportions, and changes as the actor has changed since the reference.

    The gaps between lips and between lids are not left to that, or they would never quite close.
    """

    def __init__(
        self, portrait: np.ndarray, reference: np.ndarray, usual_opening: np.ndarray, in_shot: bool
    ) -> None:
        self._portrait, self._reference = portrait, reference
        self._usual_opening = np.maximum(usual_opening, 0.2)
        self._lips = influence(np.concatenate([UPPER_LIP, LOWER_LIP]), 0.45)
        self._lids = influence(np.concatenate([UPPER_LIDS, LOWER_LIDS]).ravel(), 0.11)
        # The tracker skews a turned head's outline. In a shot that is where the head is; alone, it shows.
        self._rim = (not in_shot) * influence(OUTLINE, 0.35).sum(1, keepdims=True)
        self._rest = self._set_into(reference) if in_shot else portrait
        # In a shot the eye line is the actor's. A portrait on its own keeps the one that it has.
        self._gaze_origin = _gaze(portrait if in_shot else reference)
        # The opening scales with the mouth, so that the actor's teeth keep their shape in it.
        own_width, actors_width = (np.ptp(shape[UPPER_LIP, 0]) for shape in (self._rest, reference))
        self._mouth_ratio = np.clip(own_width / actors_width, 0.9, 1.2)

    def _set_into(self, actor: np.ndarray) -> np.ndarray:
        """The portrait's shape, as it has to be to sit in this actor's head."""
        shape = self._portrait.copy()
        mesh = shape[:MESH_POINTS]
        # What is lopsided in a portrait is mostly its angle, which must not survive into another pose.
        mesh[:] = actor[:MESH_POINTS] + symmetric(shape - actor)
        # The jaw and the hairline are the plate's, so the face has to end where the actor's does.
        mesh += influence(OUTLINE, 0.22) @ (actor - shape)[OUTLINE]
        # A portrait's grin would otherwise sit through a scene in which the actor never smiles.
        pull = SMILE_TAKEN * (_mouth_line(actor) - _mouth_line(shape))
        mesh += self._lips @ np.concatenate([pull, pull])
        outer_lips = influence(np.concatenate([LIPS, MOUTH]), 0.15)[:, : len(LIPS)]
        mesh += outer_lips @ _fuller_lips(shape, actor)
        return shape

    def __call__(
        self, actor: np.ndarray, strength: float, relative: bool, quick: np.ndarray | None = None
    ) -> Expression:
        """`quick` is the actor with less smoothing, for the lips and lids, which can meet for one frame."""
        quick = actor if quick is None else quick
        change = actor - (self._reference if relative else self._rest)
        change[:MESH_POINTS] += self._rim * (symmetric(change) - change[:MESH_POINTS])
        shape = self._rest + change

        excess = (shape[LOWER_LIP] - shape[UPPER_LIP]) - self._mouth_ratio * (
            quick[LOWER_LIP] - quick[UPPER_LIP]
        )
        shape[:MESH_POINTS] += self._lips @ np.concatenate([0.3 * excess, -0.7 * excess])

        openness = np.clip((eye_opening(quick) - SHUT) / (self._usual_opening - SHUT), 0, WIDEST)
        wanted = openness[:, None, None] * (self._portrait[LOWER_LIDS] - self._portrait[UPPER_LIDS])
        excess = (shape[LOWER_LIDS] - shape[UPPER_LIDS] - wanted).reshape(-1, 3)
        shape[:MESH_POINTS] += self._lids @ np.concatenate([0.8 * excess, -0.2 * excess])

        return Expression(
            self._rest + strength * (shape - self._rest),
            np.clip(1 + strength * (openness - 1), 0, None),
            strength * GAZE_GAIN * (_gaze(quick) - self._gaze_origin),
        )
