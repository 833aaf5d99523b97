"""Per-channel colour correction (eq. 15)."""

from torch import Tensor

from ...imaging.tensors import weighted_mean
from .poisson import BINARISE_AT

MIN_PIXELS = 100


def match_colour(
    face: Tensor, plate: Tensor, mask: Tensor, strength: float, pixel_area: float = 1.0
) -> tuple[Tensor, Tensor]:
    """The gain and offset, each (3, 1, 1), that give `face` the plate's mean and deviation within `mask`.

    A mask of under `MIN_PIXELS` plate pixels, each of these covering `pixel_area`, is too small to go by.
    """
    inside = (mask > BINARISE_AT).float()
    (mean, deviation), (plate_mean, plate_deviation) = (_statistics(image, inside) for image in (face, plate))
    gain = plate_deviation / deviation
    share = strength * (inside.sum() * pixel_area >= MIN_PIXELS)
    return 1 + share * (gain - 1), share * (plate_mean - gain * mean)


def _statistics(image: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
    mean = weighted_mean(image, inside)
    return mean, (weighted_mean((image - mean).square(), inside) + 1e-6).sqrt()
