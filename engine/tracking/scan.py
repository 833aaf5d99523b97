"""The first pass: one read of some footage, for its cuts, faces and hands."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..core.progress import Progress, silent
from ..system.prefetch import prefetch
from .cuts import DISSOLVE_REACH, CutDetector
from .follow import SEARCH_INTERVAL, Frame, follow_faces, follow_hands
from .tracklets import Tracklet, TrackletBuilder, is_at_edge, takes_up

REVISION = 4
"""Raise it with any change to what a scan finds, so that stored ones are made again."""
MIN_TRACKLET = 3
"""What is seen for fewer frames than this in a row is a false alarm, unless it fills its scene."""


@dataclass
class Scan:
    frames: range
    cuts: list[int]
    """The first frame of every scene but the first."""
    dissolves: list[int]
    """The frames that are a mix of the pictures before and after them."""
    tracklets: list[Tracklet]
    hand_frames: np.ndarray
    hands: np.ndarray
    """(N, 21, 2): one for each entry of `hand_frames`, which rise."""


def scan(
    images: Iterable[np.ndarray],
    read: range,
    frames: range,
    size: tuple[int, int],
    progress: Progress = silent,
) -> Scan:
    """`images` are the uint8 RGB of the frames `read`, and may be reduced from the footage's `size`.

    `read` may hold one more frame than `frames` at either end, which shows whether there is a cut there.
    """
    detector, dissolves = CutDetector(), []

    def examined(number: int, image: np.ndarray) -> Frame:
        after_cut = detector.starts_scene(image)
        if detector.has_dissolved():
            dissolves.append(number - DISSOLVE_REACH)
        return Frame(number, image, after_cut)

    stream = (examined(number, image) for number, image in zip(read, images, strict=True))
    previous = next(stream)
    height, width = previous.image.shape[:2]
    enlargement = max(size) / max(width, height)

    builders: dict[int, TrackletBuilder] = {}
    followed: list[list[Tracklet]] = []
    hands: list[np.ndarray] = []
    cuts, hand_frames, recast = [], [], set()
    with_faces = prefetch(follow_faces(chain([previous], stream), width, height), SEARCH_INTERVAL)
    for frame in follow_hands(with_faces):
        if frame.after_cut and frame.number != read.start:
            cuts.append(frame.number)
        for ended in sorted(builders.keys() - frame.faces.keys()):
            followed.append(builders.pop(ended).finish(enlargement, frames, dissolves))
        for number, landmarks in frame.faces.items():
            if number in builders and builders[number].is_someone_else(
                frame.image, previous.image, landmarks
            ):
                followed.append(builders.pop(number).finish(enlargement, frames, dissolves))
                recast.add(frame.number)
            builder = builders.setdefault(number, TrackletBuilder(frame.number))
            builder.add(frame.image, previous.image, landmarks, list(frame.hands.values()))
        if frame.number in frames:
            hand_frames += [frame.number] * len(frame.hands)
            hands += frame.hands.values()
            progress("Analysing", frame.number - frames.start + 1, len(frames))
        previous = frame
    followed += [builder.finish(enlargement, frames, dissolves) for builder in builders.values()]

    recast |= {tracklet.first for parts in followed for tracklet in parts[1:]}
    ends = {read.start, *cuts, *recast, read.stop}
    tracklets = [
        tracklet
        for tracklet in chain(*followed)
        if len(tracklet.frames) >= min(MIN_TRACKLET, len(frames))
        or {tracklet.first, tracklet.frames.stop} <= ends
        or read.start < tracklet.first == frames.start
        or read.stop > tracklet.frames.stop == frames.stop
    ]
    tracklets.sort(key=lambda tracklet: tracklet.first)
    joints = np.array(hands, np.float32).reshape(-1, 21, 2) * np.float32(enlargement)
    cuts = sorted({*cuts, *_cuts_by_faces(tracklets, recast, size)})
    return Scan(frames, cuts, dissolves, tracklets, np.array(hand_frames, int), joints)


def _cuts_by_faces(tracklets: list[Tracklet], recast: set[int], size: tuple[int, int]) -> Iterable[int]:
    """The cuts that the picture hides: every face stops at once, and starts elsewhere or as someone else."""
    ending: dict[int, list[Tracklet]] = {}
    for tracklet in tracklets:
        ending.setdefault(tracklet.frames.stop, []).append(tracklet)
    for frame in ending.keys() & {tracklet.first for tracklet in tracklets}:
        present = [tracklet for tracklet in tracklets if frame in tracklet.frames]
        carries_on = any(takes_up(before, after) for before in ending[frame] for after in present)
        carries_on |= all(is_at_edge(before.places[-1], size) for before in ending[frame])  # A fast pan.
        if all(tracklet.first == frame for tracklet in present) and (frame in recast or not carries_on):
            yield frame
