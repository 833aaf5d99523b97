"""A performance that was filmed."""

from collections.abc import Iterator

import numpy as np

from ..imaging.geometry import Similarity
from ..media.footage import Footage
from ..spec.parameters import AUTO
from ..tracking.analysis import LONGEST_SIDE, Analysis
from ..tracking.track import Track
from .performance import Scene


class VideoPerformance:
    def __init__(self, footage: Footage, analysis: Analysis, track: Track | None, key: str) -> None:
        """Without a `track`, the subject is the whole picture."""
        self.key, self.size, self.is_face = key, analysis.size, track is not None
        self._footage = footage
        self._track = track or (Track(analysis, AUTO) if analysis.people else None)
        self.scenes = (
            [Scene([segment.frames for segment in appearance.segments]) for appearance in track.appearances]
            if track
            else [Scene([scene]) for scene in analysis.scenes()]
        )
        self._scenes = {frame: scene for scene in self.scenes for frame in scene.frames}

    def scene_at(self, frame: int) -> Scene:
        return self._scenes[frame]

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
