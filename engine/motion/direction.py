"""Directing an actor: another take or a voice performs in their place, and the keyed controls add to that."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ..core.spec.job import Face
from ..face.gaps import eye_handles, lip_gaps, with_lip_gaps
from ..face.measures import mouth_opening
from ..face.pose import mean_face
from ..face.topology import EYES, MESH_POINTS, NOSTRILS, UPPER_LIP
from ..imaging.geometry import smoothstep
from ..tracking.segment import TrackSegment
from ..tracking.track import Appearance, Track
from . import controls
from .controls import EYE_CONTROLS, HEAD_CONTROLS, MOUTH_CONTROLS, Rest
from .dub import Dub
from .head import angles_between
from .take import Take

FAINTEST = 2e-3
"""A smaller change to a control is none. Baked curves keep about so many digits."""
OPEN_ENOUGH, LONGEST_BLINK = 0.12, 40
"""The closure of an eye that can stand in for a shut one, and how many frames away it may be."""
NEEDS_OPEN_EYES = 0.15
"""The closure from which an eye is not simply drawn wider."""
SHOWS_TEETH = 0.045
"""The gap between the lips, in face widths, from which a mouth can stand in for the others."""
NEEDS_TEETH = (FAINTEST, 0.05)
"""Between these changes to a baked jaw or pucker, that mouth takes over."""


class Direction(NamedTuple):
    """What is done to an actor on one frame."""

    change: np.ndarray
    """(478, 3), in the head's own frame."""
    creases: np.ndarray
    """As `controls.creases` gives them."""
    open_eyes: int | None
    """A frame nearby that has them, if a blink is being taken out."""
    take_frame: int | None
    teeth_frame: int | None
    """One of the actor's own, for all of a dub: their mouth on each frame was saying something else."""
    mouth_share: float
    """Of either of those."""


class Director:
    """Directs the face. The head stays as it was filmed, so a voice has only the lips."""

    def __init__(self, track: Track, other: Dub | Take | None) -> None:
        self.track = track
        self._voice = other if isinstance(other, Dub) else None
        self.take = other if isinstance(other, Take) else None
        self._rest = lru_cache(8)(_rest)
        self._teeth_frame = lru_cache(8)(_teeth_frame)

    def strength(self, face: Face, frame: int) -> float:
        """How far the tracking can be trusted, or is forced to be: 0 where the face is gone."""
        return self._forced(face, frame, TrackSegment.presence)

    def reach(self, face: Face, frame: int) -> float:
        """The same for directing, which paints eyes and a mouth, and so cannot work in profile."""
        return self._forced(face, frame, lambda segment, at: segment.presence(at) * segment.frontality(at))

    def is_directed(self, face: Face, frame: int) -> bool:
        """Whether anything but the footage may move the face. It reads no landmarks."""
        other = self._voice or self.take
        is_keyed = any(face.value(name, frame) for name in EYE_CONTROLS + MOUTH_CONTROLS)
        return face.option("baked") or is_keyed or bool(other and other.weight(frame))

    def performed(self, face: Face, frame: int) -> dict[str, float]:
        """The controls of the face as it performs, before any that are keyed."""
        return controls.performed(self._performing(face, frame), self._rest(self.track.appearance_at(frame)))

    def turn(self, face: Face, frame: int) -> np.ndarray | None:
        """(3,): the degrees of `HEAD_CONTROLS` that are added to the head, if any may be."""
        return None

    def direction(self, face: Face, frame: int) -> Direction | None:
        """What is done to the face, or None if it is left as it is."""
        if not self.is_directed(face, frame):
            return None
        rest, own = self._rest(self.track.appearance_at(frame)), _shape(self.track, frame)
        shape = self._performing(face, frame)
        changes = {name: face.value(name, frame) for name in EYE_CONTROLS + MOUTH_CONTROLS}
        if face.option("baked"):
            changes = {name: changes[name] - value for name, value in controls.performed(shape, rest).items()}
        changes = {name: change for name, change in changes.items() if abs(change) > FAINTEST}
        take_frame, share = None, 0.0
        if self.take and face.option("performance_parts") != "eyes":
            take_frame, share = self.take.frame_at(frame), self.take.weight(frame)
        speaking = self._voice.weight(frame) if self._voice else share
        teeth_frame, dubbed = None, speaking if self._voice else 0.0
        if face.option("baked"):
            dubbed = float(
                smoothstep(max(abs(changes.get(name, 0)) for name in ("jaw", "pucker")), *NEEDS_TEETH)
            )
        if dubbed and not share and (teeth_frame := self._teeth_frame(self.track.appearance_at(frame))):
            share = dubbed
        if changes:
            shape = controls.directed(shape, rest, changes, grin=1 - speaking)
        if np.abs(shape - own).max() < FAINTEST**2:
            return None

        had = controls.closures(own, rest)
        opening = had - controls.closures(shape, rest)
        open_eyes = self._open_eyes(frame, rest) if opening.max() > NEEDS_OPEN_EYES else None
        if open_eyes:
            shape = _with_open_eyes(shape, own, _shape(self.track, open_eyes), opening / (had + 1e-6))
        strength = self.reach(face, frame)
        creases = controls.creases(*(controls.performed(each, rest) for each in (own, shape)))
        return Direction(
            strength * (shape - own), strength * creases, open_eyes, take_frame, teeth_frame, strength * share
        )

    def _performing(self, face: Face, frame: int) -> np.ndarray:
        rest, shape = self._rest(self.track.appearance_at(frame)), _shape(self.track, frame)
        own, changes = controls.performed(shape, rest), self._idle(face, frame)
        if self._voice and (weight := self._voice.weight(frame)):
            changes |= {name: weight * (value - own[name]) for name, value in self._voice.lips(frame).items()}
        if self.take and (number := self.take.frame_at(frame)):
            weight, parts = self.take.weight(frame), face.option("performance_parts")
            other, other_rest = (
                _shape(self.take.track, number),
                self._rest(self.take.track.appearance_at(number)),
            )
            if parts != "eyes":
                shape = shape + weight * (_with_mouth(shape, rest, other, other_rest) - shape)
            if parts != "mouth":
                others = controls.performed(other, other_rest)
                changes |= {name: weight * (others[name] - own[name]) for name in EYE_CONTROLS}
        return controls.directed(shape, rest, changes) if changes else shape

    def _forced(self, face: Face, frame: int, measure: Callable[[TrackSegment, int], float]) -> float:
        if frame not in self.track:
            return 0.0
        trust = measure(self.track.segment_at(frame), frame)
        return round(trust + face.value("force", frame) * (1 - trust), 3)

    def _idle(self, face: Face, frame: int) -> dict[str, float]:
        return {}

    def _open_eyes(self, frame: int, rest: Rest) -> int | None:
        """The last before the blink, so that all its frames share one; or else the first after it."""
        segment = self.track.segment_at(frame)
        nearby = (frame + side * step for side in (-1, 1) for step in range(1, LONGEST_BLINK))
        is_open = (
            other
            for other in nearby
            if other in segment.frames and controls.closures(segment.shape(other), rest).max() < OPEN_ENOUGH
        )
        return next(is_open, None)


class HeadDirector(Director):
    """Directs the whole head, which turns by its keys, and blinks and nods with a voice."""

    def __init__(self, track: Track, other: Dub | Take | None, reference: Callable[[int], int]) -> None:
        """`reference` gives the best frame of a frame's scene."""
        super().__init__(track, other)
        self._reference = reference

    def reach(self, face: Face, frame: int) -> float:
        return self.strength(face, frame)

    def is_directed(self, face: Face, frame: int) -> bool:
        is_keyed = any(face.value(name, frame) for name in HEAD_CONTROLS)
        return super().is_directed(face, frame) or is_keyed or bool(self._voice)

    def performed(self, face: Face, frame: int) -> dict[str, float]:
        angles = self._filmed_turn(face, frame) + self._idle_turn(face, frame)
        return super().performed(face, frame) | dict(zip(HEAD_CONTROLS, angles.tolist(), strict=True))

    def turn(self, face: Face, frame: int) -> np.ndarray | None:
        if not self.is_directed(face, frame):
            return None
        keyed = np.array([face.value(name, frame) for name in HEAD_CONTROLS])
        other = -self._filmed_turn(face, frame) if face.option("baked") else self._idle_turn(face, frame)
        return (keyed + other) * self.strength(face, frame)

    def _filmed_turn(self, face: Face, frame: int) -> np.ndarray:
        start, end = (self.track.segment_at(each).pose(each) for each in (self._reference(frame), frame))
        return face.value("head", frame) * angles_between(start, end)

    def _idle_turn(self, face: Face, frame: int) -> np.ndarray:
        idle = self._idle(face, frame)
        return np.array([idle.get(name, 0.0) for name in HEAD_CONTROLS])

    def _idle(self, face: Face, frame: int) -> dict[str, float]:
        strength = face.value("idle", frame)
        # A blink is whole or none, so a weaker idle keeps it until near 0.
        return {
            name: value * (min(4 * strength, 1) if name == "blink" else strength)
            for name, value in (self._voice.idle(frame) if self._voice else {}).items()
        }


def _shape(track: Track, frame: int) -> np.ndarray:
    return track.segment_at(frame).shape(frame)


def _rest(appearance: Appearance) -> Rest:
    return Rest.of(appearance.shapes)


def _teeth_frame(appearance: Appearance) -> int | None:
    """Where the actor's lips are parted and widest, with no hand near. None if they never part."""
    widths = {
        frame: np.ptp(shape[UPPER_LIP, 0]) * segment.frontality(frame)
        for frame in appearance.studied
        if frame not in (segment := appearance.segment_at(frame)).bridged
        and mouth_opening(shape := segment.shape(frame)) > SHOWS_TEETH
        and not len(appearance.analysis.hands_at(frame))
    }
    return max(widths, key=widths.__getitem__, default=None)


def _with_open_eyes(
    shape: np.ndarray, own: np.ndarray, open_eyed: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The tracker cannot see where shut eyes look, and lets their corners sink, so open ones stand in."""
    shares, moved = shares.clip(0, 1)[:, None, None], shape.copy()
    moved[:MESH_POINTS] += eye_handles() @ (shares * (open_eyed - shape)[EYES]).reshape(-1, 3)
    moved[MESH_POINTS:] += (open_eyed - own)[MESH_POINTS:]
    return moved


def _with_mouth(shape: np.ndarray, rest: Rest, other: np.ndarray, other_rest: Rest) -> np.ndarray:
    """The shape, with the expression that another has below the nose."""
    mixed = shape.copy()
    mixed[:MESH_POINTS] += _lower_face() * (
        other[:MESH_POINTS] - other_rest.shape - shape[:MESH_POINTS] + rest.shape
    )
    return with_lip_gaps(mixed, lip_gaps(other))


@cache
def _lower_face() -> np.ndarray:
    """(468, 1)"""
    below_nose = mean_face()[:, 1:2] - mean_face()[NOSTRILS, 1].max()
    return smoothstep(below_nose, -0.12, 0.04)
