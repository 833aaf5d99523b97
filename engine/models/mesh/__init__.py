"""The built-in model: the actor's motion applied to the portrait's own face mesh."""

from ...core.spec.job import Job
from .animator import MeshAnimator


class Mesh:
    label = "mesh"
    revision = 4
    sha256 = None
    animator = MeshAnimator


def load(job: Job) -> Mesh:
    return Mesh()
