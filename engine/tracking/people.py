"""Deciding which tracklets show the same person."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from ..face import atlas
from ..face.pose import head_pose
from ..face.topology import OUTLINE
from .tracklets import Tracklet

SAME_PERSON = 0.45
"""The largest difference in looks. Between people it was 0.46 and up, within one 0.2 to 0.45."""
CONTINUITY = 0.4
"""What is forgiven when one tracklet takes up where another has just stopped."""
RECENT = 15


def group_people(tracklets: Sequence[Tracklet], cuts: Sequence[int]) -> list[list[int]]:
    """Indices into `tracklets` for each person, the most prominent person first."""
    if len(tracklets) < 2:
        return [[index] for index in range(len(tracklets))]
    patterns, colours = (np.array(part) for part in zip(*map(_describe, tracklets), strict=True))
    differences = 1 - patterns @ patterns.T + np.array([np.abs(colours - one).mean(1) for one in colours])
    pairs = [
        (differences[earlier, later] - CONTINUITY * _continues(before, after, cuts), earlier, later)
        for earlier, before in enumerate(tracklets)
        for later, after in enumerate(tracklets)
        if before.frames.stop <= after.first
    ]
    person_of = {index: {index} for index in range(len(tracklets))}
    for _, earlier, later in sorted(pair for pair in pairs if pair[0] < SAME_PERSON):
        one, other = person_of[earlier], person_of[later]
        if one is not other and not seen_together([tracklets[i] for i in one], [tracklets[i] for i in other]):
            one |= other
            person_of.update(dict.fromkeys(other, one))
    people = [sorted(person) for index, person in person_of.items() if index == min(person)]
    return sorted(people, key=lambda person: -prominence([tracklets[index] for index in person]))


def prominence(tracklets: Sequence[Tracklet]) -> float:
    """Time on screen, weighed by the face's width."""
    return sum(
        len(tracklet.frames) * head_pose(tracklet.landmarks[len(tracklet.frames) // 2]).scale
        for tracklet in tracklets
    )


def seen_together(some: Sequence[Tracklet], others: Sequence[Tracklet]) -> bool:
    return any(a.first < b.frames.stop and b.first < a.frames.stop for a in some for b in others)


def _continues(before: Tracklet, after: Tracklet, cuts: Sequence[int]) -> bool:
    gap = after.first - before.frames[-1]
    if gap > RECENT or bisect_right(cuts, before.first) != bisect_right(cuts, after.first):
        return False
    end, start = head_pose(before.landmarks[-1]), head_pose(after.landmarks[0])
    return bool(np.linalg.norm(end.shift[:2] - start.shift[:2]) < (0.3 + 0.05 * gap) * end.scale)


@cache
def _inner_face() -> np.ndarray:
    return atlas.region(OUTLINE, grow=-0.06) > 0.5


def _describe(tracklet: Tracklet) -> tuple[np.ndarray, np.ndarray]:
    """The face's pattern as a unit vector, and the log colours in and around it, at even exposure."""
    logs = np.log(tracklet.usual + 0.03)
    grey = logs.mean(2)
    pattern = (cv2.GaussianBlur(grey, (0, 0), 1.3) - cv2.GaussianBlur(grey, (0, 0), 8))[_inner_face()]
    pattern -= pattern.mean()
    colours = cv2.resize(logs, (16, 16), interpolation=cv2.INTER_AREA)
    return pattern / (np.linalg.norm(pattern) + 1e-6), (colours - colours[5:11, 5:11].mean()).ravel()
