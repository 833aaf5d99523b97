"""A loaded model at work: the one `Network`, for either estimator and any device."""

from typing import Any

import torch
from torch import Tensor

from .generator import Generator, Source
from .network import Motion, Prediction


class Runtime:
    def __init__(
        self, estimator: Any, generator: Generator, label: str, sha256: str, device: torch.device
    ) -> None:
        self.label = label
        self.sha256 = sha256
        self.size = generator.config.size
        self.align_corners = generator.config.align_corners
        self.context: int = estimator.context
        self.batch_size = 4
        self._estimator = estimator.eval().to(device)
        self._generator = generator.eval().to(device)

    @torch.no_grad()
    def describe(self, crops: Tensor, landmarks: Tensor | None) -> Motion:
        return self._estimator(crops, landmarks)

    @torch.no_grad()
    def encode(self, crop: Tensor, motion: Motion) -> Source:
        return self._generator.encode(crop, motion)

    @torch.no_grad()
    def generate(
        self, source: Source, motion: Motion, window: tuple[slice, slice] | None = None
    ) -> Prediction:
        image, field = self._generator(source, motion)
        return Prediction(image, field.flow, field.occlusion)
