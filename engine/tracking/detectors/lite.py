"""Running the tracker's LiteRT models."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from ...imaging.geometry import Similarity, cut_out
from ...system import assets

NOISE_BLUR = (0.06, 0.2), (0.0, 2.0)
"""Median absolute Laplacians, and the sigmas that keep the detector sure at each. Clean footage has 0.02."""
MOST_ENLARGED = 3
"""In a smaller face than this, its own features would be taken for noise."""


class LiteModel:
    """Takes and gives float32 arrays without their batch axis."""

    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        with _without_stderr():
            self._interpreter.allocate_tensors()
        self._inputs = [tensor["index"] for tensor in self._interpreter.get_input_details()]
        self._outputs = [tensor["index"] for tensor in self._interpreter.get_output_details()]
        self._in_use = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._in_use:
            for index, array in zip(self._inputs, inputs, strict=True):
                self._interpreter.set_tensor(index, array[None])
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


def run_model(asset: assets.Asset, image: np.ndarray) -> list[np.ndarray]:
    return _load(asset)(image)


@cache
def _load(asset: assets.Asset) -> LiteModel:
    return LiteModel(assets.fetch(asset).read_bytes())


def model_input(
    image: np.ndarray, crop: Similarity, size: int, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """A crop of uint8 RGB as float32 in 0..1, brightened if it is dark and smoothed if it is noisy."""
    square = cut_out(image, crop, size, border)
    highlights = np.partition(square[::4, ::4, 1].ravel(), -6)[-6]
    gain = np.clip(180 / max(int(highlights), 1), 1, 10)
    square = cv2.convertScaleAbs(square, alpha=gain) * np.float32(1 / 255)
    step = max(round(size / 2 / crop.scale), 1)  # An enlarged crop has larger noise.
    if step > MOST_ENLARGED:
        return square
    middle = square[size // 3 : -size // 3 : step, size // 3 : -size // 3 : step, 1]
    sigma = step * np.interp(np.median(np.abs(cv2.Laplacian(middle, -1))), *NOISE_BLUR)
    return cv2.GaussianBlur(square, (0, 0), sigma) if sigma else square


@contextmanager
def _without_stderr() -> Iterator[None]:
    """LiteRT announces its delegate from C++, and has no setting to stop it."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
