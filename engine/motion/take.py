"""Another take, on the footage's frames."""

import math
import threading
from fractions import Fraction
from functools import lru_cache

import numpy as np

from ..media.footage import Footage
from ..output.analysing import footage_key
from ..tracking.track import Track
from .sync import Sync

BLOCK = 8
"""Its frames are read so many at a time, since a read may start with a seek, or a background Blender."""


def nearest_frame(sync: Sync, frame: int, rate: Fraction, count: int) -> int:
    """The nearest frame of a take of this `rate` and `count`. Beyond its ends, they are held."""
    return min(max(math.floor(sync.seconds(frame) * rate + 0.5), 0), count - 1) + 1


class Take:
    def __init__(self, footage: Footage, rate: Fraction, track: Track, sync: Sync) -> None:
        self.track = track
        self._footage, self._rate, self._sync = footage, rate, sync
        self._key = footage_key(footage.fingerprint)
        self._block, self._lock = lru_cache(3)(self._read), threading.Lock()

    def weight(self, frame: int) -> float:
        """How far it performs, 0..1. It gives way to the footage where its face is lost or in profile."""
        if not self._sync.weight(frame) or (own := self._nearest(frame)) not in self.track:
            return 0.0
        segment = self.track.segment_at(own)
        return round(self._sync.weight(frame) * segment.presence(own) * segment.frontality(own), 3)

    def frame_at(self, frame: int) -> int | None:
        """The take's own frame. None where it has no weight."""
        return self._nearest(frame) if self.weight(frame) else None

    def picture(self, own: int) -> np.ndarray:
        """As a plate, and not to be written to."""
        with self._lock:
            return self._block((own - 1) // BLOCK)[(own - 1) % BLOCK]

    def key(self, frame: int) -> list[object] | None:
        """Changes whenever what it does to `frame` may."""
        own = self.frame_at(frame)
        return (
            None if own is None else [self._key, own, self.weight(frame), self.track.appearance_at(own).key]
        )

    def _nearest(self, frame: int) -> int:
        return nearest_frame(self._sync, frame, self._rate, self._footage.count)

    def _read(self, block: int) -> list[np.ndarray]:
        first = block * BLOCK + 1
        return list(self._footage.read(range(first, min(first + BLOCK, self._footage.count + 1))))
