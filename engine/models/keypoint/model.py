"""FOMM and RIA-Net as the renderer loads them."""

from functools import lru_cache
from pathlib import Path

from ...core.spec.job import Job
from ...system.device import pick_device
from ..checkpoints.loading import checkpoint_path, load_network
from ..interface import Animator, Subject
from .animator import REVISION, KeypointAnimator
from .guided_animator import GuidedAnimator
from .network import Network


class KeypointModel:
    revision = REVISION

    def __init__(self, network: Network) -> None:
        self.label, self.sha256, self._network = network.label, network.sha256, network

    def animator(self, subject: Subject) -> Animator:
        is_guided = self._network.follows_landmarks and subject.performance.is_face
        return (GuidedAnimator if is_guided else KeypointAnimator)(subject, self._network)


def load(job: Job) -> KeypointModel:
    return KeypointModel(open_network(job))


def open_network(job: Job) -> Network:
    path = checkpoint_path(job.model, job.checkpoint)
    return _load(job.model, path, path.is_file() and path.stat().st_mtime_ns, job.device)


@lru_cache(1)
def _load(model: str, path: Path, modified: int, device: str) -> Network:
    return load_network(model, path, pick_device(device))
