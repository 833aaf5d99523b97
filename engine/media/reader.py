"""Reading any choice of frames from footage."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..system.prefetch import prefetch
from .footage import Footage

SEEK_COST = 24
"""Across a gap of fewer frames than this, decoding on is quicker than seeking."""
REMEMBERED = 5
"""A request this short is a preview, whose frames the next one is likely to want again."""
PREFETCHED = 4
READ_AHEAD = 8
"""Once the editor steps from frame to frame, so many more are read: a seek costs more than they do."""


class Reader:
    def __init__(self, footage: Footage) -> None:
        self.footage = footage
        self._recent: dict[int, np.ndarray] = {}

    def __call__(self, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        """The frames with these rising numbers, read-only if remembered. A lone picture stands for all."""
        if self.footage.is_still:
            (picture,) = self._remembering([1])
            return (picture for _ in numbers)
        if len(numbers) <= REMEMBERED:
            return self._remembering(numbers)
        return prefetch(self._read(numbers), PREFETCHED)

    def _remembering(self, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        missing = [number for number in numbers if number not in self._recent]
        if missing and len(missing) < len(numbers):
            backwards = missing[0] == numbers[0]
            first, last = missing[0] - READ_AHEAD * backwards, missing[-1] + READ_AHEAD * (not backwards)
            missing = list(range(max(first, 1), min(last, max(self.footage.count, missing[-1])) + 1))
        if missing:
            known = self._recent | dict(zip(missing, self._read(missing), strict=True))
            first, last = min(numbers[0], missing[0]), max(numbers[-1], missing[-1])
            near = range(first - REMEMBERED // 2, last + REMEMBERED // 2 + 1)
            self._recent = {number: picture for number, picture in known.items() if number in near}
            for picture in self._recent.values():
                picture.flags.writeable = False
        return iter([self._recent[number] for number in numbers])

    def _read(self, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        for stretch in np.split(np.array(numbers, int), np.flatnonzero(np.diff(numbers) > SEEK_COST) + 1):
            if wanted := set(stretch.tolist()):
                frames = range(min(wanted), max(wanted) + 1)
                pictures = zip(frames, self.footage.read(frames), strict=True)
                yield from (picture for frame, picture in pictures if frame in wanted)
