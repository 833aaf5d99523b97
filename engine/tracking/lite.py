"""Running the tracker's LiteRT models."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from .. import assets
from ..geometry import Similarity, cut_out

_loaded = threading.local()


def run_model(asset: assets.Asset, image: np.ndarray) -> list[np.ndarray]:
    """A model's outputs for a square float32 RGB image. Each thread has its own interpreters."""
    models = vars(_loaded)
    if asset.name not in models:
        interpreter = Interpreter(model_content=assets.fetch(asset).read_bytes(), num_threads=1)
        with _without_stderr():
            interpreter.allocate_tensors()
        outputs = [output["index"] for output in interpreter.get_output_details()]
        models[asset.name] = interpreter, interpreter.get_input_details()[0]["index"], outputs
    interpreter, source, outputs = models[asset.name]
    interpreter.set_tensor(source, image[None])
    interpreter.invoke()
    return [interpreter.get_tensor(output)[0] for output in outputs]


def model_input(
    image: np.ndarray, crop: Similarity, size: int, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """A crop of uint8 RGB as float32 in 0..1, brightened if it is dark."""
    square = cut_out(image, crop, size, border)
    highlights = np.partition(square[::8, ::8].max(2).ravel(), -16)[-16]
    gain = np.clip(190 / max(int(highlights), 1), 1, 10)
    return cv2.convertScaleAbs(square, alpha=gain) * np.float32(1 / 255)


@contextmanager
def _without_stderr() -> Iterator[None]:
    """LiteRT announces its delegate from C++, and has no setting to stop it."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
