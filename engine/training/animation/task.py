"""Teaching RIA-Net or FOMM to rebuild one frame of a clip from another."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...models.checkpoints.loading import load_model
from ...models.keypoint.dense_motion import Field
from ...models.keypoint.detector import Detector
from ...models.keypoint.generator import Generator
from ...models.keypoint.network import CENTRED, Motion
from ...models.rianet.estimator import Estimator, by_clip
from ...models.rianet.model import RiaNet
from ..config import TrainingConfig
from ..data.samples import Batch
from ..task import Outcome, Task
from . import losses
from .critics import SEQUENCE
from .perceptual import PerceptualLoss


def _networks(config: TrainingConfig) -> tuple[dict[str, Any], dict[str, Any]]:
    """The networks to train, and the configuration from which the loader can build them again."""
    if config.checkpoint:
        model = load_model(config.model, Path(config.checkpoint))
    elif config.model == "ria-net":
        model = RiaNet(config.ria_net, "")
    else:
        model = nn.ModuleDict(
            {"kp_detector": Detector(config.fomm.detector), "generator": Generator(config.fomm.generator)}
        )
    description: dict[str, Any]
    if isinstance(model, RiaNet):
        description = {"label": config.label or "RIA-Net", "ria_net": asdict(model.config)}
    else:
        detector, generator = model.kp_detector.config, model.generator.config
        description = {
            "label": config.label or "FOMM",
            "size": generator.size,
            "face_height": CENTRED if config.crop == "face" else model.kp_detector.face_height,
            "detector": {name: getattr(detector, name) for name in ("stride", "temperature", "padding")},
            "motion": {name: getattr(generator.motion, name) for name in ("stride", "variance")},
        }
    return dict(model.named_children()), description


class AnimationTask(Task):
    def __init__(self, config: TrainingConfig) -> None:
        super().__init__()
        networks, self.description = _networks(config)
        self.networks = nn.ModuleDict(networks)
        self.estimator, self.generator = networks["kp_detector"], networks["generator"]
        self.weights = config.losses
        self.generated = SEQUENCE if config.losses.sequence else 1
        self.length = max(self.estimator.context + self.generated, 2)
        """Driving frames in a sample. Only the last `generated` are rebuilt; the rest are their past."""
        if config.losses.perceptual:
            weights = Path(config.perceptual_weights) if config.perceptual_weights else None
            self.perceptual = PerceptualLoss(config.perceptual_network, weights, config.perceptual_size)

    def forward(self, batch: Batch) -> Outcome:
        frames, landmarks = batch["frames"], batch.get("landmarks")
        source, real = frames[:, 0], frames[:, -self.generated :]
        still, disturbed, affines = self._describe_source(
            source, None if landmarks is None else landmarks[:, 0]
        )
        driving, forecast = self._follow(frames[:, 1:], None if landmarks is None else landmarks[:, 1:])
        made, field = self._generate(source, still, driving, real)
        terms = {
            "perceptual": lambda: self.perceptual(made.flatten(0, 1), real.flatten(0, 1)),
            "reconstruction": lambda: F.l1_loss(made, real),
            "equivariance": lambda: losses.equivariance(still, disturbed, affines),
            "mask": lambda: losses.foreground(field.masks),
            "concentration": lambda: losses.concentration(field.masks),
            "flow": lambda: losses.flow_error(field, batch["teacher"]),
            "occlusion": lambda: losses.occlusion_error(field, batch["teacher"]),
        }
        if forecast:
            terms["forecast"] = lambda: losses.forecast_error(forecast, driving)
        if landmarks is not None:
            terms["close_up"] = lambda: self._close_up_loss(made[:, -1], real[:, -1], landmarks[:, -1])
        weights = asdict(self.weights)
        weighted = {name: weights[name] * term() for name, term in terms.items() if weights[name]}
        return Outcome(weighted, made, real, [source, field.occlusion, _coloured(field.masks.detach())])

    def _close_up_loss(self, made: Tensor, real: Tensor, landmarks: Tensor) -> Tensor:
        """The picture's two losses again, on the eyes and the mouth."""
        made, real = (losses.close_ups(images, landmarks) for images in (made, real))
        loss = self.weights.reconstruction * F.l1_loss(made, real)
        return (
            loss + self.weights.perceptual * self.perceptual(made, real) if self.weights.perceptual else loss
        )

    def _describe_source(self, source: Tensor, landmarks: Tensor | None) -> tuple[Motion, Motion, Tensor]:
        """The source's motion as it is and after a random affine, and that affine."""
        affines = losses.random_affines(source)
        moved, moved_landmarks = losses.disturb(affines, source, landmarks)
        if landmarks is not None and moved_landmarks is not None:
            landmarks = torch.cat([landmarks, moved_landmarks])[:, None]
        motion, _ = self._follow(torch.cat([source, moved])[:, None], landmarks)
        still, disturbed = zip(*(x[:, 0].chunk(2) for x in motion), strict=True)
        return Motion(*still), Motion(*disturbed), affines

    def _follow(self, clips: Tensor, landmarks: Tensor | None) -> tuple[Motion, Motion | None]:
        if isinstance(self.estimator, Estimator):
            return self.estimator.follow(clips, landmarks)
        return by_clip(self.estimator(clips.flatten(0, 1)), clips), None

    def _generate(self, source: Tensor, still: Motion, driving: Motion, real: Tensor) -> tuple[Tensor, Field]:
        """The generated frames, and the last one's field."""
        encoded, made = self.generator.encode(source, still), []
        for index in range(-self.generated, 0):
            background = None
            if "bg_predictor" in self.networks:
                background = self.networks["bg_predictor"](source, real[:, index])
            image, field = self.generator(encoded, Motion(*(x[:, index] for x in driving)), background)
            made.append(image.float())
        return torch.stack(made, dim=1), field


def _coloured(masks: Tensor) -> Tensor:
    """A hue for each part, and black for the background."""
    hues = 2.4 * torch.arange(masks.shape[1] - 1)[:, None] + torch.tensor([0, 2.1, 4.2])
    return torch.einsum("bkhw,kc->bchw", masks[:, 1:], (0.5 + 0.5 * hues.cos()).to(masks.device))
