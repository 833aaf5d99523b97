"""The faces that an editor can choose between."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..face.portrait import Portrait
from ..jobs.cache import shot_analysis
from ..media.opening import open_footage
from ..progress import Progress, silent
from ..spec.job import Job
from ..tracking.tracklets import thumbnail


class FaceChoice(NamedTuple):
    number: int
    thumbnail: np.ndarray
    """uint8 RGB"""
    frames: int


def shot_faces(job: Job, progress: Progress = silent) -> list[FaceChoice]:
    """The values that `face` can segment, the most prominent person first."""
    analysis = shot_analysis(job, open_footage(job.driving), progress)
    choices = []
    for number in range(1, len(analysis.people) + 1):
        tracklets = analysis.tracklets_of(number)
        longest = max(tracklets, key=lambda tracklet: len(tracklet.frames))
        choices.append(
            FaceChoice(number, longest.thumbnail, sum(len(tracklet.frames) for tracklet in tracklets))
        )
    return choices


def portrait_faces(path: Path) -> list[FaceChoice]:
    """The values that `portrait_face` can segment, from left to right."""
    portrait = Portrait.read(path)
    return [
        FaceChoice(number, thumbnail(portrait.rgb, face), 1) for number, face in enumerate(portrait.faces, 1)
    ]
