"""What a network is shown of the portrait and of each frame.

A square is the (3, 3) matrix from a crop's -1..1 to an image's pixels.
"""

from typing import Protocol

import cv2
import numpy as np

from ...face.portrait import Portrait
from ...face.pose import face_crop
from ...imaging.geometry import Similarity, cut_out
from ...imaging.tensors import affine, to_unit
from ...motion.best_frame import face_distances
from ...tracking.analysis import Analysis
from ...tracking.track import CROP_WIDTHS, Track, upright


class Framing(Protocol):
    scenes: list[list[range]]
    """For each scene with something to animate, its unbroken stretches of frames."""
    portrait_square: np.ndarray
    follows_face: bool

    def square(self, frame: int) -> np.ndarray: ...

    def landmarks(self, frame: int) -> np.ndarray | None:
        """The actor's, if a face is tracked."""

    def cut(self, image: np.ndarray, square: np.ndarray, size: int) -> np.ndarray: ...

    def distances(self, frame: int) -> dict[int, float] | None:
        """How unlike the portrait the face is throughout this frame's scene; None if no face is followed."""


class FaceFraming:
    follows_face = True

    def __init__(self, portrait: Portrait, track: Track) -> None:
        self._portrait, self._track = portrait, track
        self.scenes = [
            [segment.frames for segment in appearance.segments] for appearance in track.appearances
        ]
        crop = face_crop(portrait.landmarks, CROP_WIDTHS)
        self.portrait_square = affine(Similarity(crop.scale * upright(crop.spin), crop.shift))

    def square(self, frame: int) -> np.ndarray:
        return affine(self._track.segment_at(frame).crop(frame))

    def landmarks(self, frame: int) -> np.ndarray:
        return self._track.segment_at(frame).landmarks(frame)

    def cut(self, image: np.ndarray, square: np.ndarray, size: int) -> np.ndarray:
        return cut_out(image, Similarity(complex(*square[:2, 0]), complex(*square[:2, 2])), size)

    def distances(self, frame: int) -> dict[int, float]:
        return face_distances(self._track.appearance_at(frame), self._portrait.landmarks)


class WholeFraming:
    """Whole pictures, squeezed square, for bodies and cartoons."""

    follows_face = False

    def __init__(self, portrait: Portrait, analysis: Analysis) -> None:
        self._track = Track(analysis, 1) if analysis.people else None
        self._square = np.linalg.inv(to_unit(*analysis.size))
        self.scenes = [[scene] for scene in analysis.scenes()]
        self.portrait_square = np.linalg.inv(to_unit(*portrait.size))

    def square(self, frame: int) -> np.ndarray:
        return self._square

    def landmarks(self, frame: int) -> np.ndarray | None:
        if self._track is None or frame not in self._track:
            return None
        return self._track.segment_at(frame).landmarks(frame)

    def cut(self, image: np.ndarray, square: np.ndarray, size: int) -> np.ndarray:
        reducing = image.shape[0] * image.shape[1] > size * size
        return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA if reducing else cv2.INTER_CUBIC)

    def distances(self, frame: int) -> None:
        return None
