"""One portrait on one actor: its model, its compositor, and what it does on each frame."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from ..compositing.animate import Puppeteer
from ..compositing.inputs import FINISHING, Actor, Compositor, FrameInputs, Looks, Mattes
from ..compositing.replace import Replacer, mask_margin
from ..compositing.stages.deflicker import REACH
from ..face.portrait import Portrait
from ..models.interface import Animator, Generated, MotionRequest
from ..spec.job import Face
from ..tracking.analysis import Analysis
from ..tracking.track import Appearance, Track
from . import coverage


class Layer:
    def __init__(
        self,
        face: Face,
        mode: str,
        portrait: Portrait,
        analysis: Analysis,
        track: Track | None,
        animator: Animator,
        device: torch.device,
    ) -> None:
        """Without a `track`, the subject is the whole picture and is there on every frame."""
        self.face, self.track, self.animator = face, track, animator
        self._analysis, self._in_shot = analysis, mode != "animate"
        self.device = device
        self._looks = lru_cache(2)(self._study)
        has_face = track is not None
        self._compositor: Compositor = (
            Replacer(face, portrait, mode == "motion-transfer", has_face, animator.resolution, device)
            if self._in_shot
            else Puppeteer(face, portrait, has_face, animator, device)
        )

    def strength(self, frame: int) -> float:
        return coverage.strength(self.track, self.face, self._in_shot, frame)

    def status(self, frame: int) -> str:
        return coverage.status(self.track, self.face, self._in_shot, frame)

    def landmarks(self, frame: int) -> np.ndarray | None:
        """(478, 2) in the output."""
        if self.track is None or frame not in self.track:
            return None
        if self._in_shot:
            return self.track.segment_at(frame).landmarks(frame)[:, :2]
        return next(self.generate([frame])).landmarks

    def describe(self) -> dict[str, Any]:
        if self.track is None:
            starts = [scene.start for scene in self._analysis.scenes()]
        else:
            starts = [appearance.segments[0].frames.start for appearance in self.track.appearances]
        with torch.inference_mode():
            references = list(map(self.animator.reference, starts))
        return {"face": self.track and self.track.face, "references": references}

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
                batch = self.animator.generate(list(map(self._request, frames[start : start + size])))
            yield from batch

    @torch.inference_mode()
    def draft(self, frame: int, plate: np.ndarray, holdout: np.ndarray | None, generated: Generated) -> Any:
        return self._compositor.draft(self._moment(frame, plate, holdout), generated)

    @torch.inference_mode()
    def finish(self, frame: int, drafts: Mapping[int, Any], output: np.ndarray) -> Mattes | None:
        window = self.window(frame)
        if not window or drafts[frame] is None:
            return None
        if any(drafts[other] is None for other in window):
            window = range(frame, frame + 1)
        return self._compositor.finish([drafts[other] for other in window], window.index(frame), output)

    def _values(self, frame: int) -> dict[str, float]:
        values = self.face.values(frame)
        # A head that fades into its own still would show twice, so it comes to rest instead.
        for name in ("opacity",) if self._in_shot else ("head", "expression"):
            values[name] *= self.strength(frame)
        return values

    def _request(self, frame: int) -> MotionRequest:
        values = self._values(frame)
        return MotionRequest(
            frame, values["head"], values["expression"], values["ema_alpha"], self._margin(values)
        )

    def _margin(self, values: Mapping[str, float]) -> float:
        return mask_margin(values) if self._in_shot and self.face.option("hull") == "landmarks" else np.inf

    def _moment(self, frame: int, plate: np.ndarray, holdout: np.ndarray | None) -> FrameInputs:
        values = self._values(frame)
        if self.track is None:
            return FrameInputs(plate, values, None, holdout)
        segment = self.track.segment_at(frame)
        actor = Actor(
            segment.landmarks(frame),
            segment.smoothed(frame, values["ema_alpha"], self.face.option("smoothing") == "causal"),
            segment.width(frame),
            segment.velocity(frame),
            self._analysis.hands_at(frame),
            self._looks(self.track.appearance_at(frame), self.animator.reference(frame)),
        )
        return FrameInputs(plate, values, actor, holdout)

    def _study(self, appearance: Appearance, reference: int) -> Looks:
        assert self.track
        return Looks(
            appearance.atlas(), appearance.atlas(self.track.segment_at(reference).landmarks(reference))
        )
