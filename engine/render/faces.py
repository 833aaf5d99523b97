"""The faces that an editor can choose between."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.progress import Progress, silent
from ..core.spec.job import Job
from ..core.spec.ranges import overlap
from ..face.angles import ANGLES, covered
from ..face.pose import face_crop
from ..imaging.geometry import cut_out
from ..output.analysing import shot_frames
from ..tracking.sitting import Sitting
from ..tracking.tracklets import TURN
from .driving import driving_analysis, open_driving

THUMBNAIL_SIZE = 128
THUMBNAIL_WIDTHS = 1.9


class FaceChoice(NamedTuple):
    number: int
    thumbnail: np.ndarray
    """uint8 RGB"""
    frames: int


def shot_faces(job: Job, progress: Progress = silent) -> list[FaceChoice]:
    """The values that `face` can take: all who were seen in this footage, with their time in this shot."""
    footage = open_driving(job)
    analysis, span = driving_analysis(job, footage, progress), shot_frames(job, footage)
    choices = []
    for number, tracklets in enumerate(analysis.people, 1):
        if not tracklets:
            continue
        clearest = max(tracklets, key=lambda tracklet: tracklet.identity.looks)
        index = int(clearest.places[:, TURN].argmin())
        (image,) = analysis.read(clearest.frames[index : index + 1])
        landmarks = clearest.landmarks[index] * (max(image.shape[:2]) / max(analysis.size))
        seen = sum(len(overlap(tracklet.frames, span)) for tracklet in tracklets)
        choices.append(FaceChoice(number, _thumbnail(image, landmarks), seen))
    return choices


def portrait_faces(path: Path) -> list[FaceChoice]:
    """The values that `portrait_face` can take, from left to right."""
    portrait = Sitting.read(path).views[0]
    return [
        FaceChoice(number, _thumbnail(portrait.rgb, face), 1) for number, face in enumerate(portrait.faces, 1)
    ]


def portrait_angles(path: Path, face: int) -> tuple[dict[str, bool], list[str]]:
    """Whether the portrait shows each angle, by label; and notes on what was left out or would help."""
    sitting = Sitting.read(path, face)
    shown = covered(sitting.head.directions)
    wanted = [f"A photograph {angle.phrase} would help" for angle in ANGLES if angle not in shown]
    return {angle.label: angle in shown for angle in ANGLES}, sitting.notes + wanted[:1]


def _thumbnail(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return cut_out(image, face_crop(landmarks, THUMBNAIL_WIDTHS), THUMBNAIL_SIZE)
