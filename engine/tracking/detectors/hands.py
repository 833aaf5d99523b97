"""Finding hands, which are too much like a face's skin to be told from it by colour."""

from functools import cache

import numpy as np

from ...imaging.geometry import Similarity, as_complex, unit_square
from ...system import assets
from .faces import bounding_crop, distinct
from .lite import model_input, run_model

PALM_SIZE, HAND_SIZE = 192, 224
WRIST, MIDDLE_KNUCKLE = 0, 9
PALM = np.array([0, 1, 2, 5, 9, 13, 17])
FINGERS = np.arange(1, 21).reshape(5, 4)


@cache
def _anchors() -> np.ndarray:
    """The centre, x + iy in input pixels, that each of the palm detector's outputs is measured from."""
    grids = []
    for stride, repeats in ((8, 2), (16, 6)):
        steps = np.arange(stride / 2, PALM_SIZE, stride)
        grids.append(np.repeat((steps + 1j * steps[:, None]).ravel(), repeats))
    return np.concatenate(grids)


def detect_hands(image: np.ndarray, view: Similarity) -> list[Similarity]:
    """Crops, ready for `fit_hand`, for the palms in `view`."""
    boxes, logits = run_model(assets.PALM_DETECTOR, model_input(image, view, PALM_SIZE))
    crops = []
    for anchor in sorted(np.flatnonzero(logits > -0.2), key=lambda anchor: -logits[anchor, 0]):
        offset, size, wrist, _, knuckle = as_complex(boxes[anchor, :10].reshape(5, 2))
        upwards = np.exp(1j * np.angle(knuckle - wrist)) * size.real
        palm = Similarity(1.3j * upwards, _anchors()[anchor] + offset + upwards / 2)
        crops.append(view @ unit_square(PALM_SIZE).inverse() @ palm)
    return distinct(crops)


def hand_crop(joints: np.ndarray) -> Similarity:
    wrist, knuckle = as_complex(joints[[WRIST, MIDDLE_KNUCKLE]])
    return bounding_crop(joints, 1j * (knuckle - wrist), 1.6)


def fit_hand(image: np.ndarray, crop: Similarity, expected: bool) -> np.ndarray | None:
    """(21, 2) joints in pixels, or None if there is no hand in `crop`."""
    joints, presence, *_ = run_model(assets.HAND_LANDMARKS, model_input(image, crop, HAND_SIZE))
    if presence.item() < (0.5 if expected else 0.7):
        return None
    return (crop @ unit_square(HAND_SIZE).inverse())(joints.reshape(-1, 3)).astype(np.float32)
