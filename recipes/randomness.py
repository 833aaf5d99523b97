"""The random draws that synthetic samples are made from."""

from collections.abc import Sequence

import cv2
import numpy as np


class Draws:
    def __init__(self, seed: int, height: int, width: int) -> None:
        self._random, self._size = np.random.default_rng(seed), (width, height)

    def _field(self, cells: int) -> np.ndarray:
        """(H, W, 1) of smooth noise, with a deviation of about 1."""
        noise = self._random.standard_normal((cells, cells), np.float32)
        return cv2.resize(noise, self._size, interpolation=cv2.INTER_CUBIC)[..., None]

    def _uniform(self, low: float, high: float) -> float:
        return self._random.uniform(low, high)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _pick[Item](self, choices: Sequence[Item]) -> Item:
        return choices[int(self._random.integers(len(choices)))]
