"""What the renderer asks of a model, so that it need not know which one ran.

A model is a row of `MODELS` and a module with `load(job) -> LoadedModel`. It says how the portrait's
pixels move, on a canvas, and may paint a picture of its own too. In `animate` the canvas is the portrait's
own pixels; in a shot, it is carried to the plate by `Generated.alignment`.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..core.progress import Progress
from ..core.spec.job import Face, Job
from ..core.spec.models import MODELS
from ..imaging.geometry import Similarity
from ..imaging.grid import Grid
from ..motion.performance import Performance
from ..motion.retargeting import AS_PHOTOGRAPHED, Retargeter, Shares
from ..tracking.portrait import Portrait
from ..tracking.sitting import Sitting

DETAIL_OCCLUSION = (0.1, 0.22)
"""Between these a network goes from inventing a pixel to warping it, and the portrait's detail comes in."""


class MotionRequest(NamedTuple):
    frame: int
    values: Mapping[str, float]
    """The keyable parameters."""
    change: np.ndarray | None = None
    """(478, 3): what directing adds to the performer's face, in the head's own frame."""
    turn: np.ndarray | None = None
    """The degrees of pitch, yaw and roll that it adds to their head."""
    pictures: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None
    """With a `change`, it gives the plate as filmed and as directed, for a model that follows pictures."""


class GeneratedImage(NamedTuple):
    pixels: np.ndarray
    """(4, h, w): RGB, and how far it stands in for the warped portrait."""
    square: np.ndarray
    """(3, 3): from -1..1 across the image to the canvas."""


class SideView(NamedTuple):
    """In `animate`, another of the person's photographs, whose head goes over the portrait's."""

    photograph: int
    """Which of the sitting's views."""
    placement: Similarity
    """From its pixels to the portrait's."""
    weight: float
    warp: Callable[[Grid], np.ndarray]
    """As `Generated.warp`, into the placed photograph, but with 1 on the head and 0 on the body."""


class Generated(NamedTuple):
    warp: Callable[[Grid], np.ndarray]
    """(3, h, w) on a grid over the canvas: the way from each sample to its portrait pixel, in x and y, and
    its occlusion, which is low where the portrait has nothing to give."""
    landmarks: np.ndarray | None
    """(478, 2) on the canvas; None for a subject that is not a face."""
    keypoints: np.ndarray
    """(K, 2): the actor's, in plate pixels."""
    alignment: Similarity = Similarity()
    """From the canvas to the plate."""
    spacing: float = 1.0
    """Portrait pixels to each of the canvas's."""
    image: GeneratedImage | None = None
    needs_mouth: float = 0.0
    """1 if the inside of the mouth must come from the actor, 0 if the model drew it."""
    needs_eyeballs: float = 0.0
    """The same for what shows between the lids."""
    redraws_eyeballs: float = 0.0
    """How far the portrait's own eyeballs must be drawn anew, for irises and lids at `landmarks`."""
    needs_lids: tuple[float, float] = (0.0, 0.0)
    """`needs_mouth` for the whole of the left and of the right eye."""
    shares: Shares = AS_PHOTOGRAPHED
    """Of each face's standing expression. The creases that are shown follow them."""
    head: np.ndarray | None = None
    """(478, 3) on the canvas: the person's own 3D head in a shot, which gives the outline."""
    head_share: float = 1.0
    """How far its skin is shown in place of `image`. With no `image`, it is all that is shown."""
    sides: Sequence[SideView] = ()


class Animator(Protocol):
    """A model with one portrait and one performance."""

    batch_size: int
    resolution: float
    """Portrait pixels to each pixel that the model paints."""
    extent: np.ndarray
    """(N, 2) portrait pixels, around all that moves in `animate`."""

    def reference(self, frame: int) -> int:
        """The best frame of the scene that `frame` is in."""

    def generate(self, requests: Sequence[MotionRequest]) -> list[Generated]: ...


class Subject(NamedTuple):
    """What a model is to animate."""

    face: Face
    portrait: Portrait
    performance: Performance
    retargeter: type[Retargeter]
    output: Path
    """The folder in which it may cache what it finds."""
    progress: Progress
    sitting: Sitting
    """All the views of the portrait's person."""


class LoadedModel(Protocol):
    label: str
    revision: int
    """Raised by any change to the model's code that changes its pictures."""
    sha256: str | None
    """Of its weights."""

    def animator(self, subject: Subject) -> Animator: ...


def load_model(job: Job) -> LoadedModel:
    return importlib.import_module(MODELS[job.model].module, __package__).load(job)
