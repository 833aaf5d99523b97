"""The first pass: one read of the shot, for its cuts, faces and hands."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

import numpy as np

from ..progress import Progress, silent
from .cuts import CutDetector
from .follow import Frame, follow_faces, follow_hands
from .people import group_people
from .tracklets import Tracklet, TrackletBuilder

LONGEST_SIDE = 1280
"""Frames are analysed at no more than this size."""
# What is seen for fewer frames than this in a row, or in all, is a false alarm.
MIN_TRACKLET = 3
MIN_APPEARANCE = 8
NOBODY = -1


@dataclass
class Analysis:
    frames: range
    size: tuple[int, int]
    """Width and height of the footage, in whose pixels all positions are."""
    cuts: list[int]
    """The first frame of every scene but the first."""
    tracklets: list[Tracklet]
    people: list[list[int]]
    """Indices into `tracklets`. The editor's face 1 is the first."""
    hand_frames: np.ndarray
    hands: np.ndarray
    """(N, 21, 2): one for each entry of `hand_frames`."""

    def tracklets_of(self, face: int) -> list[Tracklet]:
        return [self.tracklets[index] for index in self.people[face - 1]]

    def scenes(self) -> list[range]:
        starts = [self.frames.start, *self.cuts]
        return list(map(range, starts, [*self.cuts, self.frames.stop]))

    def hands_at(self, frame: int) -> np.ndarray:
        return self.hands[self.hand_frames == frame]

    def to_arrays(self) -> dict[str, Any]:
        owners = {index: face for face, person in enumerate(self.people) for index in person}
        return {
            "frames": (self.frames.start, self.frames.stop),
            "size": self.size,
            "cuts": self.cuts,
            "owners": [owners.get(index, NOBODY) for index in range(len(self.tracklets))],
            "hand_frames": self.hand_frames,
            "hands": self.hands,
        } | {
            f"{index}.{part.name}": getattr(tracklet, part.name)
            for index, tracklet in enumerate(self.tracklets)
            for part in fields(Tracklet)
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Analysis":
        owners = arrays["owners"]
        tracklets = [
            Tracklet(
                int(arrays[f"{index}.first"]),
                *(arrays[f"{index}.{part.name}"] for part in fields(Tracklet)[1:]),
            )
            for index in range(len(owners))
        ]
        people = [np.flatnonzero(owners == face).tolist() for face in np.unique(owners) if face != NOBODY]
        frames, size, cuts = range(*arrays["frames"]), tuple(arrays["size"].tolist()), arrays["cuts"].tolist()
        return cls(frames, size, cuts, tracklets, people, arrays["hand_frames"], arrays["hands"])


def analyse(
    images: Iterable[np.ndarray], frames: range, size: tuple[int, int], progress: Progress = silent
) -> Analysis:
    """`images` are the uint8 RGB of `frames`, which may be reduced from the footage's `size`."""
    detector = CutDetector()
    stream = (
        Frame(number, image, detector.starts_scene(image))
        for number, image in zip(frames, images, strict=True)
    )
    previous = next(stream)
    height, width = previous.image.shape[:2]
    enlargement = max(size) / max(width, height)

    builders: dict[int, TrackletBuilder] = {}
    hands: list[np.ndarray] = []
    cuts, hand_frames = [], []
    for frame in follow_hands(follow_faces(chain([previous], stream), width, height)):
        if frame.after_cut and frame.number != frames.start:
            cuts.append(frame.number)
        for tracklet, landmarks in frame.faces.items():
            builders.setdefault(tracklet, TrackletBuilder(frame.number)).add(
                frame.image, previous.image, landmarks
            )
        hand_frames += [frame.number] * len(frame.hands)
        hands += frame.hands.values()
        previous = frame
        progress("Analysing", frame.number - frames.start + 1, len(frames))

    tracklets = [builder.finish(enlargement) for builder in builders.values()]
    tracklets = [tracklet for tracklet in tracklets if len(tracklet.frames) >= min(MIN_TRACKLET, len(frames))]
    people = [
        person
        for person in group_people(tracklets, cuts)
        if sum(len(tracklets[index].frames) for index in person) >= min(MIN_APPEARANCE, len(frames) / 4)
    ]
    joints = np.array(hands, np.float32).reshape(-1, 21, 2) * enlargement
    return Analysis(frames, size, cuts, tracklets, people, np.array(hand_frames, int), joints)
