"""Hashes of all that a shot's pixels depend on, by which finished frames are known to be up to date."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..compositing import chain
from ..core.spec.job import Job
from ..core.spec.ranges import overlap
from ..output.analysing import footage_key
from ..system.assets import sha256
from ..system.cache import digest
from ..tracking import sitting
from .blurring import Blur
from .inputs import Inputs, fixed_settings
from .layer import Layer
from .performances import fingerprint

BY_FRAME = ("face", "same_faces", "when_lost", "performance_face")
"""Fixed settings that may leave a frame as it was. A signature holds what they do to its frame."""
WEIGHT_SUFFIXES = (".npy", ".npz", ".safetensors")


class Signatures:
    def __init__(self, job: Job, inputs: Inputs, layers: Sequence[Layer]) -> None:
        self._inputs, self._layers, model = inputs, layers, inputs.model
        self.performances = [face.performance and fingerprint(face.performance) for face in job.faces]
        """Each face's fingerprint. They are no part of `key`, since one may leave a frame as it was."""
        self._files = [
            {
                "portrait": face.portrait and sitting.fingerprint(face.portrait),
                "holdout": holdout and holdout.footage.fingerprint,
            }
            for face, holdout in zip(job.faces, inputs.holdouts, strict=True)
        ]
        self.key = digest(
            footage_key(inputs.footage.fingerprint),
            job.model,
            [model and model.revision, model and model.sha256, chain.REVISION, shipped_weights()],
            job.mode,
            self._files,
            [
                {name: value for name, value in fixed_settings(face).items() if name not in BY_FRAME}
                for face in job.faces
            ],
            *inputs.footage.extension,
        )
        """Of what holds for every frame."""

    def of(self, frame: int, blurs: Sequence[Blur]) -> str:
        layers = [(self._subject(layer, frame), layer.settings(frame)) for layer in self._layers]
        performed = [
            [(index, key) for other in layer.window(frame) if performance and (key := performance.key(other))]
            for index, (layer, performance) in enumerate(
                zip(self._layers, self._inputs.performances, strict=True)
            )
        ]
        return digest(self.key, frame, layers, blurs, *filter(None, performed))

    def describe(self) -> dict[str, Any]:
        """The inputs as shot.json has them."""
        model, frames = self._inputs.model, self._inputs.frames
        return {
            "driving": self._inputs.footage.fingerprint,
            "model": model and model.label,
            "checkpoint": model and model.sha256,
            "faces": [
                files
                | {"performance": performance, "face": layer.performer.track and layer.performer.track.face}
                | {"references": layer.references(frames)}
                for files, performance, layer in zip(
                    self._files, self.performances, self._layers, strict=True
                )
            ],
        }

    def _subject(self, layer: Layer, frame: int) -> list[int] | None:
        """Whose face is changed on `frame`, and which of their frames were studied."""
        if track := layer.performer.track:
            return track.appearance_at(frame).key if layer.window(frame) else None
        scene, spans = self._inputs.analysis.scene_at(frame), self._inputs.analysis.spans
        studied = next(filter(None, (overlap(scene, span) for span in spans)), scene)
        return [studied[0], studied[-1]]


@cache
def shipped_weights() -> list[str]:
    folders = (Path(__file__).parents[1] / name for name in ("face", "tracking", "compositing"))
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in WEIGHT_SUFFIXES)
    return list(map(sha256, files))
