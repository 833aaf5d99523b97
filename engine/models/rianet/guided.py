"""The generator, guided by what the parts mean, so that it is a sound warp before any training.

The small preset uses it. Here -1 and 1 are the crop's edges, so a still background stays still at any size.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..keypoint.blocks import ConvBlock, Hourglass
from ..keypoint.coordinates import coordinate_grid, inverse, resized
from ..keypoint.dense_motion import DenseMotionConfig, Field
from ..keypoint.generator import EncodedSource, Generator, GeneratorConfig
from ..keypoint.network import Motion
from .parts import FINE

BACKGROUND_LOGIT = -1.5
VISIBLE_LOGIT = 4.0
UNSEEN_CHEEK = 0.17
"""A cheek may widen by its own width in the source, and by this many heights of the face."""
PRIOR_GAIN = 3
"""Lets the prior's few numbers learn faster than the convolutions."""


class Prior(nn.Module):
    """Each part's mask as a Gaussian in the part's own frame, and its flow. Places are (B or 1, 2, h, w)."""

    start: Tensor

    def __init__(self) -> None:
        super().__init__()
        reach = torch.tensor([part.reach for part in FINE.values()]).log()
        rest = torch.tensor([(0, part.drop, part.turning) for part in FINE.values()])
        self.register_buffer("start", torch.cat([reach, -reach.sum(1, keepdim=True), rest], dim=1))
        self.change = nn.Parameter(torch.zeros_like(self.start))

    def _values(self) -> list[Tensor]:
        """Log reach, log height, centre and turning."""
        reach, height, centre, turning = self.start.split([2, 1, 2, 1], dim=1)
        changes = (PRIOR_GAIN * self.change).split([2, 1, 2, 1], dim=1)
        return [
            reach + changes[0],
            height + changes[1],
            centre + reach.exp() * changes[2],
            turning + changes[3] / 2,
        ]

    def logits(self, motion: Motion, places: Tensor) -> Tensor:
        """(B, K, h, w)"""
        log_reach, log_height, centre, _ = self._values()
        whiten = inverse(motion.jacobians) / log_reach.exp()[..., None]
        origin = motion.points[..., None] + motion.jacobians @ centre[..., None]
        to_part = torch.cat([whiten, -whiten @ origin], dim=-1)
        # As a quadratic form, every part's distance to every place is one matrix product.
        form = (to_part.mT @ to_part).flatten(2)
        lifted = _homogeneous(places)
        logits = log_height - form @ (lifted[:, None] * lifted[:, :, None]).flatten(1, 2).flatten(2) / 2
        return logits.unflatten(2, places.shape[2:])

    def mask_logits(self, source: Motion, driving: Motion, grid: Tensor) -> Tensor:
        """(B, K + 1, h, w), the background's first.

        The parts also claim where the head was in the source, which a still background would show twice.
        """
        logits = self.logits(driving, grid)
        now, before = (x.logsumexp(1, keepdim=True) for x in (logits, self.logits(source, grid)))
        return torch.cat([BACKGROUND_LOGIT + (now - before).clamp(max=0), logits], dim=1)

    def affines(self, source: Motion, driving: Motion, background: Tensor | None) -> Tensor:
        """(B, K + 1, 2, 3), from the driving frame to the source."""
        still = torch.eye(2, 3, device=driving.points.device)
        linear = torch.lerp(
            still[:, :2], source.jacobians @ inverse(driving.jacobians), self._values()[3][..., None]
        )
        parts = torch.cat([linear, source.points[..., None] - linear @ driving.points[..., None]], dim=-1)
        first = still.expand(len(parts), 2, 3) if background is None else background
        return torch.cat([first[:, None], parts], dim=1)


def _homogeneous(places: Tensor) -> Tensor:
    return F.pad(places, (0, 0, 0, 0, 0, 1), value=1)


def _mixed_flow(masks: Tensor, affines: Tensor, grid: Tensor) -> Tensor:
    """Eq. 2, as (B, 2, h, w)."""
    local = (affines.flatten(2).mT @ masks.flatten(2)).view(-1, 2, 3, *masks.shape[2:])
    return (local * _homogeneous(grid)[:, None]).sum(2)


def _at(points: Tensor, part: str) -> Tensor:
    return points[:, list(FINE).index(part)]


def _cheek_widths(points: Tensor) -> Tensor:
    """(B, 2): from the nose to each temple, in heights of the face. A hidden side's is negative."""
    left, right, nose = (_at(points, part) for part in ("left temple", "right temple", "nose tip"))
    height = (_at(points, "chin") - _at(points, "forehead")).norm(dim=-1, keepdim=True)
    across = F.normalize(right - left, dim=-1) / (height + 1e-6)
    return (torch.stack([nose - left, right - nose], dim=1) * across[:, None]).sum(-1)


def within_sight(source: Motion, driving: Motion) -> Motion:
    """`driving`, eased back where it would show a side of the face that the source hides, and so tear it."""
    seen, wanted = _cheek_widths(source.points), _cheek_widths(driving.points)
    allowed = (UNSEEN_CHEEK + seen.clamp(min=0)) / (wanted - seen).clamp(min=1e-6)
    share = allowed.amin(-1).clamp(max=1)[:, None, None]
    carried = source.points + _at(driving.points - source.points, "crown")[:, None]
    return Motion(
        carried.lerp(driving.points, share), source.jacobians.lerp(driving.jacobians, share[..., None])
    )


def _mouth(points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The middle of its corners, what measures down from there in half widths, and each lip's measure."""
    (left, right), upper, lower = (
        [_at(points, f"{side} {name}") for side in ("left", "right")]
        for name in ("mouth corner", "upper lip", "lower lip")
    )
    centre = (left + right) / 2
    across = (right - left) / 2
    down = torch.stack([-across[:, 1], across[:, 0]], dim=-1) / (across.square().sum(-1, keepdim=True) + 1e-6)
    top, bottom = ((((one + other) / 2 - centre) * down).sum(-1) for one, other in (upper, lower))
    return centre, down, top, bottom


def mouth_maps(source: Motion, driving: Motion, grid: Tensor) -> Tensor:
    """(B, 3, h, w): the gap between the lips, the depth below the upper, and what the source cannot fill."""
    centre, down, top, bottom = (x[..., None, None] for x in _mouth(driving.points))
    *_, source_top, source_bottom = (x[..., None, None] for x in _mouth(source.points))
    x, y = (grid - centre).unbind(1)
    along, below = x * down[:, 1] - y * down[:, 0], x * down[:, 0] + y * down[:, 1]
    # Each lip is a parabola through the corners. Coverage is by area, since a gap is often under a cell high.
    bow, cell = (1 - along.square()).clamp(min=0), down.norm(dim=1) * 2 / grid.shape[-1]
    inside = (
        torch.minimum(bottom * bow, below + cell / 2) - torch.maximum(top * bow, below - cell / 2)
    ) / cell
    inside = inside.clamp(0, 1)
    shown = ((source_bottom - source_top).clamp(min=0) + 0.02) / (bottom - top).clamp(min=0.02)
    depth = (below - top * bow).clamp(0, 1)
    return torch.stack([inside, 3 * inside * depth, inside * (2 - 2.5 * shown).clamp(0, 1)], dim=1)


class GuidedMotion(nn.Module):
    """Dense motion whose hourglass sees the prior's one warp, and corrects its masks and occlusion."""

    def __init__(self, config: DenseMotionConfig) -> None:
        super().__init__()
        masks, width = len(FINE) + 1, 2 * config.hourglass.width
        self.down = nn.AvgPool2d(config.stride)
        self.prior = Prior()
        self.gather = ConvBlock(2 * masks + 3 + 3 + 2 + 4 + 3, width, kernel=1)
        self.hourglass = Hourglass(width, config.hourglass)
        self.corrections = nn.Conv2d(
            self.hourglass.outputs, masks + 1, config.kernel, padding=config.kernel // 2
        )
        for parameter in self.corrections.parameters():
            nn.init.zeros_(parameter)

    def forward(
        self, small: Tensor, source: Motion, driving: Motion, background: Tensor | None = None
    ) -> Field:
        """As `DenseMotion`."""
        if not self.training:
            driving = within_sight(source, driving)
        outer = 1 - 1 / small.shape[-1]
        grid = outer * coordinate_grid(small).permute(2, 0, 1)[None]
        full_precision = torch.autocast(small.device.type, enabled=False)
        with full_precision:
            logits = self.prior.mask_logits(source, driving, grid)
            affines = self.prior.affines(source, driving, background)
            mouth = mouth_maps(source, driving, grid)
            with torch.no_grad():
                evidence = torch.cat(
                    [*self._evidence(small.float(), source, logits, affines, grid), 4 * mouth], dim=1
                )
        features = self.hourglass(self.gather(evidence.contiguous(memory_format=torch.channels_last)))
        corrections = self.corrections(features).float().contiguous()
        with full_precision:
            masks = (logits + corrections[:, 1:]).softmax(1)
            flow = _mixed_flow(masks, affines, grid).clamp(-outer, outer)
        occlusion = (corrections[:, :1] + VISIBLE_LOGIT).sigmoid() * (1 - mouth[:, 2:])
        return Field(flow.permute(0, 2, 3, 1), occlusion, masks)

    def _evidence(
        self, small: Tensor, source: Motion, logits: Tensor, affines: Tensor, grid: Tensor
    ) -> list[Tensor]:
        masks = logits.softmax(1)
        flow = _mixed_flow(masks, affines, grid)
        small = small.expand(len(flow), -1, -1, -1)
        warped = F.grid_sample(small, flow.permute(0, 2, 3, 1), align_corners=False)
        # Where these differ from `masks`, the flow reads from the wrong part of the source.
        origins = F.pad(self.prior.logits(source, flow), (0, 0, 0, 0, 1, 0), value=BACKGROUND_LOGIT).softmax(
            1
        )
        strain = torch.cat(torch.gradient(flow - grid, spacing=2 / grid.shape[-1], dim=(2, 3)), dim=1).tanh()
        return [
            2 * masks,
            4 * (origins - masks),
            warped,
            2 * (warped - small),
            4 * (flow - grid).abs(),
            strain,
        ]


class GuidedGenerator(Generator):
    """Its convolutions work at half the crop's size; what they do not repaint is warped at the full size."""

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        self.add_module("dense_motion_network", GuidedMotion(config.motion))

    def encode(self, image: Tensor, motion: Motion) -> EncodedSource:
        return super().encode(F.avg_pool2d(image, 2), motion)._replace(image=image)

    def _blend(self, decoded: Tensor, skip: Tensor, field: Field) -> Tensor:
        return super()._blend(resized(decoded.float(), skip), skip, field)
