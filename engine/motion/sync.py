"""Where a voice or another take lies against the footage."""

from dataclasses import dataclass
from fractions import Fraction

EASE = 3
"""The frames before and after its own in which a performance takes over from the footage, and hands back."""


@dataclass(frozen=True)
class Sync:
    start: float
    """The footage's frame on which the file begins."""
    rate: Fraction
    """The footage's."""
    frames: range
    """Those on which it performs."""

    def seconds(self, frame: int) -> float:
        """When `frame` starts, from the file's beginning."""
        return round((frame - self.start) / float(self.rate), 6)

    def weight(self, frame: int) -> float:
        away = max(self.frames.start - frame, frame + 1 - self.frames.stop, 0)
        return max(1 - away / (EASE + 1), 0.0) if self.frames else 0.0
