"""Giving each of a job's portraits its actor and its model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..compositing import chain
from ..compositing.chain import Compositor
from ..compositing.portrait.at_rest import at_rest, portrait_shading
from ..compositing.portrait.prepared import PreparedPortrait
from ..core.errors import FacecastError
from ..core.progress import Progress
from ..core.spec.job import Face, Job
from ..core.spec.modes import MODES
from ..core.spec.parameters import AUTO
from ..media import pq
from ..media.anamorphic import as_seen
from ..media.footage import Footage
from ..models.interface import LoadedModel, Subject
from ..motion.dub import Dub
from ..motion.from_video import VideoPerformance
from ..motion.take import Take
from ..output.analysing import shot_frames
from ..system.assets import sha256
from ..system.cache import cached, digest
from ..system.device import pick_device
from ..tracking.analysis import Analysis
from ..tracking.portrait import Portrait
from ..tracking.track import Track
from .layer import Layer, Performer
from .portrait_layer import PortraitLayer

WEIGHT_SUFFIXES = (".npy", ".npz", ".safetensors")


def build_layers(
    job: Job,
    portraits: Sequence[Portrait | None],
    footage: Footage,
    analysis: Analysis,
    model: LoadedModel | None,
    others: Sequence[Dub | Take | None],
    progress: Progress,
) -> list[Layer]:
    """`others` are what performs for each face in the footage's place."""
    device, mode = pick_device(job.device), MODES[job.mode]

    def keypoint_cache(key: object, compute: Callable[[], Mapping[str, Any]]) -> dict[str, np.ndarray]:
        return cached(job.output, f"keypoints-{digest(key)}", compute)

    @lru_cache(2)
    def plate(frame: int) -> np.ndarray:
        return next(as_seen(pq.as_light(footage)).read(range(frame, frame + 1)))

    layers: list[Layer] = []
    for face, portrait, track, other in zip(
        job.faces, portraits, _tracks(job, analysis), others, strict=True
    ):
        performer = Performer(analysis, track, plate, other)
        if not (portrait and model):
            layers.append(Layer(face, mode, performer))
            continue
        performance = VideoPerformance(
            as_seen(footage), analysis, track, shot_frames(job, footage), face.option("reference")
        )
        shading = portrait_shading(portrait) if performance.is_face else None
        if shading and mode.in_plate:
            portrait = at_rest(portrait, shading)
        animator = model.animator(
            Subject(face, portrait, performance, mode.in_plate, keypoint_cache, progress)
        )
        prepared = PreparedPortrait(portrait, shading, mode.in_plate, animator, device)
        compositor = Compositor(face, mode, prepared, device)
        is_own_actor = analysis.is_still and not mode.in_plate and job.subject.samefile(portrait.path)
        layers.append(PortraitLayer(face, mode, performer, animator, compositor, is_own_actor))
    return layers


def picture_revision(model: LoadedModel | None) -> list[object]:
    """Changes with the code and the weights of any stage."""
    return [model and model.revision, model and model.sha256, chain.REVISION, _shipped_weights()]


@cache
def _shipped_weights() -> list[str]:
    folders = (Path(__file__).parents[1] / name for name in ("face", "compositing"))
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in WEIGHT_SUFFIXES)
    return list(map(sha256, files))


def _tracks(job: Job, analysis: Analysis) -> Iterator[Track | None]:
    """Each face's actor. None where the subject is the whole picture."""
    taken = {number for face in job.faces for number in (face.option("face"), *face.same_faces())}
    for face in job.faces:
        track = None
        if job.needs_face(face):
            if not analysis.people:
                raise FacecastError(f"No face found in {job.subject}: choose footage that shows one clearly")
            track = Track(analysis, face.option("face"), taken, face.same_faces())
            if not track.appearances:
                raise FacecastError(f"Face {track.face} is not seen in {job.subject}: choose another face")
            taken |= track.numbers
            _check_reference(face, track)
        yield track


def _check_reference(face: Face, track: Track) -> None:
    reference = face.option("reference")
    if reference != AUTO and reference not in track:
        raise FacecastError(
            f"The face is not seen on reference frame {reference}: choose another frame, or auto"
        )
