"""Giving each of a job's portraits its actor and its model."""

from functools import lru_cache
from pathlib import Path

import torch

from ..device import pick_device
from ..errors import FacecastError
from ..job import Face, Job
from ..media.footage import Footage
from ..models.base import Animator
from ..models.describe import describe_shot
from ..models.framing import FaceFraming, Framing, WholeFraming
from ..models.mesh import MeshAnimator
from ..models.network import Motion, Network
from ..models.neural import NeuralAnimator
from ..params import AUTO
from ..portrait import Portrait
from ..progress import Progress
from ..tracking.analysis import Analysis
from ..tracking.performance import Performance
from .anamorphic import as_seen
from .cache import analysis_key, cached, digest
from .layer import Layer
from .render import ALL_THREADS


def open_network(job: Job) -> Network | None:
    if job.model == "mesh":
        return None
    from ..models.checkpoint import checkpoint_path

    path = checkpoint_path(job.model, job.checkpoint)
    return _load(job.model, path, path.is_file() and path.stat().st_mtime_ns, job.device)


@lru_cache(1)
def _load(model: str, path: Path, modified: int, device: str) -> Network:
    from ..models.checkpoint import load_network

    return load_network(model, path, pick_device(device))


def cast(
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
        performance = None
        if job.needs_face(face):
            if not analysis.people:
                raise FacecastError(f"No face found in {job.driving}: choose footage that shows one clearly")
            performance = Performance(analysis, face.option("face"), taken)
            taken |= {performance.face}
            _check_reference(face, performance)
        in_shot = job.mode != "animate"
        animator: Animator
        if network is None:
            assert performance
            animator = MeshAnimator(face, portrait, performance, in_shot, device)
        else:
            framing: Framing = (
                FaceFraming(portrait, performance) if performance else WholeFraming(portrait, analysis)
            )
            motion = _driving_motion(job, footage, framing, performance, network, progress)
            animator = NeuralAnimator(face, portrait, framing, network, motion)
        layers.append(Layer(face, job.mode, portrait, analysis, performance, animator, device))
    return layers


def _check_reference(face: Face, performance: Performance) -> None:
    reference = face.option("reference")
    if reference != AUTO and reference not in performance:
        raise FacecastError(
            f"The face is not seen on reference frame {reference}: choose another frame, or auto"
        )


def _driving_motion(
    job: Job,
    footage: Footage,
    framing: Framing,
    performance: Performance | None,
    network: Network,
    progress: Progress,
) -> Motion:
    def compute() -> dict[str, torch.Tensor]:
        return describe_shot(network, as_seen(footage), framing, progress)._asdict()

    subject = performance and [
        performance.face,
        [appearance.scene.start for appearance in performance.appearances],
    ]
    arrays = cached(
        job.output, f"keypoints-{digest(analysis_key(job, footage)[1], network.sha256, subject)}", compute
    )
    return Motion(**{name: torch.from_numpy(array) for name, array in arrays.items()})
