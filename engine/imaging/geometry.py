"""Similarity transforms in the plane and in space.

Pixel coordinates are x then y, y down, with the top left pixel's centre at (0.5, 0.5).
"""

from typing import Any, NamedTuple

import cv2
import numpy as np


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1].astype(np.float64)


def as_points(numbers: np.ndarray) -> np.ndarray:
    return np.stack([numbers.real, numbers.imag], -1)


class Similarity(NamedTuple):
    """z -> spin * z + shift, on points written x + iy. A crop is the one from -1..1 to the image's pixels."""

    spin: complex = 1
    shift: complex = 0

    @classmethod
    def fit(cls, source: np.ndarray, target: np.ndarray) -> Similarity:
        """The least-squares transform between (N, 2) points; a plain shift if either set has no extent."""
        before, after = as_complex(source), as_complex(target)
        spread = before - before.mean()
        spin = np.vdot(spread, after) / max(np.vdot(spread, spread).real, 1e-12)
        if abs(spin) < 1e-6:
            spin = 1
        return cls(complex(spin), complex(after.mean() - spin * before.mean()))

    @property
    def scale(self) -> float:
        return abs(self.spin)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return as_points(self.spin * as_complex(points) + self.shift)

    def in_space(self, points: np.ndarray) -> np.ndarray:
        """The same for (N, 3) points, whose depth is scaled with the rest."""
        return np.column_stack([self(points), points[:, 2] * self.scale])

    def __matmul__(self, first: Similarity) -> Similarity:
        return Similarity(self.spin * first.spin, self.spin * first.shift + self.shift)

    def inverse(self) -> Similarity:
        return Similarity(1 / self.spin, -self.shift / self.spin)

    def matrix(self) -> np.ndarray:
        """(2, 3)"""
        spin, shift = self
        return np.array([[spin.real, -spin.imag, shift.real], [spin.imag, spin.real, shift.imag]])


def unit_square(size: int) -> Similarity:
    """From -1..1 to the pixels of a square image."""
    return Similarity(size / 2, size / 2 * (1 + 1j))


def cut_out(image: np.ndarray, crop: Similarity, size: int, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """The square that `crop` covers, at `size` pixels and free of aliasing."""
    to_source = crop @ unit_square(size).inverse()
    if (step := int(to_source.scale + 0.3)) > 1:
        reach = (abs(crop.spin.real) + abs(crop.spin.imag)) / step + 2
        corners = as_points(np.array(crop.shift)) / step + np.array([[-reach], [reach]])
        (left, top), (right, bottom) = (
            corners.clip(0, np.array(image.shape[1::-1]) // step).astype(int).tolist()
        )
        if left < right and top < bottom:
            part = image[top * step : bottom * step, left * step : right * step]
            image = cv2.resize(part, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
            to_source = Similarity(1 / step, -complex(left, top)) @ to_source
    # OpenCV counts from the first pixel's centre.
    matrix = (Similarity(1, -0.5 - 0.5j) @ to_source @ Similarity(1, 0.5 + 0.5j)).matrix()
    return cv2.warpAffine(
        image, matrix, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
    )


class Pose(NamedTuple):
    """A head's place: rotation, scale and shift from its own frame to pixels, with z away from the camera."""

    rotation: np.ndarray
    scale: float
    shift: np.ndarray

    @classmethod
    def fit(cls, source: np.ndarray, target: np.ndarray) -> Pose:
        """The least-squares pose between (N, 3) points."""
        start, end = source.sum(0) / len(source), target.sum(0) / len(target)
        before = source - start
        strengths, left, right = cv2.SVDecomp(target.T @ before)
        if cv2.determinant(left @ right) < 0:
            left[:, 2], strengths[2] = -left[:, 2], -strengths[2]
        rotation, scale = left @ right, float(strengths.sum() / np.vdot(before, before))
        return cls(rotation, scale, end - scale * (rotation @ start))

    def place(self, shape: np.ndarray) -> np.ndarray:
        return self.scale * shape @ self.rotation.T + self.shift

    def remove(self, points: np.ndarray) -> np.ndarray:
        return (points - self.shift) @ self.rotation / self.scale


def smoothstep(value: np.ndarray | float, start: float, end: float) -> np.ndarray:
    """0 at `start`, 1 at `end`, and level beyond both."""
    share: Any = np.minimum(np.maximum((value - start) / (end - start), 0), 1)
    return share * share * (3 - 2 * share)
