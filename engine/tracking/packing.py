"""A scan as the arrays of a file, from which landmarks are read a block at a time."""

import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .detectors.identity import LENGTH
from .recognition import Identity
from .scan import Scan
from .tracklets import Tracklet

BLOCK = 128
"""Frames of one tracklet."""
STEPS_PER_PIXEL = 64
"""Landmarks are rounded to this: a tenth of the model's noise on the smallest face that it finds."""
POINTS = (478, 3)


def pack(scan: Scan) -> dict[str, Any]:
    tracklets = scan.tracklets
    return {
        "frames": (scan.frames.start, scan.frames.stop),
        "cuts": np.array(scan.cuts, int),
        "dissolves": np.array(scan.dissolves, int),
        "hand_frames": scan.hand_frames,
        "hands": scan.hands,
        "tracklets": np.array(
            [(each.first, len(each.frames), each.identity.looks) for each in tracklets], int
        ),
        "identities": np.array([each.identity.mean for each in tracklets]).reshape(-1, LENGTH),
        "steps": np.concatenate([np.zeros((0, 2), complex), *(each.steps for each in tracklets)]),
        "places": np.concatenate([np.zeros((0, 5), np.float32), *(each.places for each in tracklets)]),
    } | {
        f"{index}.{start // BLOCK}": _compress(tracklet.landmarks[start : start + BLOCK])
        for index, tracklet in enumerate(tracklets)
        for start in range(0, len(tracklet.frames), BLOCK)
    }


def unpack(path: Path) -> Scan:
    with np.load(path) as arrays:
        steps, places, identities = arrays["steps"], arrays["places"], arrays["identities"]
        tracklets, row = [], 0
        for index, (first, length, looks) in enumerate(arrays["tracklets"].tolist()):
            rows, row = slice(row, row + length), row + length
            identity = Identity(identities[index], looks)
            tracklets.append(Tracklet(first, _Stored(path, index), steps[rows], places[rows], identity))
        frames, cuts = range(*arrays["frames"]), arrays["cuts"].tolist()
        return Scan(
            frames, cuts, arrays["dissolves"].tolist(), tracklets, arrays["hand_frames"], arrays["hands"]
        )


class _Stored:
    def __init__(self, path: Path, tracklet: int) -> None:
        self.path, self.tracklet = path, tracklet

    def __getitem__(self, index: int) -> np.ndarray:
        return _block(self, index // BLOCK)[index % BLOCK]


@lru_cache(16)
def _block(landmarks: _Stored, number: int) -> np.ndarray:
    with np.load(landmarks.path) as arrays:
        planes = np.frombuffer(zlib.decompress(arrays[f"{landmarks.tracklet}.{number}"]), np.uint8)
    folded = planes.reshape(4, -1).T.copy().view("<i4").reshape(-1, *POINTS)
    return (((folded >> 1) ^ -(folded & 1)).cumsum(0) / STEPS_PER_PIXEL).astype(np.float32)


def _compress(landmarks: np.ndarray) -> np.ndarray:
    """Changes from frame to frame, with the sign in the lowest bit, leave all but one byte in four at 0."""
    changes = np.diff(np.rint(landmarks * STEPS_PER_PIXEL), axis=0, prepend=0).astype("<i4")
    folded = (changes << 1) ^ (changes >> 31)
    return np.frombuffer(zlib.compress(folded.view(np.uint8).reshape(-1, 4).T.tobytes(), 1), np.uint8)
