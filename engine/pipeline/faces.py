"""The faces that an editor can choose between."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..job import Job
from ..media.footage import open_footage
from ..portrait import Portrait
from ..progress import Progress, silent
from ..tracking.runs import thumbnail
from .cache import shot_analysis


class FaceChoice(NamedTuple):
    number: int
    thumbnail: np.ndarray
    """uint8 RGB"""
    frames: int


def shot_faces(job: Job, progress: Progress = silent) -> list[FaceChoice]:
    """The values that `face` can take, the most prominent person first."""
    analysis = shot_analysis(job, open_footage(job.driving), progress)
    choices = []
    for number in range(1, len(analysis.people) + 1):
        runs = analysis.runs_of(number)
        longest = max(runs, key=lambda run: len(run.frames))
        choices.append(FaceChoice(number, longest.thumbnail, sum(len(run.frames) for run in runs)))
    return choices


def portrait_faces(path: Path) -> list[FaceChoice]:
    """The values that `portrait_face` can take, from left to right."""
    portrait = Portrait.read(path)
    return [
        FaceChoice(number, thumbnail(portrait.rgb, face), 1) for number, face in enumerate(portrait.faces, 1)
    ]
