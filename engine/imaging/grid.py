"""Rectangles of samples, and the affine matrices between them."""

from typing import NamedTuple

import cv2
import numpy as np

from .geometry import Similarity

Box = tuple[slice, slice]
"""The rows and columns of a part of an image."""


class Grid(NamedTuple):
    """A rectangle of samples, and the (3, 3) affine matrix from some other pixels to its own."""

    matrix: np.ndarray
    height: int
    width: int

    @classmethod
    def over(cls, box: Box, reduction: float = 1.0) -> Grid:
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

    def centres(self) -> np.ndarray:
        """(H, W, 2): where each sample is in the other pixels."""
        return transform(np.linalg.inv(self.matrix), np.indices((self.width, self.height)).T + 0.5)

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        """(N, 2): the points as `sample` takes them."""
        return transform(self.matrix, points[:, :2]) * (2 / self.width, 2 / self.height) - 1

    def reduced(self, reduction: float) -> Grid:
        """The same rectangle with fewer samples."""
        coarse = Grid.over((slice(0, self.height), slice(0, self.width)), reduction)
        return coarse._replace(matrix=coarse.matrix @ self.matrix)

    def seen_from(self, placement: Similarity) -> Grid:
        """The same samples, for points that `placement` takes to the other pixels."""
        return self._replace(matrix=self.matrix @ affine(placement))

    def resized(self, height: int, width: int) -> Grid:
        """The same rectangle with just so many samples."""
        return Grid(np.diag([width / self.width, height / self.height, 1]) @ self.matrix, height, width)

    @property
    def square(self) -> np.ndarray:
        """(3, 3): from -1..1 across the rectangle to the other pixels."""
        return np.linalg.inv(to_unit(self.width, self.height) @ self.matrix)

    def resample(self, image: np.ndarray, to_image: np.ndarray) -> np.ndarray:
        """An (h, w, C) image on this grid, given the (3, 3) matrix from the other pixels to the image's."""
        matrix = (to_image @ np.linalg.inv(self.matrix))[:2]
        matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from the first pixel's centre.
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self.width, self.height
        return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def affine(similarity: Similarity) -> np.ndarray:
    return np.vstack([similarity.matrix(), (0, 0, 1)])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def to_unit(width: float, height: float) -> np.ndarray:
    """The matrix from an image's pixels to the -1..1 that `sample` takes."""
    return np.array([[2 / width, 0, -1], [0, 2 / height, -1], [0, 0, 1]])
