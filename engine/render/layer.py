"""One portrait on one actor: its model, its compositor, and what it does on each frame."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import torch

from ..compositing.chain import Compositor, Draft, Prepared
from ..compositing.inputs import FINISHING, Actor, ActorAtlas, FrameInputs, Mattes
from ..compositing.stages.deflicker import REACH
from ..models.interface import Animator, Generated, MotionRequest
from ..motion.dub import Dub
from ..motion.likeness import expression_shares
from ..motion.take import Take
from ..spec.job import Face
from ..spec.modes import Mode
from ..spec.ranges import overlap
from ..tracking.analysis import Analysis
from ..tracking.track import Track
from . import coverage


class Layer:
    def __init__(
        self,
        face: Face,
        mode: Mode,
        analysis: Analysis,
        track: Track | None,
        animator: Animator,
        compositor: Compositor,
        device: torch.device,
        voice: Dub | None = None,
        take: Take | None = None,
    ) -> None:
        """Without a `track`, the subject is the whole picture and is there on every frame."""
        self.face, self.track, self.animator, self.device = face, track, animator, device
        self._voice, self._take = voice, take
        self._analysis, self._in_plate, self._compositor = analysis, mode.in_plate, compositor
        self._atlas = lru_cache(4)(lambda appearance: ActorAtlas(appearance.atlas()))

    def strength(self, frame: int) -> float:
        return coverage.strength(self.track, self.face, self._in_plate, frame)

    def status(self, frame: int) -> str:
        return coverage.status(self.track, self.face, self._in_plate, frame)

    def landmarks(self, frame: int) -> np.ndarray | None:
        """(478, 2) in the output."""
        if self.track is None or frame not in self.track:
            return None
        if self._in_plate:
            return self.track.segment_at(frame).landmarks(frame)[:, :2]
        return next(self.generate([frame])).landmarks

    def describe(self, shot: range) -> dict[str, Any]:
        if self.track is None:
            starts = [scene.start for scene in self._analysis.scenes() if overlap(scene, shot)]
        else:
            starts = [each.studied[0] for each in self.track.appearances if overlap(each.frames, shot)]
        with torch.inference_mode():
            references = list(map(self.animator.reference, starts))
        return {"face": self.track and self.track.face, "references": references}

    def subject(self, frame: int) -> list[int] | None:
        """Says who is replaced on `frame`, and from which frames their best frame was chosen."""
        if self.track is None:
            scene = self._analysis.scene_at(frame)
            studied = next(filter(None, (overlap(scene, span) for span in self._analysis.spans)), scene)
            return [studied[0], studied[-1]]
        return self.track.appearance_at(frame).key if self.window(frame) else None

    def window(self, frame: int) -> range:
        """The frames whose drafts `frame` is made from; none if it is left as it is."""
        if not self.strength(frame) * self.face.value("opacity", frame):
            return range(0)
        if self.track is None:
            return range(frame, frame + 1)
        segment = self.track.segment_at(frame).frames
        return range(max(frame - REACH, segment.start), min(frame + REACH + 1, segment.stop))

    def settings(self, frame: int) -> list[Mapping[str, float]]:
        """The keyed values that reach `frame`."""
        drafted = [self._values(other) for other in self.window(frame)]
        shared = [
            {name: value for name, value in values.items() if name not in FINISHING} for values in drafted
        ]
        return [self._values(frame), *shared] if drafted else []

    def generate(self, frames: Sequence[int]) -> Iterator[Generated]:
        size = self.animator.batch_size
        for start in range(0, len(frames), size):
            with torch.inference_mode():
                batch = self.animator.generate(
                    [MotionRequest(frame, self._values(frame)) for frame in frames[start : start + size]]
                )
            yield from batch

    def inputs(
        self, frame: int, plate: np.ndarray, holdout: np.ndarray | None, generated: Generated
    ) -> FrameInputs:
        values, actor = self._values(frame), None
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
        shares = expression_shares(self.face, values["likeness"], self._in_plate)
        return FrameInputs(frame, plate, values, shares, generated, actor, holdout)

    def prepare(self, inputs: FrameInputs, is_output: bool) -> Prepared | None:
        return self._compositor.prepare(inputs, is_output)

    @torch.inference_mode()
    def draft(self, frames: Sequence[Prepared]) -> dict[int, Draft]:
        scenes = groupby(frames, lambda frame: frame.inputs.actor and frame.inputs.actor.atlas)
        drafts = (draft for _, alike in scenes for draft in self._compositor.draft([*alike]))
        return {draft.frame.inputs.number: draft for draft in drafts}

    @torch.inference_mode()
    def finish(self, outputs: Mapping[int, np.ndarray], drafts: Mapping[int, Draft]) -> dict[int, Mattes]:
        """Paint the face into the outputs, by frame. `drafts` lacks those on which it is off the picture."""
        frames = [frame for frame in outputs if frame in drafts and self.window(frame)]
        windows = []
        for frame in frames:
            window = self.window(frame) if drafts.keys() >= {*self.window(frame)} else range(frame, frame + 1)
            windows.append(([drafts[other] for other in window], window.index(frame)))
        painted = self._compositor.finish(windows, [outputs[frame] for frame in frames]) if frames else []
        return dict(zip(frames, painted, strict=True))

    def _values(self, frame: int) -> dict[str, float]:
        values = self.face.values(frame)
        # A head that fades into its own still would show twice, so it comes to rest instead.
        for name in ("opacity",) if self._in_plate else ("head", "expression"):
            values[name] *= self.strength(frame)
        return values
