"""The analysis of a picture that is held."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..imaging.geometry import Similarity
from .analysis import Analysis
from .detectors.identity import LENGTH
from .recognition import Identity
from .scan import Scan
from .tracklets import Tracklet, place_of

FIRST = range(1, 2)
Read = Callable[[range], Iterable[np.ndarray]]


def of_faces(faces: Sequence[np.ndarray], size: tuple[int, int], read: Read) -> Analysis:
    """For one picture whose landmarks are known. Each of `faces` is a person, in that order."""
    steps, nobody = np.array([Similarity()], complex), Identity(np.zeros(LENGTH), 0)
    tracklets = [
        Tracklet(1, face[None], steps, np.array([place_of(face)], np.float32), nobody) for face in faces
    ]
    scan = Scan(FIRST, [], [], tracklets, np.zeros(0, int), np.zeros((0, 21, 2), np.float32))
    return Analysis([scan], size, [FIRST], read, [[tracklet] for tracklet in tracklets])


def held(picture: Analysis, count: int, read: Read) -> Analysis:
    """One picture's analysis on `count` frames. Only the first is ever studied."""

    def repeated(rows: np.ndarray) -> np.ndarray:
        return np.broadcast_to(rows[0], (count, *rows[0].shape))

    longer = {
        each: Tracklet(
            1, repeated(each.landmarks), repeated(each.steps), repeated(each.places), each.identity
        )
        for each in picture.tracklets
    }
    scan = replace(picture.scans[0], frames=range(1, count + 1), tracklets=[*longer.values()])
    people = [[longer[each] for each in person] for person in picture.people]
    return Analysis([scan], picture.size, [FIRST], read, people, picture)
