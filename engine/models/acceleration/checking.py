"""A network's fast form is used only once it has given what the plain one gives on the CPU."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ...imaging.transfer import CPU
from ...system import verdicts
from ...system.verdicts import Verdict
from ..keypoint.network import Motion
from ..keypoint.runtime import Runtime

HALF, FAST, PLAIN = "half", "fast", "plain"
LEAST_DECIBELS = 40
"""Half precision gives over 45, and float32 over 80."""
KEYPOINT_TOLERANCE = 0.005
"""Of the crop's half width: two thirds of a pixel at 256."""


def checked_runtime(model: Any, sha256: str, device: torch.device) -> Runtime:
    """`model` has `kp_detector`, `generator` and `label`, and is used up."""

    def runtime(form: str, place: torch.device, own: Any) -> Runtime:
        made = Runtime(own.kp_detector, own.generator, own.label, sha256, place, rewrite=form != PLAIN)
        made.half = form == HALF
        return made

    def check() -> Verdict:
        points, image = _sample(runtime(PLAIN, CPU, model))
        why, lasting = "", True
        for form in (HALF, FAST) if device.type == "cuda" else (FAST,):
            try:
                own_points, own_image = _sample(runtime(form, device, deepcopy(model)), points)
            except verdicts.FAILURES as error:
                fault, lasting = f"fails ({verdicts.first_line(error)})", False
            else:
                decibels = -10 * (own_image - image).square().mean().log10()
                if decibels > LEAST_DECIBELS and (own_points - points).abs().max() < KEYPOINT_TOLERANCE:
                    return Verdict(form, why, lasting)
                fault = "gives another picture"
            why = f"{model.label} runs more slowly on {device.type}, as its {form} form {fault}"
        return Verdict(PLAIN, why, lasting)

    return runtime(verdicts.remembered(sha256, device, check), device, model)


def _sample(network: Runtime, points: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The keypoints of a made-up picture, and that picture moved from `points`, or from those."""
    random = torch.Generator().manual_seed(0)
    crop = F.interpolate(torch.rand(1, 3, 16, 16, generator=random), network.size, mode="bilinear")
    landmarks = torch.rand(1, 68, 2, generator=random) - 0.5
    crop, landmarks = crop.to(network.device), landmarks.to(network.device)
    found = network.describe(crop, landmarks).points
    start = found if points is None else points.to(network.device)
    # A made-up picture's own Jacobians may be nearly singular, which would magnify rounding.
    same = torch.eye(2, device=network.device).repeat(*start.shape[:2], 1, 1)
    moved = network.generate(network.encode(crop, Motion(start, same)), Motion(0.9 * start + 0.05, same))
    return found.cpu(), moved.image.cpu()
