"""All that a job reads, opened and analysed. It needs no torch unless the model is a network."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..core.errors import FacecastError
from ..core.progress import Progress
from ..core.spec.job import Face, Job
from ..core.spec.models import MODELS
from ..core.spec.parameters import FIXED, PARAMETERS, Value
from ..media import pq
from ..media.anamorphic import as_seen
from ..media.footage import Footage
from ..media.opening import open_footage
from ..media.reader import Reader
from ..models.interface import load_model
from ..output.analysing import shot_frames
from ..tracking.analysis import Analysis
from ..tracking.portrait import Portrait
from ..tracking.sitting import Sitting
from .driving import driving_analysis, frame_rate, in_step, open_driving
from .performances import open_performance


class Inputs:
    def __init__(
        self,
        job: Job,
        progress: Progress,
        on_device: Callable[[Job, Portrait | None], Job],
        earlier: Inputs | None = None,
    ) -> None:
        """`on_device` settles the job's device. The footage is taken from `earlier` if it is the same."""
        self.stamp = stamp(job)
        same = earlier if earlier and earlier.stamp[0] == self.stamp[0] else None
        self.footage: Footage = same.footage if same else open_driving(job)
        self.plates: Reader = same.plates if same else Reader(as_seen(pq.as_light(self.footage)))
        self.frames, self.rate = shot_frames(job, self.footage), frame_rate(job, self.footage)
        # Importing torch takes a second, which the analysis, having no use for it, can hide.
        with ThreadPoolExecutor(1) as background:
            background.submit(importlib.import_module, "torch")
            # What can be refused comes before the long wait for the analysis.
            self.sittings = [_read_sitting(job, face) for face in job.faces]
            self.portraits = [sitting.views[0] if sitting else None for sitting in self.sittings]
            self.holdouts = [self._open_holdout(job, face) for face in job.faces]
            is_network = any(self.portraits) and MODELS[job.model].is_network
            job = on_device(job, self.portraits[0]) if is_network else job
            self.model = load_model(job) if any(self.portraits) else None
            self.performances = [
                open_performance(job, face, self.rate, self.frames, progress) for face in job.faces
            ]
            self.analysis: Analysis = same.analysis if same else driving_analysis(job, self.footage, progress)
        self.device = (job if is_network else on_device(job, self.portraits[0])).device

    def _open_holdout(self, job: Job, face: Face) -> Reader | None:
        if not ((path := _holdout(face)) and PARAMETERS["holdout"].applies(job.mode, job.model)):
            return None
        holdout = in_step(open_footage(path), self.footage)
        if 1 < holdout.count < self.frames[-1]:
            raise FacecastError(
                f"The holdout {path} ends at frame {holdout.count} and the shot at {self.frames[-1]}: "
                "make it as long as the footage, or a single picture"
            )
        return Reader(holdout)


def stamp(job: Job) -> tuple[object, object]:
    """What the footage depends on, and what the rest of the inputs do. Keyable settings are in neither."""
    performances = [(each, _file_stamp(each.path)) for each in job.performances]
    sitters = None if job.driving else [face.option("portrait_face") for face in job.faces]
    length = job.span or performances, job.extend and (job.extend, performances)
    faces = [
        (_file_stamp(face.portrait), _file_stamp(_holdout(face)), face.performance, fixed_settings(face))
        for face in job.faces
    ]
    return (
        (_file_stamp(job.subject), length, job.fps, job.output, sitters),
        (job.model, _file_stamp(job.checkpoint), job.mode, job.device, faces, performances),
    )


def fixed_settings(face: Face) -> dict[str, Value]:
    """The settings that cannot be keyed, but for the holdout's path."""
    return {parameter.name: face.option(parameter.name) for parameter in FIXED if parameter.name != "holdout"}


def _read_sitting(job: Job, face: Face) -> Sitting | None:
    if face.portrait is None:
        return None
    sitting = Sitting.read(face.portrait, face.option("portrait_face"), keep_gamut=not job.in_plate)
    if job.needs_face(face):
        _ = sitting.views[0].landmarks
    return sitting


def _holdout(face: Face) -> Path | None:
    return Path(face.option("holdout")) if face.option("holdout") else None


def _file_stamp(path: Path | None) -> object:
    """Changes when a file, or any file in a folder, does."""
    if path is None or not path.exists():
        return path
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
