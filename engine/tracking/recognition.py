"""Recognising a face as it is followed, and noticing when a dissolve makes it someone else's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .detectors import identity

GLANCE = 3
"""The frames between the looks that are kept, in case they are needed."""
FIRST_INTERVAL, INTERVAL = 6, 24
"""The frames between descriptions, which cost 15 ms each. The interval doubles from one to the other."""
MAX_TURN = 35.0
"""Degrees. Further round, one person's descriptions lie as far apart as two people's."""
SURPRISE = 0.4
"""A step between descriptions that calls for the looks between them."""
SOMEONE_ELSE = 0.52
"""Between the means before and after a change of person. Only a grimace took one person so far."""
SETTLED = 0.25
"""The most that descriptions stray from their mean while a face is in plain view."""
WITNESSES = 3
"""The descriptions needed on each side of a change."""
LONGEST_DISSOLVE = 100


class Identity(NamedTuple):
    mean: np.ndarray
    looks: int
    """How many clear views `mean` is of. With none, it is of one poor view."""


class Recogniser:
    """Takes one tracklet's frames in turn."""

    def __init__(self) -> None:
        self._described: dict[int, np.ndarray] = {}
        self._waiting: dict[int, np.ndarray] = {}
        self._poor: tuple[float, np.ndarray] | None = None
        self._covered: list[int] = []
        self._due, self._interval, self._glanced = 0, FIRST_INTERVAL, -GLANCE

    def add(self, frame: int, image: np.ndarray, landmarks: np.ndarray, turn: float, covered: bool) -> None:
        if covered:
            self._covered.append(frame)
        if covered or turn > MAX_TURN:
            if not self._described and (self._poor is None or turn < self._poor[0]):
                self._poor = turn, identity.aligned(image, landmarks)
        elif frame >= self._glanced + GLANCE:
            self._glanced, self._waiting[frame] = frame, identity.aligned(image, landmarks)
            if frame >= self._due:
                self._catch_up()
                self._due, self._interval = frame + self._interval, min(2 * self._interval, INTERVAL)

    def finish(self, frames: range, dissolves: Sequence[int]) -> list[tuple[range, Identity]]:
        """The tracklet's `frames`, divided where the person changes. `dissolves` are those of the picture."""
        self._catch_up()
        if not self._described:
            assert self._poor
            return [(frames, Identity(identity.describe(self._poor[1]), 0))]
        numbers = np.array(sorted(self._described))
        vectors = np.array([self._described[number] for number in numbers.tolist()])
        parts, start, begun = [], 0, frames.start
        while change := self._next_change(numbers, vectors, start, dissolves):
            last, first, frame = change
            parts.append((range(begun, frame), Identity(vectors[start:last].mean(0), last - start)))
            start, begun = first, frame
        return [*parts, (range(begun, frames.stop), Identity(vectors[start:].mean(0), len(numbers) - start))]

    def _catch_up(self) -> None:
        if not self._waiting:
            return
        frame, face = self._waiting.popitem()
        earlier = [self._described[number] for number in sorted(self._described)[-2:]]
        latest = self._described[frame] = identity.describe(face)
        if any(np.linalg.norm(latest - vector) > SURPRISE for vector in earlier):
            self._described |= {number: identity.describe(face) for number, face in self._waiting.items()}
        self._waiting.clear()

    def _next_change(
        self, numbers: np.ndarray, vectors: np.ndarray, start: int, dissolves: Sequence[int]
    ) -> tuple[int, int, int] | None:
        """Where one person's descriptions stop and the next's start, and the frame between the two."""
        for first in range(start + WITNESSES, len(vectors) - WITNESSES + 1):
            after = _settled(vectors[first : first + WITNESSES])
            for last in range(first, start + WITNESSES - 1, -1) if after is not None else ():
                # A hand that puts on glasses or a mask changes the description, and not the person.
                begins, ends = numbers[last - 1], numbers[first]
                if ends - begins > LONGEST_DISSOLVE or any(begins < frame < ends for frame in self._covered):
                    break
                # So can a grimace. But nobody turns into someone else except at once, or in a dissolve.
                step = np.linalg.norm(vectors[first] - vectors[last - 1])
                is_sudden = ends - begins <= 2 * GLANCE and step > SOMEONE_ELSE
                if not (is_sudden or any(begins <= frame <= ends for frame in dissolves)):
                    continue
                before = _settled(vectors[last - WITNESSES : last])
                if before is not None and np.linalg.norm(after - before) > SOMEONE_ELSE:
                    between = vectors[last - 1 : first + 1]
                    share = (between - before) @ (after - before) / np.square(after - before).sum()
                    halfway = np.interp(0.5, np.maximum.accumulate(share), numbers[last - 1 : first + 1])
                    return last, first, int(np.ceil(halfway))
        return None


def _settled(vectors: np.ndarray) -> np.ndarray | None:
    """Their mean, if they agree."""
    mean = vectors.mean(0)
    return mean if np.linalg.norm(vectors - mean, axis=1).max() < SETTLED else None
