"""Small operations on batches of images: (B, C, H, W) float32 tensors, with white at 1."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

BELL_REACH = 3.5
"""In sigmas. Beyond it a blur has no effect at all, so a blurred mask has an end."""
REMAP_LIMIT = 32767
"""OpenCV cannot sample an image with a side this long."""


def positions(matrix: Tensor, height: int, width: int) -> Tensor:
    """(B, 2, H, W): the centres of a grid's cells, taken from -1..1 by (B, 2, 3) affine matrices."""
    across, down, shift = matrix[..., None, None].unbind(2)
    x, y = (_centres(length, matrix.device) for length in (width, height))
    return torch.addcmul(shift, across, x) + down * y[:, None]


@lru_cache(256)
def _centres(length: int, device: torch.device) -> Tensor:
    return torch.linspace(1 / length - 1, 1 - 1 / length, length, device=device)


def sample(image: Tensor, places: Tensor) -> Tensor:
    """The image at (B, 2, H, W) `places`, x then y in -1..1. Beyond its edges, the edge is repeated.

    One image serves a whole batch.
    """
    images = image.expand(len(places), -1, -1, -1)
    if image.is_cpu and max(*image.shape[2:], *places.shape[2:]) < REMAP_LIMIT:
        return _remapped(images.numpy(), places.numpy())
    return functional.grid_sample(
        images, places.permute(0, 2, 3, 1), padding_mode="border", align_corners=False
    )


def _remapped(images: np.ndarray, places: np.ndarray) -> Tensor:
    """`sample`, in half of torch's time on a CPU."""
    sampled = np.empty((*images.shape[:2], *places.shape[2:]), np.float32)
    for image, axes, targets in zip(images, places, sampled, strict=True):
        x, y = (
            cv2.addWeighted(axis, length / 2, axis, 0, (length - 1) / 2)
            for axis, length in zip(axes, image.shape[:0:-1], strict=True)
        )
        for plane, target in zip(image, targets, strict=True):
            cv2.remap(plane, x, y, cv2.INTER_LINEAR, target, cv2.BORDER_REPLICATE)
    return torch.from_numpy(sampled)


def _by_plane(
    image: Tensor, size: tuple[int, int], draw: Callable[[np.ndarray, np.ndarray], object]
) -> Tensor:
    """An image of this height and width, each plane of which OpenCV draws from one of `image`'s."""
    drawn = np.empty((*image.shape[:2], *size), np.float32)
    for plane, target in zip(image.flatten(0, 1).numpy(), drawn.reshape(-1, *size), strict=True):
        draw(plane, target)
    return torch.from_numpy(drawn)


def resize(image: Tensor, height: int, width: int) -> Tensor:
    """Bilinear when enlarging, and free of aliasing when reducing."""
    if image.shape[2:] == (height, width):
        return image
    reducing = height < image.shape[2] or width < image.shape[3]
    if image.is_cpu and not reducing:
        # The same numbers, ten times as fast.
        return _by_plane(
            image, (height, width), lambda plane, target: cv2.resize(plane, (width, height), target)
        )
    return functional.interpolate(image, (height, width), mode="bilinear", antialias=reducing)


def block_means(image: Tensor, side: int) -> Tensor:
    """A square image reduced to a `side` that divides its own."""
    if not image.is_cpu:
        return functional.avg_pool2d(image, image.shape[3] // side)
    rows, size = image.reshape(-1, image.shape[3]).numpy(), (side, image.shape[0] * image.shape[1] * side)
    return torch.from_numpy(cv2.resize(rows, size, interpolation=cv2.INTER_AREA)).view(
        len(image), -1, side, side
    )


def blur(image: Tensor, sigma: float | Tensor) -> Tensor:
    """A Gaussian blur, as two matrix products: the fastest way for a small image, whatever the sigma.

    `sigma` is in pixels: one for all, or (B, 2) with each image's across and down.
    """
    height, width = image.shape[2:]
    if isinstance(sigma, Tensor):
        down, across = (
            _bells(height, sigma[:, 1, None, None, None]),
            _bells(width, sigma[:, 0, None, None, None]),
        )
    else:
        down, across = (_fixed_bells(length, sigma, image.device) for length in (height, width))
    return down @ image @ across.mT


def _bells(length: int, sigma: Tensor) -> Tensor:
    steps = torch.arange(length, dtype=torch.float32, device=sigma.device)
    deviations = (steps - steps[:, None]).abs_() / sigma.clamp(min=1e-3)
    bells = deviations.clamp(max=BELL_REACH).square_().mul_(-0.5).exp_().mul_(deviations <= BELL_REACH)
    return bells.div_(bells.sum(-1, keepdim=True))


@lru_cache(256)
def _fixed_bells(length: int, sigma: float, device: torch.device) -> Tensor:
    return _bells(length, torch.full((), sigma, device=device))


def blur_slightly(image: Tensor, sigma: float) -> Tensor:
    """The same blur by convolution, for a large image and a small sigma."""
    reach, channels = int(BELL_REACH * sigma) + 1, image.shape[1]
    bell = _fixed_bells(2 * reach + 1, sigma, image.device)[reach]
    if image.is_cpu:
        taps = bell.numpy()
        return _by_plane(
            image,
            (image.shape[2], image.shape[3]),
            lambda plane, target: cv2.sepFilter2D(
                plane, -1, taps, taps, target, borderType=cv2.BORDER_REPLICATE
            ),
        )
    bell = bell.repeat(channels, 1, 1, 1)
    rows = functional.conv2d(functional.pad(image, (reach,) * 4, "replicate"), bell, groups=channels)
    return functional.conv2d(rows, bell.mT, groups=channels)


def weighted_blur(image: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """The local mean of where the mask `weight` is high; far from any such place, the overall mean."""
    prior = 0.01
    return (blur(image * weight, sigma) + prior * weighted_mean(image, weight)) / (
        blur(weight, sigma) + prior
    )


def weighted_mean(image: Tensor, weight: Tensor) -> Tensor:
    """(B, C, 1, 1)"""
    return (image * weight).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1e-6)


def ramp(image: Tensor, start: float, end: float) -> Tensor:
    """0 at `start`, 1 at `end`, and level beyond both."""
    return (image - start).div_(end - start).clamp_(0, 1)


def luminance(image: Tensor) -> Tensor:
    """(B, 1, H, W)"""
    return (0.3 * image[:, :1]).add_(image[:, 1:2], alpha=0.59).add_(image[:, 2:3], alpha=0.11)
