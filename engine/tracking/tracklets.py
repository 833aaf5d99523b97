"""Gathering what is known of each face that was followed without a break. None of it is a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..core.spec.ranges import overlap
from ..face.pose import face_crop, head_pose, turn_away
from ..face.topology import RIGID
from ..imaging.geometry import Similarity, as_complex, cut_out, unit_square
from .cuts import JUMP, edge_agreement
from .detectors import identity
from .recognition import MAX_TURN, SOMEONE_ELSE, Identity, Recogniser

FLOW_SIZE = 128
THUMBNAIL_SIZE, SUDDEN = 40, 0.3
"""A face whose thumbnail loses so much `edge_agreement` in one frame is described anew."""
HAND_REACH = 0.55
"""In face widths from its centre. A joint this near may hide part of the face."""
EDGE = 0.5
"""In face widths. A face that is lost with its centre this near the picture's edge has left the picture."""
X, Y, WIDTH, TURN, ROLL = range(5)
"""The columns of `Tracklet.places`: pixels, then degrees from the camera, then radians."""


@dataclass(eq=False)
class Tracklet:
    """One person's face over consecutive frames, in the footage's own pixels."""

    first: int
    landmarks: Any
    """(478, 3) for each frame. Those of a stored analysis are read as they are asked for, one at a time."""
    steps: np.ndarray
    """(T, 2) complex: the `Similarity` by which the face's pixels moved since the frame before."""
    places: np.ndarray
    """(T, 5): enough to say where the face is, and how far it can be trusted, without the landmarks."""
    identity: Identity

    @property
    def frames(self) -> range:
        return range(self.first, self.first + len(self.places))

    def is_at(self, frame: int, x: float, y: float) -> bool:
        if frame not in self.frames:
            return False
        place = self.places[frame - self.first]
        return bool(np.hypot(place[X] - x, place[Y] - y) < place[WIDTH] / 2)


class TrackletBuilder:
    def __init__(self, first: int) -> None:
        self._first = first
        self._landmarks: list[np.ndarray] = []
        self._steps: list[Similarity] = []
        self._places: list[tuple[float, ...]] = []
        self._recogniser = Recogniser()
        self._agreement = 1.0

    def is_someone_else(self, image: np.ndarray, previous: np.ndarray, landmarks: np.ndarray) -> bool:
        """Whether a cut has put another person where this one was. Ask it of each frame before `add`."""
        looks = (previous, self._landmarks[-1]), (image, landmarks)
        thumbnails = (cut_out(picture, face_crop(face, 1.4), THUMBNAIL_SIZE) for picture, face in looks)
        before, self._agreement = self._agreement, edge_agreement(*thumbnails)
        is_sudden = 1 - self._agreement > max(SUDDEN, JUMP * (1 - before))
        if not is_sudden or max(turn_away(head_pose(face)) for _, face in looks) > MAX_TURN:
            return False
        old, new = (identity.describe(identity.aligned(*look)) for look in looks)
        return bool(np.linalg.norm(old - new) > SOMEONE_ELSE)

    def add(
        self, image: np.ndarray, previous: np.ndarray, landmarks: np.ndarray, hands: Sequence[np.ndarray]
    ) -> None:
        before = self._landmarks[-1:]
        self._steps.append(_measure_step(previous, image, before[0], landmarks) if before else Similarity())
        x, y, width, turn, _ = place = place_of(landmarks)
        self._places.append(place)
        covered = any(np.abs(as_complex(hand) - complex(x, y)).min() < HAND_REACH * width for hand in hands)
        self._recogniser.add(self._first + len(self._landmarks), image, landmarks, turn, covered)
        self._landmarks.append(landmarks)

    def finish(self, enlargement: float, within: range, dissolves: Sequence[int]) -> list[Tracklet]:
        """One for each person. `enlargement` takes the analysed frames' pixels to the footage's."""
        landmarks = np.array(self._landmarks) * np.float32(enlargement)
        steps, places = np.array(self._steps, complex) * (1, enlargement), np.array(self._places, np.float32)
        places[:, :TURN] *= enlargement
        places[:, TURN] = np.convolve(np.pad(places[:, TURN], 1, "edge"), (0.25, 0.5, 0.25), "valid")
        tracklets = []
        for frames, person in self._recogniser.finish(
            range(self._first, self._first + len(places)), dissolves
        ):
            if kept := overlap(frames, within):
                rows = slice(kept.start - self._first, kept.stop - self._first)
                tracklets.append(Tracklet(kept.start, landmarks[rows], steps[rows], places[rows], person))
        return tracklets


def place_of(landmarks: np.ndarray) -> tuple[float, ...]:
    """A row of `Tracklet.places`."""
    spin, centre = face_crop(landmarks, 2)
    return centre.real, centre.imag, abs(spin), turn_away(head_pose(landmarks)), np.angle(spin)


def is_at_edge(place: np.ndarray, size: tuple[int, int]) -> bool:
    return bool(min(place[X], size[0] - place[X], place[Y], size[1] - place[Y]) < EDGE * place[WIDTH])


def takes_up(before: Tracklet, after: Tracklet) -> bool:
    """Whether the one starts about where the other stopped, and at about its size."""
    end, start, gap = before.places[-1], after.places[0], after.first - before.frames[-1]
    reach = 0.3 + 0.05 * gap
    near = np.hypot(*(start - end)[:WIDTH]) < reach * end[WIDTH]
    return bool(near and abs(np.log(start[WIDTH] / end[WIDTH])) < reach)


def _measure_step(before: np.ndarray, after: np.ndarray, old: np.ndarray, new: np.ndarray) -> Similarity:
    """The skull's motion by optical flow, which is far steadier than the landmarks' own."""
    crop = face_crop(old, 1.6)
    guess = Similarity.fit(old[RIGID], new[RIGID])
    to_patch = unit_square(FLOW_SIZE) @ crop.inverse()
    first, second = (
        cv2.cvtColor(cut_out(image, square, FLOW_SIZE), cv2.COLOR_RGB2GRAY)
        for image, square in ((before, crop), (after, guess @ crop))
    )
    start = (to_patch(old[RIGID]) - 0.5).astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(first, second, start, start.copy(), winSize=(17, 17), maxLevel=1)
    slip = np.linalg.norm(end - start - np.median(end - start, 0), axis=1)
    trusted = found.ravel().astype(bool) & (slip < 1)
    if trusted.mean() < 0.5:
        return guess
    return guess @ to_patch.inverse() @ Similarity.fit(start[trusted] + 0.5, end[trusted] + 0.5) @ to_patch
