"""Alpha blending (eq. 17 of the compositing paper). Where the stored mask is 0, no bit changes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ...imaging.grid import Box
from ...imaging.transfer import download, quantised
from ..inputs import Mattes

MATTE_DEPTH = np.dtype(np.uint8)


class Blended(NamedTuple):
    """In the values that are stored, but still on the device."""

    pixels: Tensor
    mask: Tensor
    guides: Tensor
    """The hull and the occlusion, at any size. They are smooth, and are enlarged as they are stored."""


def alpha_blend(face: Tensor, under: Tensor, mask: Tensor, guides: Tensor, depth: np.dtype) -> Blended:
    """`face` over `under`. All but `face` are overwritten."""
    levels = quantised(mask, MATTE_DEPTH)
    pixels = quantised(under.lerp_(face, torch.mul(levels, 1 / 255, out=mask)), depth)
    return Blended(pixels, levels, quantised(guides, MATTE_DEPTH))


def store(frames: Sequence[Blended], outputs: Sequence[np.ndarray], boxes: Sequence[Box]) -> list[Mattes]:
    """Put each frame's pixels in its box of its output."""
    images = download([frame.pixels for frame in frames])
    mattes = download([part for frame in frames for part in (frame.mask, frame.guides)])
    stored = []
    for image, (mask,), guides, output, box in zip(
        images, mattes[::2], mattes[1::2], outputs, boxes, strict=True
    ):
        if output.dtype.kind == "f":  # Floats do not come back from the working curve bit for bit.
            np.copyto(output[box][..., :3], image.transpose(1, 2, 0), where=mask[..., None] > 0)
        else:
            cv2.mixChannels([*image.astype(output.dtype, copy=False)], [output[box]], (0, 0, 1, 1, 2, 2))
        stored.append(Mattes(box, (mask, *(cv2.resize(guide, mask.shape[::-1]) for guide in guides))))
    return stored
