"""Small operations on images held as (C, H, W) float32 tensors, with colours in 0..1."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .geometry import Similarity

GAMMA = 2.2
"""Scene-linear plates are composited through this curve, so that they behave like all others."""


class Grid(NamedTuple):
    """A rectangle of samples, and the (3, 3) affine matrix from some other pixels to its own."""

    matrix: np.ndarray
    height: int
    width: int

    @classmethod
    def over(cls, box: tuple[slice, slice], reduction: float = 1.0) -> "Grid":
        """The grid that covers an image's rows and columns with a sample every `reduction` pixels or so."""
        rows, columns = box
        extent = np.array([columns.stop - columns.start, rows.stop - rows.start])
        width, height = np.maximum(np.round(extent / reduction), 1).astype(int).tolist()
        x, y = (width, height) / extent
        return cls(np.array([[x, 0, -x * columns.start], [0, y, -y * rows.start], [0, 0, 1]]), height, width)

    @property
    def scale(self) -> float:
        """Samples to one of the other pixels."""
        return float(np.sqrt(abs(np.linalg.det(self.matrix))))

    def place(self, points: np.ndarray) -> np.ndarray:
        """(N, 2 or 3) points in this grid's pixels. Depth is left as it is."""
        return np.column_stack([transform(self.matrix, points[:, :2]), points[:, 2:]])

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        """(N, 2): the points as `sample` takes them."""
        return transform(self.matrix, points[:, :2]) * (2 / self.width, 2 / self.height) - 1

    def reduced(self, reduction: float) -> "Grid":
        """The same rectangle with fewer samples."""
        coarse = Grid.over((slice(0, self.height), slice(0, self.width)), reduction)
        return coarse._replace(matrix=coarse.matrix @ self.matrix)

    def seen_from(self, placement: Similarity) -> "Grid":
        """The same samples, for points that `placement` takes to the other pixels."""
        return self._replace(matrix=self.matrix @ affine(placement))

    def positions(self, device: torch.device, then: np.ndarray | None = None) -> Tensor:
        """(2, H, W): each sample's place in the other pixels, further transformed by the matrix `then`."""
        back = np.linalg.inv(self.matrix) if then is None else then @ np.linalg.inv(self.matrix)
        x = back[:2, :1] * (np.arange(self.width) + 0.5) + back[:2, 2:]
        y = back[:2, 1:2] * (np.arange(self.height) + 0.5)
        return upload(x, device)[:, None, :] + upload(y, device)[:, :, None]


def affine(similarity: Similarity) -> np.ndarray:
    return np.vstack([similarity.matrix(), (0, 0, 1)])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def to_unit(width: float, height: float) -> np.ndarray:
    """The matrix from an image's pixels to the -1..1 that `sample` takes."""
    return np.array([[2 / width, 0, -1], [0, 2 / height, -1], [0, 0, 1]])


def moved(positions: Tensor, matrix: np.ndarray) -> Tensor:
    """(2, H, W) positions under an affine matrix."""
    numbers = upload(matrix[:2], positions.device)
    return torch.addmm(numbers[:, 2:], numbers[:, :2], positions.flatten(1)).view(positions.shape)


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    return _send(torch.from_numpy(np.ascontiguousarray(array, np.float32)), device)


def _send(tensor: Tensor, device: torch.device) -> Tensor:
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def from_pixels(pixels: np.ndarray, device: torch.device, reduced_to: Grid | None = None) -> Tensor:
    """(H, W, C) of uint8, uint16 or scene-linear float32, as an image."""
    if reduced_to:
        pixels = cv2.resize(pixels, (reduced_to.width, reduced_to.height), interpolation=cv2.INTER_AREA)
    planes = _send(torch.from_numpy(pixels.astype(np.int32) if pixels.dtype == np.uint16 else pixels), device)
    image = planes.permute(2, 0, 1).to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    if pixels.dtype.kind == "f":
        return image.nan_to_num_(0, 0, 0).clamp_(min=0).pow_(1 / GAMMA)
    return image.mul_(1 / np.iinfo(pixels.dtype).max)


def to_pixels(image: Tensor, dtype: np.dtype) -> np.ndarray:
    """The reverse of `from_pixels`."""
    if dtype.kind == "f":
        return image.clamp(min=0).pow_(GAMMA).permute(1, 2, 0).cpu().numpy()
    top = np.iinfo(dtype).max
    levels = (image * top).add_(0.5).clamp_(0, top).to(torch.uint8 if top == 255 else torch.int32)
    return cv2.merge(list(levels.cpu().numpy().astype(dtype, copy=False)))


def sample(image: Tensor, positions: Tensor) -> Tensor:
    """The image at (2, H, W) `positions`, x then y in -1..1. Beyond its edges, the edge is repeated."""
    # Clamped here because Apple GPUs have lacked grid_sample's border padding.
    inset = torch.empty_like(positions)
    for axis, length in enumerate(image.shape[:0:-1]):
        torch.clamp(positions[axis], 1 / length - 1, 1 - 1 / length, out=inset[axis])
    return functional.grid_sample(image[None], inset.permute(1, 2, 0)[None], align_corners=False)[0]


def resize(image: Tensor, height: int, width: int) -> Tensor:
    """Bilinear when enlarging, and free of aliasing when reducing."""
    if image.shape[1:] == (height, width):
        return image
    reducing = height < image.shape[1] or width < image.shape[2]
    if image.is_cpu and not reducing:
        # The same numbers, ten times as fast.
        enlarged = np.empty((len(image), height, width), np.float32)
        for plane, target in zip(image.numpy(), enlarged, strict=True):
            cv2.resize(plane, (width, height), target)
        return torch.from_numpy(enlarged)
    return functional.interpolate(image[None], (height, width), mode="bilinear", antialias=reducing)[0]


def blur(image: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur, as two matrix products: the fastest way for a small image, whatever the sigma."""
    if sigma < 0.2:
        return image
    down, across = (_gaussian(length, round(sigma, 2), image.device) for length in image.shape[1:])
    return down @ image @ across.T


@lru_cache(256)
def _gaussian(length: int, sigma: float, device: torch.device) -> Tensor:
    steps = np.arange(length)
    bell = np.where(steps <= 3.5 * sigma + 1, np.exp(-0.5 * np.square(np.minimum(steps / sigma, 9))), 0)
    weights = bell.astype(np.float32)[np.abs(steps - steps[:, None])]
    return upload(weights / weights.sum(1, keepdims=True), device)


def weighted_blur(image: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """The local mean of where `weight`, (1, H, W), is high; far from any such place, the overall mean."""
    support = blur(torch.cat([image * weight, weight]), sigma)
    return (support[:-1] + 0.01 * weighted_mean(image, weight)) / (support[-1:] + 0.01)


def weighted_mean(image: Tensor, weight: Tensor) -> Tensor:
    """(C, 1, 1)"""
    return (image * weight).sum((1, 2), keepdim=True) / (weight.sum() + 1e-6)


def ramp(image: Tensor, start: float, end: float) -> Tensor:
    """0 at `start`, 1 at `end`, and level beyond both."""
    return ((image - start) / (end - start)).clamp_(0, 1)


def luminance(image: Tensor) -> Tensor:
    """(1, H, W)"""
    return (0.3 * image[:1]).add_(image[1:2], alpha=0.59).add_(image[2:3], alpha=0.11)
