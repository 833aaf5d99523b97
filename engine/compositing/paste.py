"""The two steps at full resolution that every mode shares."""

import numpy as np
import torch
from torch import Tensor

from ..imaging.tensors import Grid, resize, to_pixels
from ..models.interface import Generated, Warp
from .inputs import Mattes
from .portrait.source import Source

FLOW_WIDTH = 224
"""Samples across the face at which its motion is worked out, before it is enlarged."""


def draw_face(
    source: Source, generated: Generated, view: Grid, width: float, detail: float, blur: float = 0.0
) -> tuple[Tensor, Warp]:
    """The generated face on `view`, where it is `width` pixels wide, and the warp that made it."""
    reduced = view.reduced(max(width / FLOW_WIDTH, 1))
    flow, occlusion = generated.warp(reduced)
    generated_image = generated.paint(view)
    if generated_image is not None:
        occlusion = resize(occlusion, view.height, view.width)
    if reduced[1:] != view[1:]:
        # Enlarged as a displacement, since the flow itself would be flattened at the edges.
        flow = resize(flow - reduced.positions(flow.device), view.height, view.width).add_(
            view.positions(flow.device)
        )
    warp = Warp(flow, occlusion)
    return source.draw(warp, generated_image, generated.spacing / view.scale, detail, blur), warp


def paste(
    face: Tensor, under: Tensor, mattes: Tensor, output: np.ndarray, box: tuple[slice, slice]
) -> Mattes:
    """Blend `face` over `under` (eq. 17) into `output`. Where the stored mask is 0, no bit changes."""
    levels = (mattes * 255).add_(0.5).clamp_(0, 255).to(torch.uint8)
    pixels = to_pixels(under.lerp_(face, levels[:1] * (1 / 255)), output.dtype)
    planes, target = levels.cpu().numpy(), output[box][..., : len(face)]
    if output.dtype.kind == "f":
        np.copyto(target, pixels, where=planes[0, ..., None] > 0)
    else:
        target[:] = pixels
    return Mattes(box, planes)
