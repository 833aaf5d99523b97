"""One person through the footage: the scenes that they appear in, and where they are on each frame."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from ..core.errors import FacecastError
from ..core.spec.parameters import AUTO
from ..core.spec.ranges import joined
from .analysis import Analysis
from .cuts import DISSOLVE_REACH
from .people import prominence
from .segment import CROP_WIDTHS, PROFILE, TrackSegment, upright
from .tracklets import WIDTH, Tracklet, is_at_edge
from .usual import unwrapped, usual_atlas

__all__ = ["CROP_WIDTHS", "PROFILE", "Appearance", "Track", "upright"]

MAX_GAP = 6
"""The most frames in a row that are bridged."""
ATLAS_FRAMES = 16


@dataclass(eq=False)
class Appearance:
    """An actor within one scene. Smoothing and the reference frame never reach across a cut."""

    scene: range
    segments: list[TrackSegment]
    analysis: Analysis

    @property
    def frames(self) -> range:
        """The frames from the first on which the face is known to the last."""
        return range(self.segments[0].frames.start, self.segments[-1].frames.stop)

    @cached_property
    def studied(self) -> list[int]:
        return self.analysis.studied([segment.frames for segment in self.segments])

    @cached_property
    def key(self) -> list[int]:
        """Says which face this is and what was studied of it, whatever number the person has."""
        first = self.studied[0]
        x, y, width = self.segment_at(first).place(first)[: WIDTH + 1]
        return [first, self.studied[-1], round(x / width), round(y / width)]

    @cached_property
    def shapes(self) -> np.ndarray:
        """(T, 478, 3): the face on the studied frames, in the head's own frame."""
        return np.array([self.segment_at(frame).shape(frame) for frame in self.studied], np.float32)

    def studied_faces(self) -> np.ndarray:
        """(T, 478, 3): the same, in the footage's pixels."""
        return np.array([self.segment_at(frame).landmarks(frame) for frame in self.studied])

    def __contains__(self, frame: int) -> bool:
        return any(frame in segment.frames for segment in self.segments)

    def segment_at(self, frame: int) -> TrackSegment:
        return next(segment for segment in self.segments if frame in segment.frames)

    @lru_cache(4)  # noqa: B019 (only the scenes being rendered keep theirs)
    def atlas(self) -> np.ndarray:
        """The actor's usual face, from evenly spaced frames."""
        seen = [frame for frame in self.studied if self._is_measured(frame)] or self.studied
        frames, textures = range(seen[0], seen[-1] + 1, (seen[-1] - seen[0]) // ATLAS_FRAMES + 1), []
        for frame, image in zip(frames, self.analysis.read(frames), strict=True):
            if frame == seen[0] or self._is_measured(frame):
                reduction = max(image.shape[:2]) / max(self.analysis.size)
                textures.append(unwrapped(image, self.segment_at(frame).landmarks(frame) * reduction))
        return usual_atlas(np.array(textures))

    def _is_measured(self, frame: int) -> bool:
        return frame in self and frame not in self.segment_at(frame).bridged


class Track:
    def __init__(
        self, analysis: Analysis, face: int, taken: Collection[int] = (), same: Collection[int] = ()
    ) -> None:
        """`face` is a person's number, or `AUTO` for the most prominent who is not `taken`.

        `same` are other numbers that the editor says are this person too.
        """
        free = [number for number in range(1, len(analysis.people) + 1) if number not in taken]
        if len((filmed := analysis.filmed or analysis).spans) > 1:  # The numbers go by the first shot alone.
            shots = joined(filmed.spans)
            free.sort(key=lambda number: -sum(prominence(filmed.people[number - 1], each) for each in shots))
        if max([face, *same]) > len(analysis.people) or (face == AUTO and not free):
            raise FacecastError(
                f"The shot has {len(analysis.people)} face(s), fewer than the job asks for: "
                "list them with `facecast faces`"
            )
        self.face, self._size = face or free[0], analysis.size
        self.numbers = {self.face, *same}
        tracklets = [tracklet for number in sorted(self.numbers) for tracklet in analysis.people[number - 1]]
        tracklets.sort(key=lambda tracklet: tracklet.first)
        if same:
            _check_apart(tracklets, self.numbers)
        self._tracklets = tracklets
        firsts = [tracklet.first for tracklet in tracklets]
        self.appearances = [
            Appearance(scene, _segments(seen, scene), analysis)
            for scene in analysis.scenes()
            if (seen := tracklets[bisect_left(firsts, scene.start) : bisect_left(firsts, scene.stop)])
        ]
        self._starts = [appearance.scene.start for appearance in self.appearances]

    def __contains__(self, frame: int) -> bool:
        return (appearance := self._in_scene(frame)) is not None and frame in appearance

    def appearance_at(self, frame: int) -> Appearance:
        return self.appearances[bisect_right(self._starts, frame) - 1]

    def segment_at(self, frame: int) -> TrackSegment:
        return self.appearance_at(frame).segment_at(frame)

    def widest(self, frames: range) -> float:
        """The face's greatest width on these frames, in pixels; 0 if it is on none."""
        widths = (
            tracklet.places[
                max(frames.start - tracklet.first, 0) : max(frames.stop - tracklet.first, 0), WIDTH
            ]
            for tracklet in self._tracklets
        )
        return max((float(each.max(initial=0)) for each in widths), default=0.0)

    def whereabouts(self, frame: int) -> list[tuple[np.ndarray, int]]:
        """The face's place; or where it was last and next seen, with how many frames away that is.

        It is empty if the person is out of view: not in this scene, dissolved away or gone by an edge.
        """
        if (appearance := self._in_scene(frame)) is None:
            return []
        if frame in appearance:
            return [(appearance.segment_at(frame).place(frame), 0)]
        last = [(each, each.frames[-1]) for each in appearance.segments if each.frames.stop <= frame][-1:]
        following = [(each, each.frames[0]) for each in appearance.segments if each.frames.start > frame][:1]
        return [
            (segment.place(seen), abs(seen - frame))
            for segment, seen in last + following
            if not is_at_edge(segment.place(seen), self._size)
            and (abs(seen - frame) <= DISSOLVE_REACH or not appearance.analysis.dissolves_near(seen))
        ]

    def _in_scene(self, frame: int) -> Appearance | None:
        return (
            self.appearance_at(frame) if self._starts and frame in self.appearance_at(frame).scene else None
        )


def _check_apart(tracklets: Sequence[Tracklet], numbers: Collection[int]) -> None:
    for before, after in pairwise(tracklets):
        if after.first < before.frames.stop:
            raise FacecastError(
                f"Faces {' and '.join(map(str, sorted(numbers)))} cannot be one person, since two of them "
                f"are on frame {after.first}: give each a portrait of its own"
            )


def _segments(tracklets: Sequence[Tracklet], scene: range) -> list[TrackSegment]:
    groups: list[list[Tracklet]] = []
    for tracklet in tracklets:
        if not groups or not 0 <= tracklet.first - groups[-1][-1].frames.stop <= MAX_GAP:
            groups.append([])
        groups[-1].append(tracklet)
    return [TrackSegment(group, scene) for group in groups]
