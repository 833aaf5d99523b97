"""The occlusion mask, and its union with the hull (eqs. 13 and 14 of the compositing paper).

Masks are (B, 1, H, W) in 0..1, and sigmas are as `blur` takes them.
"""

from torch import Tensor

from ...imaging.tensors import blur

FAINTEST_PEAK = 0.5
"""Keeps the last trace of a face that is leaving the frame from being lifted to full strength."""


def occlusion_mask(occlusion: Tensor, threshold: Tensor | float, sigma: Tensor | float) -> Tensor:
    return blur((occlusion >= threshold).float(), sigma)


def combined_mask(hull: Tensor, occlusion: Tensor, sigma: Tensor | float) -> Tensor:
    mask = blur(hull * occlusion, sigma)
    return mask / mask.amax((2, 3), keepdim=True).clamp_(min=FAINTEST_PEAK)
