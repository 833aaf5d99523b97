"""A performance that was filmed."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from ..core.spec.parameters import AUTO
from ..core.spec.ranges import overlap, to_pairs
from ..imaging.geometry import Similarity
from ..media.footage import Footage
from ..output.analysing import footage_key
from ..system.cache import digest
from ..tracking.analysis import LONGEST_SIDE, Analysis
from ..tracking.track import Track
from .performance import Scene


class VideoPerformance:
    def __init__(
        self, footage: Footage, analysis: Analysis, track: Track | None, shot: range, reference: int
    ) -> None:
        """Without a `track`, the subject is the whole picture. `reference` is the editor's, or `AUTO`."""
        self.size, self.is_face = analysis.size, track is not None
        self.is_still, self._footage = analysis.is_still, footage
        self._track = track or (Track(analysis, AUTO) if analysis.people else None)
        everywhere = (
            [[segment.frames for segment in appearance.segments] for appearance in track.appearances]
            if track
            else [[scene] for scene in analysis.scenes()]
        )
        in_shot = [each for each in everywhere if overlap(range(each[0].start, each[-1].stop), shot)]
        self.scenes = []
        for stretches in in_shot or everywhere[:1]:
            chosen = [reference] * any(reference in stretch for stretch in stretches)
            self.scenes.append(Scene(stretches, sorted({*analysis.studied(stretches), *chosen})))
        person = track and [track.appearance_at(scene.frames[0]).key for scene in self.scenes]
        stretches = [stretch for scene in self.scenes for stretch in scene.stretches]
        self.key = digest(footage_key(footage.fingerprint), person, to_pairs(stretches), *footage.extension)

    def scene_at(self, frame: int) -> Scene:
        return self.scenes[bisect_right(self.scenes, frame, key=lambda scene: scene.stretches[0].start) - 1]

    def landmarks(self, frame: int, alpha: float = 1.0, causal: bool = False) -> np.ndarray | None:
        if self._track is None or frame not in self._track:
            return None
        return self._track.segment_at(frame).smoothed(frame, alpha, causal)

    def is_measured(self, frame: int) -> bool:
        return self._track is None or frame not in self._track.segment_at(frame).bridged

    def crop(self, frame: int) -> Similarity:
        assert self._track
        return self._track.segment_at(frame).crop(frame)

    def pictures(self, frames: range) -> Iterator[np.ndarray]:
        return self._footage.read(frames, LONGEST_SIDE)
