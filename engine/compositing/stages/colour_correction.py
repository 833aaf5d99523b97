"""Per-channel colour correction (eq. 15 of the compositing paper)."""

from torch import Tensor

from ...imaging.tensors import luminance, weighted_mean
from ..tone import BLACK, Tone
from .poisson_blending import BINARISE_AT

MIN_PIXELS = 100


def colour_correction(
    face: Tensor,
    plate: Tensor,
    mask: Tensor,
    strength: Tensor | float,
    pixel_area: Tensor | float = 1.0,
    keeps_hues: bool = False,
) -> Tone:
    """What gives `face` the plate's mean and deviation within `mask`.

    A mask of under `MIN_PIXELS` plate pixels, each of these covering `pixel_area`, is too small to go by.
    With `keeps_hues` the channels share one change of contrast, since a change to each tints dark brows blue.
    """
    inside = (mask > BINARISE_AT).float()
    (mean, deviation), (plate_mean, plate_deviation) = (_statistics(image, inside) for image in (face, plate))
    gain = plate_deviation / deviation
    if keeps_hues:
        exposure = (plate_mean + BLACK) / (mean + BLACK)
        gain = exposure * luminance(gain / exposure)
    share = strength * (inside.sum((2, 3), keepdim=True) * pixel_area >= MIN_PIXELS)
    return Tone(1 + share * (gain - 1), share * (plate_mean - gain * mean))


def _statistics(image: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
    mean = weighted_mean(image, inside)
    return mean, (weighted_mean((image - mean).square(), inside) + 1e-6).sqrt()
