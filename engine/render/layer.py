"""One face of a job, and what is done to it on each frame. On its own, this is `retouch`."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from ..compositing.inputs import Actor, ActorAtlas, Borrowed, Directing, FrameInputs, Mattes
from ..compositing.retouch.stage import Retoucher
from ..core.spec.job import Face
from ..core.spec.modes import Mode
from ..motion.direction import Direction, Director
from ..motion.dub import Dub
from ..motion.likeness import Shares, expression_shares
from ..motion.take import Take
from ..tracking.analysis import Analysis
from ..tracking.track import Track
from . import coverage


class Performer(NamedTuple):
    """Who performs for a face."""

    analysis: Analysis
    track: Track | None
    """None if the subject is the whole picture, which is there on every frame."""
    plate: Callable[[int], np.ndarray]
    other: Dub | Take | None
    """What performs in the footage's place."""


class Layer:
    """The scheduler calls `generate`, `inputs`, `prepare`, `draft` and `finish`, in that order."""

    batch_size = 1
    device = torch.device("cpu")

    def __init__(self, face: Face, mode: Mode, performer: Performer) -> None:
        self.face, self._mode = face, mode
        self._analysis, self.track, plate, self._other = performer
        self._plate = lru_cache(2)(plate)  # Eyes and teeth are borrowed from one frame for many.
        self._director = Director(self.track, self._other, not mode.in_plate) if self.track else None
        self._atlas = lru_cache(4)(lambda appearance: ActorAtlas(appearance.atlas(), appearance.shapes))
        self._retouch = Retoucher(mode)

    def strength(self, frame: int) -> float:
        return coverage.strength(self.track, self.face, self._mode.in_plate, frame)

    def status(self, frame: int) -> str:
        return coverage.status(self.track, self.face, self._mode.in_plate, frame)

    def landmarks(self, frame: int) -> np.ndarray | None:
        """(478, 2) in the output."""
        if self.track is None or frame not in self.track:
            return None
        return self.track.segment_at(frame).landmarks(frame)[:, :2]

    def describe(self, shot: range) -> dict[str, Any]:
        return {"face": self.track and self.track.face, "references": []}

    def subject(self, frame: int) -> list[int] | None:
        """Says whose face is changed on `frame`, and which of their frames were studied."""
        return self.track.appearance_at(frame).key if self.track and self.window(frame) else None

    def window(self, frame: int) -> range:
        """The frames that `frame` is made from; none if it is left as it is."""
        return range(frame, frame + (self._is_shown(frame) and self._is_directed(frame)))

    def settings(self, frame: int) -> list[Mapping[str, float]]:
        """The keyed values that reach `frame`."""
        return [self._values(frame) | {"strength": self.strength(frame)}] if self.window(frame) else []

    def performed(self, frame: int) -> dict[str, float]:
        """The performance as values of the controls. Where the face is not seen, there are none."""
        if not (self._director and self.track and frame in self.track):
            return {}
        return self._director.performed(self.face, frame)

    def generate(self, frames: Sequence[int]) -> Iterator[Any]:
        """There is no model, so each frame is only its number."""
        return iter(frames)

    def inputs(
        self, frame: int, plate: np.ndarray, holdout: np.ndarray | None, generated: Any
    ) -> FrameInputs:
        values, actor, directing = self._values(frame), None, None
        if self.track:
            segment = self.track.segment_at(frame)
            actor = Actor(
                segment.landmarks(frame),
                segment.smoothed(frame, values["ema_alpha"], self.face.option("smoothing") == "causal"),
                segment.width(frame),
                segment.velocity(frame),
                self._analysis.hands_at(frame),
                frame in segment.bridged,
                self._atlas(self.track.appearance_at(frame)),
            )
            if direction := self._direction(frame):
                moves = actor.width * direction.change @ segment.pose(frame).rotation.T
                directing = self._directing(actor, actor.landmarks + moves, direction)
                actor = actor._replace(landmarks=directing.after, smoothed=actor.smoothed + moves)
        shares = self._shares(values["likeness"])
        return FrameInputs(frame, plate, values, shares, generated, actor, holdout, directing)

    def prepare(self, inputs: FrameInputs, is_output: bool) -> Any:
        """All that needs no device. None if nothing is to change."""
        patch = inputs.directing and self._retouch(inputs).patch
        return patch and (inputs.number, patch)

    def draft(self, frames: Sequence[Any]) -> dict[int, Any]:
        return dict(frames)

    def recent_drafts(self, frames: Set[int]) -> dict[int, Any]:
        """Those that these frames can serve as neighbours with, and need not be made again."""
        return {}

    def finish(self, outputs: Mapping[int, np.ndarray], drafts: Mapping[int, Any]) -> dict[int, list[Mattes]]:
        """Paint into the outputs, by frame."""
        return {
            frame: [drafts[frame].paste(outputs[frame], self.face.value("opacity", frame))]
            for frame in outputs.keys() & drafts.keys()
        }

    def _is_shown(self, frame: int) -> bool:
        return bool(self.strength(frame) * self.face.value("opacity", frame))

    def _is_directed(self, frame: int) -> bool:
        return bool(self._director and self._director.is_directed(self.face, frame))

    def _direction(self, frame: int) -> Direction | None:
        return self._director.direction(self.face, frame, self.strength(frame)) if self._director else None

    def _directing(self, actor: Actor, after: np.ndarray, direction: Direction) -> Directing:
        eyes = mouth = None
        if self.track and direction.open_eyes:
            eyes = _borrowed(self.track, self._plate, direction.open_eyes)
        if isinstance(self._other, Take) and direction.take_frame:
            mouth = _borrowed(self._other.track, self._other.picture, direction.take_frame)
        if self.track and direction.teeth_frame:
            mouth = _borrowed(self.track, self._plate, direction.teeth_frame)
        return Directing(actor, after, direction.creases, eyes, mouth, direction.mouth_share)

    def _shares(self, likeness: float) -> Shares:
        return expression_shares(self.face, likeness, self._mode.in_plate)

    def _values(self, frame: int) -> dict[str, float]:
        return self.face.values(frame)


def _borrowed(track: Track, read: Callable[[int], np.ndarray], frame: int) -> Borrowed:
    return Borrowed(partial(read, frame), track.segment_at(frame).landmarks(frame))
