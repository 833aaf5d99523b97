"""A job, ready to render: its inputs, its renderer and its frames' signatures."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..core.progress import Progress, silent
from ..core.spec.job import Job
from ..output.frame import RenderedFrame
from ..tracking.portrait import Portrait
from .inputs import Inputs, stamp

if TYPE_CHECKING:  # They need torch, which is imported while the inputs are analysed.
    from .renderer import Renderer
    from .signature import Signatures


class Shot:
    def __init__(self, job: Job, progress: Progress = silent, trusting: bool = False) -> None:
        """A `trusting` shot takes the job's device without a trial."""
        self.job, self._progress, self._trusting = job, progress, trusting
        self.inputs, self.renderer, self.signatures = self._open(job, None)

    def update(self, job: Job) -> None:
        """Take on a changed job, redoing only what its changes reach."""
        if stamp(job) != self.inputs.stamp:
            self.inputs, self.renderer, self.signatures = self._open(job, self.inputs)
        self.job = job
        for layer, face in zip(self.renderer.layers, job.faces, strict=True):
            layer.performer.face = face

    @property
    def frames(self) -> range:
        return self.inputs.frames

    def render(self, numbers: Sequence[int]) -> Iterator[RenderedFrame]:
        """Any rising choice of frames, each as it would be in the whole."""
        return self.renderer.render(numbers)

    def signature(self, frame: int) -> str:
        """Changes whenever the frame's pixels may."""
        return self.signatures.of(frame, self.renderer.blurs(frame))

    def status(self, frame: int) -> list[str]:
        """Each face's state: "tracked", "bridged", "faded" or "no-face"."""
        return [layer.performer.status(frame) for layer in self.renderer.layers]

    def _open(self, job: Job, earlier: Inputs | None) -> tuple[Inputs, Renderer, Signatures]:
        inputs = Inputs(job, self._progress, self._on_trusted_device, earlier)
        from .renderer import Renderer
        from .signature import Signatures

        renderer = Renderer(job, inputs, self._progress)
        return inputs, renderer, Signatures(job, inputs, renderer.layers)

    def _on_trusted_device(self, job: Job, portrait: Portrait | None) -> Job:
        from .trial import on_trusted_device

        if self._trusting:
            return job
        return on_trusted_device(job, portrait, partial(Shot, trusting=True), self._progress)
