"""The shared generator, guided so that it is a sound warp before any training. The small preset uses it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..dense_motion import DenseMotion, DenseMotionConfig, Field
from ..generator import Generator, GeneratorConfig, Source
from ..geometry import inverse, resized
from ..network import Motion
from .parts import LAYOUTS

BACKGROUND_LOGIT = -1.5
VISIBLE_LOGIT = 3.0


class GuidedMotion(DenseMotion):
    """Each part's mask starts as a Gaussian in the part's own frame, which the hourglass corrects.

    The flow is exact under `align_corners=False` at any size, so a still background stays still.
    """

    def __init__(self, config: DenseMotionConfig) -> None:
        super().__init__(config, align_corners=True)
        reach = torch.tensor([part.reach for part in LAYOUTS[config.keypoints]])
        self.log_reach = nn.Parameter(reach.log())
        self.log_height = nn.Parameter(torch.cat([torch.tensor([BACKGROUND_LOGIT]), -reach.log().sum(1)]))
        for parameter in self.mask.parameters():
            nn.init.zeros_(parameter)
        if self.occlusion:
            nn.init.zeros_(self.occlusion.weight)
            self.occlusion.bias = nn.Parameter(torch.tensor([VISIBLE_LOGIT]))

    def forward(
        self, small: Tensor, source: Motion, driving: Motion, background: Tensor | None = None
    ) -> Field:
        # The shared network puts -1 and 1 at the centres of the outer cells, not at the crop's edges.
        outer = 1 - 1 / small.shape[-1]
        source, driving = (Motion(motion.points / outer, motion.jacobians) for motion in (source, driving))
        field = super().forward(small, source, driving, background)
        return field._replace(flow=field.flow.clamp(-1, 1) * outer)

    def mask_logits(self, features: Tensor, grid: Tensor, driving: Motion) -> Tensor:
        whiten = (inverse(driving.jacobians) / self.log_reach.exp()[..., None])[..., None, None]
        x = grid[:1, :, 0] - driving.points[..., 0, None, None]
        y = grid[:, :1, 1] - driving.points[..., 1, None, None]
        across, down = (row[:, :, 0] * x + row[:, :, 1] * y for row in whiten.unbind(2))
        prior = F.pad((across.square() + down.square()) / -2, (0, 0, 0, 0, 1, 0))
        return super().mask_logits(features, grid, driving) + prior + self.log_height[:, None, None]


class GuidedGenerator(Generator):
    """Its convolutions work at half the crop's size; what they do not repaint is warped at the full size."""

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        self.dense_motion_network = GuidedMotion(config.motion)

    def encode(self, image: Tensor, motion: Motion) -> Source:
        return super().encode(F.avg_pool2d(image, 2), motion)._replace(image=image)

    def _blend(self, decoded: Tensor, skip: Tensor, field: Field) -> Tensor:
        return super()._blend(resized(decoded.float(), skip), skip, field)
