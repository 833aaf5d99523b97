"""Following faces and hands from frame to frame."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, count, cycle

import numpy as np

from ..face.pose import face_crop
from ..imaging.geometry import Similarity
from .detectors.faces import detect_faces, fit_face, landmark_crop, same_place, views
from .detectors.hands import detect_hands, fit_hand, hand_crop

SEARCH_INTERVAL = 6
MEMORY = 2 * SEARCH_INTERVAL
"""Frames kept, so that what a search finds can be followed back to where it came in."""

Sightings = dict[int, np.ndarray]
"""Landmarks by the number of their tracklet, which lasts for as long as they are followed without a break."""


@dataclass
class Frame:
    number: int
    image: np.ndarray
    after_cut: bool
    faces: Sightings = field(default_factory=dict)
    hands: Sightings = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    sightings: Callable[[Frame], Sightings]
    fit: Callable[[np.ndarray, Similarity, bool], np.ndarray | None]
    """Landmarks in a crop of an image, given whether the frame beside it had them there."""
    crop: Callable[[np.ndarray], Similarity]
    search: Callable[[Frame, bool], Iterable[Similarity]]
    """Crops worth trying in a frame, given whether something has just been lost."""

    def taken(self, frame: Frame, crop: Similarity) -> bool:
        return any(same_place(crop, self.crop(points)) for points in self.sightings(frame).values())

    def fit_new(self, frame: Frame, crop: Similarity, expected: bool) -> np.ndarray | None:
        points = None if self.taken(frame, crop) else self.fit(frame.image, crop, expected)
        return None if points is None or self.taken(frame, self.crop(points)) else points


def follow_faces(frames: Iterator[Frame], width: int, height: int) -> Iterator[Frame]:
    whole = next(views(width, height))
    # Small faces, a face that fills the frame, and heads on their side.
    others = [*views(width, height, 2), *views(width, height, 0.6), *views(width, height, 4)]
    sideways = [next(views(width, height, 1, turn)) for turn in (1j, -1j, -1)]
    rota = cycle(others + sideways)

    def search(frame: Frame, lost: bool) -> Iterator[Similarity]:
        if frame.after_cut:
            chosen = [whole, *others]
        elif lost or not frame.faces or frame.number % SEARCH_INTERVAL == 0:
            chosen = [whole, next(rota)]
        else:
            return
        for view in chosen:
            yield from detect_faces(frame.image, view)
        if frame.after_cut and not frame.faces:
            yield from (crop for view in sideways for crop in detect_faces(frame.image, view))

    return _follow(frames, Target(lambda frame: frame.faces, fit_face, landmark_crop, search))


def follow_hands(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Follow the hands that come near the faces already found in `frames`."""

    def search(frame: Frame, lost: bool) -> Iterator[Similarity]:
        if frame.after_cut or lost or frame.number % SEARCH_INTERVAL == 0:
            for face in frame.faces.values():
                yield from detect_hands(frame.image, face_crop(face, 3.0))

    return _follow(frames, Target(lambda frame: frame.hands, fit_hand, hand_crop, search))


def _follow(frames: Iterator[Frame], target: Target) -> Iterator[Frame]:
    """The same frames, a little later, with the target's sightings filled in."""
    recent: deque[Frame] = deque()
    tracklet_numbers = count()
    for frame in frames:
        if frame.after_cut:
            yield from recent
            recent.clear()
        before, found = target.sightings(recent[-1]) if recent else {}, target.sightings(frame)
        crops = {}
        for tracklet, points in before.items():
            if (moved := target.fit(frame.image, target.crop(points), True)) is not None:
                found[tracklet], crops[tracklet] = moved, target.crop(moved)
        # When two tracklets meet on one face, either could be the right one: end both and let looks decide.
        for one, other in combinations(crops, 2):
            if one in found and other in found and same_place(crops[one], crops[other]):
                found[next(tracklet_numbers)] = found.pop(one)
                del found[other]
        for crop in target.search(frame, len(found) < len(before)):
            if (arrival := target.fit_new(frame, crop, expected=False)) is not None:
                tracklet = next(tracklet_numbers)
                found[tracklet] = arrival
                _follow_back(target, tracklet, arrival, recent)
        recent.append(frame)
        if len(recent) > MEMORY:
            yield recent.popleft()
    yield from recent


def _follow_back(target: Target, tracklet: int, points: np.ndarray, recent: deque[Frame]) -> None:
    for frame in reversed(recent):
        if (earlier := target.fit_new(frame, target.crop(points), expected=True)) is None:
            return
        target.sightings(frame)[tracklet] = points = earlier
