"""RIA-Net whole: the estimator, the background predictor and the generator."""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from ...core.errors import FacecastError
from ..keypoint.blocks import DownBlock, Pyramid
from ..keypoint.generator import Generator, GeneratorConfig
from .attention import zeroed
from .estimator import STRIDE, Estimator, EstimatorConfig
from .guided import GuidedGenerator
from .parts import FINE, LAYOUTS

PAPER_ESTIMATOR = EstimatorConfig()
MOTRANS_GENERATOR = GeneratorConfig(skips=True, align_corners=False)
BACKGROUND_ENCODER = Pyramid(32, 1024, 5)


@dataclass(frozen=True)
class RiaNetConfig:
    estimator: EstimatorConfig = PAPER_ESTIMATOR
    generator: GeneratorConfig = MOTRANS_GENERATOR
    guided: bool = False
    """Use `GuidedGenerator`."""
    background: Pyramid = BACKGROUND_ENCODER
    """With no levels there is no predictor, and the background stands still."""

    def __post_init__(self) -> None:
        estimator, generator = self.estimator, self.generator
        if estimator.landmarks and generator.motion.keypoints not in LAYOUTS:
            counts = " or ".join(map(str, LAYOUTS))
            raise FacecastError(f"Landmarks need {counts} keypoints: choose one of those")
        if not (estimator.reduction and estimator.window and estimator.backbone_depth and estimator.heads):
            raise FacecastError("The estimator's reduction, window, backbone_depth and heads start at 1")
        if estimator.token_width % math.lcm(4, estimator.heads):
            raise FacecastError("The estimator's token_width must be a multiple of 4 and of its heads")
        if estimator.anchored and not estimator.landmarks:
            raise FacecastError("Anchored parts need landmarks: set landmarks to true, or anchored to false")
        if self.guided and (
            generator.align_corners or not generator.skips or generator.motion.keypoints != len(FINE)
        ):
            raise FacecastError(
                f"A guided generator needs {len(FINE)} keypoints and skips, without align_corners"
            )
        if generator.size % (STRIDE * estimator.reduction):
            raise FacecastError(f"The generator's size must be a multiple of {STRIDE * estimator.reduction}")


class BackgroundPredictor(nn.Module):
    """The camera's move between two frames. It keeps that move out of the parts while they are trained."""

    def __init__(self, encoder: Pyramid) -> None:
        super().__init__()
        widths = [2 * 3, *encoder.widths[1:]]
        self.encoder = nn.Sequential(*(DownBlock(*pair) for pair in pairwise(widths)))
        self.head = zeroed(widths[-1], 6)

    def forward(self, source: Tensor, driving: Tensor) -> Tensor:
        """A (B, 2, 3) affine from places in `driving` to places in `source`."""
        change = self.head(self.encoder(torch.cat([source, driving], dim=1)).mean((2, 3))).float()
        return torch.eye(2, 3, device=change.device) + change.view(-1, 2, 3)


class RiaNet(nn.Module):
    def __init__(self, config: RiaNetConfig, label: str) -> None:
        super().__init__()
        self.config = config
        self.label = label
        self.kp_detector = Estimator(
            config.estimator, config.generator.size, config.generator.motion.keypoints
        )
        self.generator = (GuidedGenerator if config.guided else Generator)(config.generator)
        self.bg_predictor = BackgroundPredictor(config.background) if config.background.levels else None
