"""All that is known of some footage. It grows by a scan whenever the edit reaches new frames."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..core.spec.ranges import joined, overlap
from .cuts import DISSOLVE_REACH
from .scan import Scan
from .tracklets import Tracklet

LONGEST_SIDE = 1280
"""Frames are analysed at no more than this size."""
MOST_STUDIED = 400


@dataclass
class Analysis:
    scans: list[Scan]
    size: tuple[int, int]
    """Width and height of the footage, in whose pixels all positions are."""
    spans: list[range]
    """The shots that were asked for, the earliest request first. What was chosen for one stays."""
    read: Callable[[range], Iterable[np.ndarray]]
    """Gives frames as they were analysed."""
    people: list[list[Tracklet]] = field(default_factory=list)
    """Each person's tracklets. The editor's face 1 is the first."""
    filmed: Analysis | None = None
    """Of the footage itself, if these frames hold it or play it to and fro. The hands are known there."""
    shown: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """With `filmed`, which of its frames each of these shows."""

    @property
    def is_still(self) -> bool:
        return bool(self.shown.max(initial=0) == 1)

    @cached_property
    def tracklets(self) -> list[Tracklet]:
        return sorted((each for scan in self.scans for each in scan.tracklets), key=lambda each: each.first)

    @cached_property
    def cuts(self) -> list[int]:
        return sorted({cut for scan in self.scans for cut in scan.cuts})

    def dissolves_near(self, frame: int) -> bool:
        return any(abs(frame - mixed) <= DISSOLVE_REACH for scan in self.scans for mixed in scan.dissolves)

    def scenes(self) -> list[range]:
        """The stretches without a cut. Frames that were not scanned end one too."""
        ends = ([run.start, *self.cuts_in(run), run.stop] for run in joined(s.frames for s in self.scans))
        return [range(start, stop) for run in ends for start, stop in pairwise(run)]

    def scene_at(self, frame: int) -> range:
        return self._scenes[bisect_right(self._scenes, frame, key=lambda scene: scene.start) - 1]

    @cached_property
    def _scenes(self) -> list[range]:
        return self.scenes()

    def cuts_in(self, frames: range) -> list[int]:
        return self.cuts[bisect_right(self.cuts, frames.start) : bisect_left(self.cuts, frames.stop)]

    def studied(self, stretches: Sequence[range]) -> list[int]:
        """The frames that stand for one scene's `stretches`: its best frame and averages are taken from them.

        They are those of the first shot to show the scene, so a trim changes no frame that is already made.
        """
        parts = (joined(overlap(stretch, span) for stretch in stretches) for span in self.spans)
        frames = [frame for stretch in next(filter(None, parts), stretches) for frame in stretch]
        return frames[:: len(frames) // MOST_STUDIED + 1]

    def hands_at(self, frame: int) -> np.ndarray:
        if self.filmed:
            return self.filmed.hands_at(int(self.shown[frame - 1]))
        found = next(scan for scan in self.scans if frame in scan.frames)
        return found.hands[slice(*found.hand_frames.searchsorted((frame, frame + 1)))]
