"""Giving each of a job's portraits its actor and its model."""

from functools import lru_cache
from pathlib import Path

import torch

from ..errors import FacecastError
from ..face.portrait import Portrait
from ..install.device import pick_device
from ..jobs.cache import analysis_key, cached, digest
from ..media.footage import Footage
from ..models.interface import Animator
from ..models.keypoint.animator import KeypointAnimator
from ..models.keypoint.describe import describe_shot
from ..models.keypoint.framing import FaceFraming, Framing, WholeFraming
from ..models.keypoint.network import Motion, Network
from ..models.mesh import MeshAnimator
from ..progress import Progress
from ..spec.job import Face, Job
from ..spec.parameters import AUTO
from ..tracking.analysis import Analysis
from ..tracking.track import Track
from .anamorphic import as_seen
from .layer import Layer
from .schedule import ALL_THREADS


def open_network(job: Job) -> Network | None:
    if job.model == "mesh":
        return None
    from ..models.checkpoints.loading import checkpoint_path

    path = checkpoint_path(job.model, job.checkpoint)
    return _load(job.model, path, path.is_file() and path.stat().st_mtime_ns, job.device)


@lru_cache(1)
def _load(model: str, path: Path, modified: int, device: str) -> Network:
    from ..models.checkpoints.loading import load_network

    return load_network(model, path, pick_device(device))


def build_layers(
    job: Job,
    portraits: list[Portrait],
    footage: Footage,
    analysis: Analysis,
    network: Network | None,
    progress: Progress,
) -> list[Layer]:
    device = pick_device(job.device)
    torch.set_num_threads(ALL_THREADS)
    taken = frozenset(face.option("face") for face in job.faces) - {AUTO}
    layers = []
    for face, portrait in zip(job.faces, portraits, strict=True):
        track = None
        if job.needs_face(face):
            if not analysis.people:
                raise FacecastError(f"No face found in {job.driving}: choose footage that shows one clearly")
            track = Track(analysis, face.option("face"), taken)
            taken |= {track.face}
            _check_reference(face, track)
        in_shot = job.in_plate
        animator: Animator
        if network is None:
            assert track
            animator = MeshAnimator(face, portrait, track, in_shot, device)
        else:
            framing: Framing = FaceFraming(portrait, track) if track else WholeFraming(portrait, analysis)
            motion = _driving_motion(job, footage, framing, track, network, progress)
            animator = KeypointAnimator(face, portrait, framing, network, motion)
        layers.append(Layer(face, job.mode, portrait, analysis, track, animator, device))
    return layers


def _check_reference(face: Face, track: Track) -> None:
    reference = face.option("reference")
    if reference != AUTO and reference not in track:
        raise FacecastError(
            f"The face is not seen on reference frame {reference}: choose another frame, or auto"
        )


def _driving_motion(
    job: Job,
    footage: Footage,
    framing: Framing,
    track: Track | None,
    network: Network,
    progress: Progress,
) -> Motion:
    def compute() -> dict[str, torch.Tensor]:
        return describe_shot(network, as_seen(footage), framing, progress)._asdict()

    subject = track and [
        track.face,
        [appearance.scene.start for appearance in track.appearances],
    ]
    arrays = cached(
        job.output, f"keypoints-{digest(analysis_key(job, footage)[1], network.sha256, subject)}", compute
    )
    return Motion(**{name: torch.from_numpy(array) for name, array in arrays.items()})
