"""Alpha blending (eq. 17 of the compositing paper). Where the stored mask is 0, no bit changes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ...imaging.grid import Box
from ...imaging.transfer import download, interleaved, quantised
from ..inputs import Mattes

MATTE_DEPTH = np.dtype(np.uint8)


class Blended(NamedTuple):
    """In the values that are stored, but still on the device."""

    pixels: Tensor
    mattes: Tensor


def alpha_blend(face: Tensor, under: Tensor, mattes: Tensor, depth: np.dtype) -> Blended:
    """`face` over `under`, which is overwritten, by the first of the three `mattes`."""
    levels = quantised(mattes, MATTE_DEPTH)
    return Blended(quantised(under.lerp_(face, levels[:, :1] * (1 / 255)), depth), levels)


def store(frames: Sequence[Blended], outputs: Sequence[np.ndarray], boxes: Sequence[Box]) -> list[Mattes]:
    """Put each frame's pixels in its box of its output."""
    images, mattes = map(download, zip(*frames, strict=True))
    for image, planes, output, box in zip(images, mattes, outputs, boxes, strict=True):
        # Floats do not come back from the working curve bit for bit.
        changed = planes[0, ..., None] > 0 if output.dtype.kind == "f" else True
        np.copyto(output[box][..., : len(image)], interleaved(image, output.dtype), where=changed)
    return list(map(Mattes, boxes, mattes))
