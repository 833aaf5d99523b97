"""A portrait on an actor: its model and its compositor."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import groupby
from typing import Any

import numpy as np
import torch

from ..compositing.chain import Compositor, Draft, Prepared
from ..compositing.inputs import FINISHING, FrameInputs, Mattes
from ..compositing.stages.deflicker import REACH
from ..core.spec.job import Face
from ..core.spec.modes import Mode
from ..core.spec.ranges import overlap
from ..models.interface import Animator, Generated, MotionRequest
from ..motion.controls import HEAD_CONTROLS
from ..motion.head import angles_between
from ..motion.likeness import AS_PHOTOGRAPHED, Shares
from .layer import Layer, Performer

RECENT_DRAFTS = 8
"""Stepping drafts two frames each time, so these hold the four neighbours of the next."""


class PortraitLayer(Layer):
    def __init__(
        self,
        face: Face,
        mode: Mode,
        performer: Performer,
        animator: Animator,
        compositor: Compositor,
        is_own_actor: bool,
    ) -> None:
        """A portrait that `is_own_actor` stays as it is until it is directed."""
        super().__init__(face, mode, performer)
        self.animator, self._compositor, self._is_own_actor = animator, compositor, is_own_actor
        self.batch_size, self.device = animator.batch_size, compositor.device
        self._recent: deque[Draft] = deque(maxlen=RECENT_DRAFTS)

    def landmarks(self, frame: int) -> np.ndarray | None:
        in_plate = super().landmarks(frame)
        return in_plate if in_plate is None or self._mode.in_plate else next(self.generate([frame])).landmarks

    def describe(self, shot: range) -> dict[str, Any]:
        if self.track is None:
            starts = [scene.start for scene in self._analysis.scenes() if overlap(scene, shot)]
        else:
            starts = [each.studied[0] for each in self.track.appearances if overlap(each.frames, shot)]
        with torch.inference_mode():
            references = list(map(self.animator.reference, starts))
        return {"face": self.track and self.track.face, "references": references}

    def subject(self, frame: int) -> list[int] | None:
        if self.track is None:
            scene = self._analysis.scene_at(frame)
            studied = next(filter(None, (overlap(scene, span) for span in self._analysis.spans)), scene)
            return [studied[0], studied[-1]]
        return super().subject(frame)

    def window(self, frame: int) -> range:
        if not self._is_shown(frame) or (self._is_own_actor and not self._is_directed(frame)):
            return range(0)
        if self.track is None:
            return range(frame, frame + 1)
        segment = self.track.segment_at(frame).frames
        return range(max(frame - REACH, segment.start), min(frame + REACH + 1, segment.stop))

    def settings(self, frame: int) -> list[Mapping[str, float]]:
        drafted = [_drafted(self._values(other)) for other in self.window(frame)]
        return [self._values(frame), *drafted] if drafted else []

    def performed(self, frame: int) -> dict[str, float]:
        controls = super().performed(frame)
        if not controls or self._mode.in_plate:
            return controls
        return controls | dict(
            zip(HEAD_CONTROLS, (self._filmed_turn(frame) + self._idle_turn(frame)).tolist(), strict=True)
        )

    def generate(self, frames: Sequence[int]) -> Iterator[Generated]:
        for start in range(0, len(frames), self.batch_size):
            with torch.inference_mode():
                batch = self.animator.generate([*map(self._request, frames[start : start + self.batch_size])])
            yield from batch

    def prepare(self, inputs: FrameInputs, is_output: bool) -> Prepared | None:
        return self._compositor.prepare(inputs, is_output)

    @torch.inference_mode()
    def draft(self, frames: Sequence[Prepared]) -> dict[int, Draft]:
        scenes = groupby(frames, lambda frame: frame.inputs.actor and frame.inputs.actor.atlas)
        drafts = [draft for _, alike in scenes for draft in self._compositor.draft([*alike])]
        self._recent.extend(drafts)
        return {draft.frame.inputs.number: draft for draft in drafts}

    def recent_drafts(self, frames: Set[int]) -> dict[int, Draft]:
        return {
            number: draft
            for draft in self._recent
            if (number := draft.frame.inputs.number) in frames
            and _drafted(draft.frame.inputs.values) == _drafted(self._values(number))
        }

    @torch.inference_mode()
    def finish(
        self, outputs: Mapping[int, np.ndarray], drafts: Mapping[int, Draft]
    ) -> dict[int, list[Mattes]]:
        """Paint the face into the outputs, by frame. `drafts` lacks those on which it is off the picture."""
        frames = [frame for frame in outputs if frame in drafts and self.window(frame)]
        windows = []
        for frame in frames:
            window = self.window(frame) if drafts.keys() >= {*self.window(frame)} else range(frame, frame + 1)
            windows.append(([drafts[other] for other in window], window.index(frame)))
        painted = self._compositor.finish(windows, [outputs[frame] for frame in frames]) if frames else []
        return dict(zip(frames, painted, strict=True))

    def _request(self, frame: int) -> MotionRequest:
        direction, turn = self._direction(frame), None
        if not self._mode.in_plate and self._is_directed(frame):
            keyed = np.array([self.face.value(name, frame) for name in HEAD_CONTROLS])
            turn = (
                keyed - self._filmed_turn(frame)
                if self.face.option("baked")
                else keyed + self._idle_turn(frame)
            )
            turn *= self.strength(frame)
        return MotionRequest(frame, self._values(frame), direction and direction.change, turn)

    def _filmed_turn(self, frame: int) -> np.ndarray:
        assert self.track
        start, end = (
            self.track.segment_at(each).pose(each) for each in (self.animator.reference(frame), frame)
        )
        return self.face.value("head", frame) * angles_between(start, end)

    def _idle_turn(self, frame: int) -> np.ndarray:
        assert self._director
        return self._director.idle_turn(self.face, frame)

    def _shares(self, likeness: float) -> Shares:
        return super()._shares(likeness) if self.animator.poses_face else AS_PHOTOGRAPHED

    def _values(self, frame: int) -> dict[str, float]:
        values = self.face.values(frame)
        # A head that fades into its own still would show twice, so it comes to rest instead.
        for name in ("opacity",) if self._mode.in_plate else ("head", "expression"):
            values[name] *= self.strength(frame)
        if self._is_own_actor:  # Its light and its teeth suit it already, and all that covers it is in it.
            values |= {"relight": 0.0, "keep_occluders": 0.0}
        return values


def _drafted(values: Mapping[str, float]) -> dict[str, float]:
    """Those that a draft depends on."""
    return {name: value for name, value in values.items() if name not in FINISHING}
