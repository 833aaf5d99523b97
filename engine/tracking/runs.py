"""Gathering what is known of each face that was followed without a break."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ..geometry import Similarity, cut_out, unit_square
from . import atlas
from .follow import Frame
from .head import face_crop, head_pose, turn_away
from .topology import RIGID

MAX_TEXTURES = 32
FLOW_SIZE = 128
THUMBNAIL_SIZE = 128


@dataclass
class Run:
    """One face over consecutive frames, in the footage's own pixels."""

    first: int
    landmarks: np.ndarray
    """(T, 478, 3)"""
    steps: np.ndarray
    """(T, 2) complex: the `Similarity` by which the face's pixels moved since the frame before."""
    look: np.ndarray
    """The face as it usually is: a uint8 atlas."""
    thumbnail: np.ndarray

    @property
    def frames(self) -> range:
        return range(self.first, self.first + len(self.landmarks))


@dataclass
class RunBuilder:
    first: int
    landmarks: list[np.ndarray] = field(default_factory=list)
    steps: list[Similarity] = field(default_factory=list)
    textures: list[np.ndarray] = field(default_factory=list)
    texture_interval: int = 1

    def add(self, frame: Frame, previous: Frame | None, landmarks: np.ndarray) -> None:
        if previous and self.landmarks:
            self.steps.append(_measure_step(previous.image, frame.image, self.landmarks[-1], landmarks))
        else:
            self.steps.append(Similarity())
        if len(self.landmarks) % self.texture_interval == 0:
            self._sample(frame.image, landmarks)
        self.landmarks.append(landmarks)

    def _sample(self, image: np.ndarray, landmarks: np.ndarray) -> None:
        self.textures.append(atlas.unwrap(image, landmarks))
        turn = turn_away(head_pose(landmarks))
        if not self.landmarks or turn < self._thumbnail_turn - 5:
            self._thumbnail_turn: float = turn
            self._thumbnail = thumbnail(image, landmarks)
        if len(self.textures) > MAX_TEXTURES:
            self.textures, self.texture_interval = self.textures[::2], 2 * self.texture_interval

    def finish(self, enlargement: float) -> Run:
        """`enlargement` takes the analysed frames' pixels to the footage's."""
        textures = np.array(self.textures, np.float32)
        # Levelling the exposure first keeps the median from mixing bright frames with dark ones.
        levels = textures.mean((1, 2, 3), keepdims=True) + 1
        look = np.median(textures / levels, 0) * np.median(levels)
        return Run(
            self.first,
            np.array(self.landmarks) * np.float32(enlargement),
            np.array(self.steps, complex) * (1, enlargement),
            look.clip(0, 255).round().astype(np.uint8),
            self._thumbnail,
        )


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
