"""The keypoint detector of the First Order Motion Model (Siarohin et al., 2019)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .blocks import Hourglass, Pyramid, Reduce
from .coordinates import coordinate_grid
from .network import Motion

VOX_HOURGLASS = Pyramid(32, 1024, 5)
VOX_FACE_HEIGHT = 0.585
"""The median in 14 inputs of the authors' demos, which run from 0.50 to 0.64."""


@dataclass(frozen=True)
class DetectorConfig:
    """The defaults are the published VoxCeleb model's."""

    keypoints: int = 10
    hourglass: Pyramid = VOX_HOURGLASS
    stride: int = 4
    """How much the crop is reduced before the hourglass."""
    jacobian_maps: int = 10
    """One for each keypoint, one for them all, or none."""
    temperature: float = 0.1
    kernel: int = 7
    padding: int = 0


class Detector(nn.Module):
    """Each keypoint is the mean place under a heatmap, and its Jacobian the mean of a map of matrices."""

    context = 0
    follows_landmarks = False
    face_height = VOX_FACE_HEIGHT

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.config = config
        self.down = Reduce(config.stride)
        self.predictor = Hourglass(3, config.hourglass)
        self.kp = nn.Conv2d(self.predictor.outputs, config.keypoints, config.kernel, padding=config.padding)
        if config.jacobian_maps:
            self.jacobian = nn.Conv2d(
                self.predictor.outputs, 4 * config.jacobian_maps, config.kernel, padding=config.padding
            )
            nn.init.zeros_(self.jacobian.weight)
            self.jacobian.bias = nn.Parameter(torch.tensor([1.0, 0.0, 0.0, 1.0] * config.jacobian_maps))

    def forward(self, crops: Tensor, landmarks: Tensor | None = None) -> Motion:
        """`landmarks` is for estimators that use them; this one does not."""
        features = self.predictor(self.down(crops))
        logits = self.kp(features).float()
        heatmaps = (logits.flatten(2) / self.config.temperature).softmax(-1)[:, :, None]
        points = (heatmaps * coordinate_grid(logits).flatten(0, 1).T).sum(-1)
        if not self.config.jacobian_maps:
            return Motion(points, torch.eye(2, device=crops.device).repeat(*points.shape[:2], 1, 1))
        maps = self.jacobian(features).float().flatten(2).unflatten(1, (-1, 4))
        return Motion(points, (heatmaps * maps).sum(-1).unflatten(-1, (2, 2)))
