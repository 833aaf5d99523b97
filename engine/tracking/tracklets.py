"""Gathering what is known of each face that was followed without a break."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..face import atlas
from ..face.pose import face_crop, head_pose, turn_away
from ..face.topology import RIGID
from ..imaging.geometry import Similarity, cut_out, unit_square

MAX_TEXTURES = 24
FLOW_SIZE = 128
THUMBNAIL_SIZE = 128


@dataclass
class Tracklet:
    """One face over consecutive frames, in the footage's own pixels."""

    first: int
    landmarks: np.ndarray
    """(T, 478, 3)"""
    steps: np.ndarray
    """(T, 2) complex: the `Similarity` by which the face's pixels moved since the frame before."""
    textures: np.ndarray
    """(K, SIZE, SIZE, 4) uint8: atlases of evenly spaced frames, whose alpha is their visibility."""
    texture_frames: np.ndarray
    thumbnail: np.ndarray

    @property
    def frames(self) -> range:
        return range(self.first, self.first + len(self.landmarks))

    @cached_property
    def usual(self) -> np.ndarray:
        return usual_atlas(self.textures)


class TrackletBuilder:
    def __init__(self, first: int) -> None:
        self.first = first
        self.landmarks: list[np.ndarray] = []
        self._steps: list[Similarity] = []
        self._textures: list[np.ndarray] = []
        self._texture_interval = 2
        self._least_turn = np.inf

    def add(self, image: np.ndarray, previous_image: np.ndarray, landmarks: np.ndarray) -> None:
        if self.landmarks:
            self._steps.append(_measure_step(previous_image, image, self.landmarks[-1], landmarks))
        else:
            self._steps.append(Similarity())
        if len(self.landmarks) % self._texture_interval == 0:
            self._sample(image, landmarks)
        self.landmarks.append(landmarks)

    def _sample(self, image: np.ndarray, landmarks: np.ndarray) -> None:
        visible = atlas.visibility(landmarks, image.shape[1], image.shape[0])
        self._textures.append(np.dstack([atlas.unwrap(image, landmarks), (255 * visible).astype(np.uint8)]))
        if len(self._textures) > MAX_TEXTURES:
            self._textures, self._texture_interval = self._textures[::2], 2 * self._texture_interval
        if (turn := turn_away(head_pose(landmarks)) + 200 * (1 - visible.mean())) < self._least_turn:
            self._least_turn, self._thumbnail = turn, thumbnail(image, landmarks)

    def finish(self, enlargement: float) -> Tracklet:
        """`enlargement` takes the analysed frames' pixels to the footage's."""
        return Tracklet(
            self.first,
            np.array(self.landmarks) * np.float32(enlargement),
            np.array(self._steps, complex) * (1, enlargement),
            np.array(self._textures),
            self.first + self._texture_interval * np.arange(len(self._textures)),
            self._thumbnail,
        )


def usual_atlas(textures: np.ndarray) -> np.ndarray:
    """The median of `Tracklet.textures` where each was visible: a float32 RGB atlas in 0..1."""
    colours, visible = textures[..., :3] * np.float32(1 / 255), textures[..., 3:] > 127
    # Levelling the exposure first keeps the median from mixing bright frames with dark ones.
    levels = colours[:, 32:-32, 32:-32].mean((1, 2, 3), keepdims=True) + 1e-3
    seen = visible.sum(0)
    ranked = np.sort(np.where(visible | (seen == 0), colours / levels, np.inf).transpose(1, 2, 3, 0).copy())
    middle = np.where(seen, seen, len(textures))[..., None] // 2
    median = np.take_along_axis(ranked, middle, 3)[..., 0] * np.median(levels)
    unseen = cv2.blur((seen == 0).astype(np.float32), (7, 7))[..., None]
    return (median + np.clip(3 * (unseen - unseen[:, ::-1]), 0, 1) * (median[:, ::-1] - median)).clip(0, 1)


def thumbnail(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return cut_out(image, face_crop(landmarks, 1.9), THUMBNAIL_SIZE)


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
