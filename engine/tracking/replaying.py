"""The analysis of footage that shows its own frames again, held or to and fro. Nothing is tracked twice."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.spec.ranges import joined
from .analysis import Analysis
from .still import Read
from .tracklets import Tracklet


class _Rows:
    """Landmarks in another order. Each is still read only when it is asked for."""

    def __init__(self, landmarks: Any, rows: np.ndarray) -> None:
        self._landmarks, self._rows = landmarks, rows

    def __getitem__(self, index: int) -> np.ndarray:
        return self._landmarks[self._rows[index]]


def replayed(filmed: Analysis, shown: np.ndarray, read: Read) -> Analysis:
    """`shown` is the filmed frame that each frame shows, from frame 1. It changes by one at most."""

    def showing(frames: range) -> list[range]:
        edges = np.diff((shown >= frames.start) & (shown < frames.stop), prepend=False, append=False)
        return [range(*ends) for ends in (np.flatnonzero(edges) + 1).reshape(-1, 2).tolist()]

    def again(tracklet: Tracklet, frames: range) -> Tracklet:
        rows = shown[frames.start - 1 : frames.stop - 1] - tracklet.first
        moves = np.diff(rows, prepend=rows[0])
        # A step back undoes the step into the frame that it leaves, and a held frame does not move.
        spins, shifts = tracklet.steps[rows + (moves < 0)].T
        steps = np.column_stack([spins**moves, moves * shifts / spins ** (moves < 0)])
        landmarks = _Rows(tracklet.landmarks, rows)
        return Tracklet(frames.start, landmarks, steps, tracklet.places[rows], tracklet.identity)

    copies = {each: [again(each, frames) for frames in showing(each.frames)] for each in filmed.tracklets}
    crossed = np.where(np.diff(shown), np.maximum(shown[1:], shown[:-1]), 0)
    cuts = np.flatnonzero(np.isin(crossed, filmed.cuts)) + 2
    mixed = np.flatnonzero(np.isin(shown, [frame for scan in filmed.scans for frame in scan.dissolves])) + 1
    scans = [
        replace(
            filmed.scans[0],
            frames=frames,
            cuts=[cut for cut in cuts.tolist() if cut in frames],
            dissolves=[frame for frame in mixed.tolist() if frame in frames],
            tracklets=[copy for each in copies.values() for copy in each if copy.first in frames],
        )
        for frames in joined(frames for scan in filmed.scans for frames in showing(scan.frames))
    ]
    spans = [*filmed.spans, *(frames for span in filmed.spans for frames in showing(span))]
    people = [[copy for each in person for copy in copies[each]] for person in filmed.people]
    return Analysis(scans, filmed.size, spans, read, people, filmed, shown)
