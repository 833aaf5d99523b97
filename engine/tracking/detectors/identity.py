"""Who a face belongs to, by dlib's recognition network. It tells people apart, and never shapes a picture."""

from functools import cache

import numpy as np

from ...imaging.geometry import Similarity
from ...system import assets
from .lite import model_input
from .resnet import ResNet

SIZE = 150
LENGTH = 128
ANCHORS = [263, 362, 33, 133, 2]
"""The eyes' corners and the base of the nose."""
ANCHORED_AT = np.array([(0.857, 0.214), (0.647, 0.229), (0.121, 0.213), (0.334, 0.227), (0.490, 0.628)])
PADDING = 0.25
"""The margin which, with `ANCHORED_AT`, gives the framing that the network was trained on."""


def aligned(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The face in uint8 RGB `image`, as `describe` takes it."""
    in_square = (ANCHORED_AT + PADDING) / (0.5 + PADDING) - 1
    crop = Similarity.fit(in_square, landmarks[ANCHORS, :2])
    return (255 * model_input(image, crop, SIZE)).round().astype(np.uint8)


def describe(face: np.ndarray) -> np.ndarray:
    """A vector that lies near those of the same person."""
    return _network()(face)


@cache
def _network() -> ResNet:
    return ResNet(assets.fetch(assets.FACE_RECOGNITION).read_bytes())
