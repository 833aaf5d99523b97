"""One face of a job, through the three steps of every mode: direct, show and place."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import batched, groupby, repeat
from typing import NamedTuple

import numpy as np
import torch

from ..compositing.chain import Compositor
from ..compositing.drafts import Draft, DraftWindow, Prepared
from ..compositing.inputs import FINISHING, Directed, Mattes
from ..compositing.retouch.stage import Patch, Retoucher
from ..compositing.stages.deflicker import REACH
from ..core.spec.ranges import overlap, widened
from ..models.interface import Animator, Generated, MotionRequest
from .performer import Performer

RECENT_DRAFTS = 8
"""Stepping drafts two frames each time, so these hold the four neighbours of the next."""


class NewFace(NamedTuple):
    """A portrait's face: what moves it, and what shows and places it."""

    animator: Animator
    compositor: Compositor


class Shown[Face: (Prepared, Draft)](NamedTuple):
    """What goes into the picture on one frame, the second over the first."""

    own: Patch | None
    """The actor as directed. A jaw that opens takes the plate's chin with it."""
    new: Face | None


class Layer:
    """The scheduler calls `performer.direct`, `generate`, `prepare`, `draft` and `finish`."""

    def __init__(
        self, performer: Performer, new_face: NewFace | None, is_own_actor: bool, in_plate: bool = True
    ) -> None:
        """A person who `is_own_actor` stays as they are until they are directed."""
        self.performer, self._new_face = performer, new_face
        self._in_plate, self._is_own_actor = in_plate, is_own_actor
        self._retoucher = Retoucher(draws_creases=not new_face)
        self._recent: deque[Draft] = deque(maxlen=RECENT_DRAFTS)
        self.batch_size = new_face.animator.batch_size if new_face else 1
        self.device = new_face.compositor.device if new_face else torch.device("cpu")

    def generate(self, frames: Sequence[int]) -> Iterator[Generated | None]:
        """The model's work on each frame."""
        for batch in batched(frames, self.batch_size, strict=False):
            with torch.inference_mode():
                faces = self._new_face and self._new_face.animator.generate([*map(self._request, batch)])
            yield from faces or repeat(None, len(batch))

    def prepare(self, directed: Directed, generated: Generated | None, is_output: bool) -> Shown[Prepared]:
        retouched = self._retoucher(directed)
        own = self._retoucher.uncovered(retouched) if is_output and self._in_plate else None
        new = (
            self._new_face
            and generated
            and self._new_face.compositor.prepare(retouched, generated, is_output)
        )
        return Shown(own, new)

    @torch.inference_mode()
    def draft(self, frames: Mapping[int, Shown[Prepared]]) -> dict[int, Shown[Draft]]:
        drafts: dict[int, Draft] = {}
        if self._new_face:
            prepared = (frame.new for frame in frames.values() if frame.new)
            for _, scene in groupby(prepared, lambda each: each.directed.actor and each.directed.actor.atlas):
                drafts |= {
                    each.frame.directed.number: each for each in self._new_face.compositor.draft([*scene])
                }
        self._recent.extend(drafts.values())
        return {number: Shown(frame.own, drafts.get(number)) for number, frame in frames.items()}

    @torch.inference_mode()
    def finish(
        self, outputs: Mapping[int, np.ndarray], shown: Mapping[int, Shown[Draft]]
    ) -> Iterator[tuple[int, Mattes]]:
        """Paint into the outputs, and give each frame's number with the mattes of what went on it."""
        frames = [frame for frame in outputs if self.window(frame)]
        for frame in frames:
            if own := shown[frame].own:
                yield frame, own.paste(outputs[frame], self.performer.values(frame)["opacity"])
        drafts = {frame: each.new for frame, each in shown.items() if each.new}
        if self._new_face and (frames := [frame for frame in frames if frame in drafts]):
            windows = [self._drafts_around(frame, drafts) for frame in frames]
            painted = self._new_face.compositor.finish(windows, [outputs[frame] for frame in frames])
            yield from zip(frames, painted, strict=True)

    def window(self, frame: int) -> range:
        """The frames that `frame` is made from; none if it is left as it is."""
        performer, track = self.performer, self.performer.track
        is_shown = performer.strength(frame) * performer.face.value("opacity", frame)
        if not is_shown or (self._is_own_actor and not performer.is_directed(frame)):
            return range(0)
        alone = range(frame, frame + 1)
        return (
            overlap(widened(alone, REACH), track.segment_at(frame).frames)
            if track and self._new_face
            else alone
        )

    def recent_drafts(self, frames: Set[int]) -> dict[int, Shown[Draft]]:
        """The drafts of these frames that still hold, and so can serve as neighbours again."""
        return {
            number: Shown(None, draft)
            for draft in self._recent
            if (number := draft.frame.directed.number) in frames
            and _drafted(draft.frame.directed.values) == _drafted(self.performer.values(number))
        }

    def settings(self, frame: int) -> list[dict[str, float]]:
        """The keyed values that reach `frame`."""
        values, window = self.performer.values, self.window(frame)
        if window and not self._new_face:
            return [values(frame) | {"strength": self.performer.strength(frame)}]
        return [values(frame), *map(_drafted, map(values, window))] if window else []

    def landmarks(self, frame: int) -> np.ndarray | None:
        """(478, 2) in the output, if the face is seen."""
        if (track := self.performer.track) is None or frame not in track:
            return None
        posed = None if self._in_plate else next(self.generate([frame]))
        return posed.landmarks if posed else track.segment_at(frame).landmarks(frame)[:, :2]

    @torch.inference_mode()
    def references(self, shot: range) -> list[int]:
        """The model's best frame for each scene of the shot."""
        if track := self.performer.track:
            starts = [each.studied[0] for each in track.appearances if overlap(each.frames, shot)]
        else:
            starts = [scene.start for scene in self.performer.analysis.scenes() if overlap(scene, shot)]
        return [*map(self._new_face.animator.reference, starts)] if self._new_face else []

    def _request(self, frame: int) -> MotionRequest:
        def pictures() -> tuple[np.ndarray, np.ndarray]:
            retouched = self._retoucher(self.performer.direct(frame, self.performer.plate(frame), None))
            return retouched.directed.plate, retouched.pasted().directed.plate

        request = self.performer.request(frame)
        return request if request.change is None else request._replace(pictures=pictures)

    def _drafts_around(self, frame: int, drafts: Mapping[int, Draft]) -> DraftWindow:
        """A frame stands alone if the face is off the picture on one of its neighbours."""
        window = self.window(frame) if drafts.keys() >= {*self.window(frame)} else range(frame, frame + 1)
        return DraftWindow([drafts[other] for other in window], window.index(frame))


def _drafted(values: Mapping[str, float]) -> dict[str, float]:
    """The values that a draft depends on."""
    return {name: value for name, value in values.items() if name not in FINISHING}
