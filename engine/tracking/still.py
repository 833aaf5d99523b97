"""The analysis of a picture whose faces are known."""

from collections.abc import Callable, Iterable, Sequence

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
