"""Real speakers: their sound, and their lips as our tracker sees them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from facecast.core.errors import FacecastError
from facecast.face.measures import mouth_opening
from facecast.face.pose import shape_of
from facecast.face.topology import LIPS
from facecast.media.video.footage import Video
from facecast.tracking.detectors.faces import find_faces, fit_face, landmark_crop

WIDEST_GAP, NARROWING = 0.20, 0.25
"""What `jaw` and `pucker` do at 1: in face widths, and as a share of the mouth's width."""
CORNERS = LIPS[[0, len(LIPS) // 2]]
LONGEST_SIDE = 960


@dataclass(frozen=True)
class Speaker:
    path: Path
    seconds: np.ndarray
    """(T,): when each frame starts."""
    duration: float
    """Of a frame."""
    lips: np.ndarray
    """(T, 2): `jaw` and `pucker`. The mouth's median width is taken for its rest."""


def track_speaker(path: Path) -> Speaker:
    """From a clip of one face. The landmarks are not smoothed, which would blur the closures."""
    video = Video(path)
    frames = range(1, video.count + 1)
    shapes, face = [], None
    for image in video.read(frames, LONGEST_SIDE):
        face = (
            next(iter(find_faces(image)), None)
            if face is None
            else fit_face(image, landmark_crop(face), True)
        )
        if face is None:
            raise FacecastError(f"{path} does not show a face throughout: leave it out")
        shapes.append(shape_of(face))
    gaps, widths = np.array([(mouth_opening(shape), np.ptp(shape[CORNERS, 0])) for shape in shapes]).T
    lips = np.column_stack([gaps.clip(0) / WIDEST_GAP, (1 - widths / np.median(widths)) / NARROWING])
    return Speaker(path, np.array([video.seconds(frame) for frame in frames]), float(1 / video.fps), lips)
