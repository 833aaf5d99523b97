"""The first step: an actor's performance on each frame, as it is directed."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from ..compositing.inputs import Actor, ActorAtlas, Borrowed, Directed, Directing
from ..core.spec.job import Face
from ..models.interface import MotionRequest
from ..motion.direction import Direction, Director
from ..tracking.track import Track
from .inputs import Inputs

WHOLLY = 0.99
"""A strength from which none of the actor's face can be made out."""


class Performer:
    """One face's actor. Without a director the subject is the whole picture, which is on every frame."""

    def __init__(
        self,
        face: Face,
        inputs: Inputs,
        director: Director | None,
        fading: Sequence[str] = (),
        fixed: Mapping[str, float] | None = None,
        hides_actor: bool = False,
    ) -> None:
        """The `fading` parameters weaken with the tracking, and the `fixed` ones ignore the job."""
        self.face, self.analysis, self.track = face, inputs.analysis, director.track if director else None
        self._director, self._fading, self._fixed = director, fading, dict(fixed or {})
        self._hides_actor = hides_actor
        # Eyes and teeth are borrowed from one frame for many.
        self.plate = lru_cache(2)(lambda frame: next(inputs.plates.footage.read(range(frame, frame + 1))))
        self._atlas = lru_cache(4)(
            lambda appearance: ActorAtlas(appearance.atlas(), appearance.studied_faces())
        )

    def strength(self, frame: int) -> float:
        if not (director := self._director):
            return 1.0
        if self.face.portrait is None:
            return director.reach(self.face, frame)
        # A face that faded out before the blur began would show the actor.
        return (
            float(frame in director.track)
            if self.is_blurred_when_lost
            else director.strength(self.face, frame)
        )

    @property
    def is_blurred_when_lost(self) -> bool:
        return self._hides_actor and self.face.option("when_lost") == "blur"

    def status(self, frame: int) -> str:
        if self.track is None:
            return "tracked"
        if frame not in self.track:
            return "no-face"
        if self.strength(frame) < WHOLLY:
            return "faded"
        return "bridged" if frame in self.track.segment_at(frame).bridged else "tracked"

    def lost_places(self, frame: int) -> list[tuple[np.ndarray, int]]:
        """The `Track.whereabouts` of a face that may be in view, but is too poorly tracked to be hidden."""
        return self.track.whereabouts(frame) if self.track and self.strength(frame) < WHOLLY else []

    def is_directed(self, frame: int) -> bool:
        return bool(self._director and self._director.is_directed(self.face, frame))

    def values(self, frame: int) -> dict[str, float]:
        """The keyable parameters."""
        values = self.face.values(frame)
        return values | {name: values[name] * self.strength(frame) for name in self._fading} | self._fixed

    def performed(self, frame: int) -> dict[str, float]:
        """The performance as values of the controls. Where the face is not seen, there are none."""
        director = self._director
        return director.performed(self.face, frame) if director and frame in director.track else {}

    def request(self, frame: int) -> MotionRequest:
        """What a model is asked for."""
        if not self._director:
            return MotionRequest(frame, self.values(frame))
        direction, turn = self._director.direction(self.face, frame), self._director.turn(self.face, frame)
        return MotionRequest(frame, self.values(frame), direction and direction.change, turn)

    def direct(self, frame: int, plate: np.ndarray, holdout: np.ndarray | None) -> Directed:
        values = self.values(frame)
        if not (director := self._director):
            return Directed(frame, plate, values, None, holdout, None)
        segment, directing = director.track.segment_at(frame), None
        actor = Actor(
            segment.landmarks(frame),
            segment.smoothed(frame, values["ema_alpha"], self.face.option("smoothing") == "causal"),
            segment.width(frame),
            segment.velocity(frame),
            self.analysis.hands_at(frame),
            frame in segment.bridged,
            segment.frontality(frame),
            self._atlas(director.track.appearance_at(frame)),
        )
        if direction := director.direction(self.face, frame):
            moves = actor.width * direction.change @ segment.pose(frame).rotation.T
            directing = self._directing(director, actor, actor.landmarks + moves, direction)
            actor = actor._replace(landmarks=directing.after, smoothed=actor.smoothed + moves)
        return Directed(frame, plate, values, actor, holdout, directing)

    def _directing(
        self, director: Director, actor: Actor, after: np.ndarray, direction: Direction
    ) -> Directing:
        eyes = mouth = None
        if direction.open_eyes:
            eyes = _borrowed(director.track, self.plate, direction.open_eyes)
        if director.take and direction.take_frame:
            mouth = _borrowed(director.take.track, director.take.picture, direction.take_frame)
        if direction.teeth_frame:
            mouth = _borrowed(director.track, self.plate, direction.teeth_frame)
        return Directing(actor, after, direction.creases, eyes, mouth, direction.mouth_share)


def _borrowed(track: Track, read: Callable[[int], np.ndarray], frame: int) -> Borrowed:
    return Borrowed(partial(read, frame), track.segment_at(frame).landmarks(frame))
