"""An actor's usual face, as an atlas made from some frames of the footage."""

import cv2
import numpy as np

from ..face import atlas
from ..face.captions import find_captions
from ..imaging.letterbox import picture_box
from ..imaging.pixels import fill_in


def unwrapped(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The fine uint8 atlas of the face in a uint8 image, with its visibility for alpha."""
    if captions := find_captions(image, landmarks):
        image = captions.erased(image)
    visible = cv2.resize(atlas.visibility(landmarks, picture_box(image, landmarks)), (atlas.FINE_SIZE,) * 2)
    return np.dstack([atlas.unwrap(image, landmarks, atlas.FINE_SIZE), (255 * visible).astype(np.uint8)])


def usual_atlas(textures: np.ndarray) -> np.ndarray:
    """The median of `unwrapped` faces where each was visible: a fine float32 RGB atlas in 0..1."""
    colours, visible = textures[..., :3] * np.float32(1 / 255), textures[..., 3:] > 127
    # Levelling the exposure first keeps the median from mixing bright frames with dark ones.
    middle_half = slice(atlas.FINE_SIZE // 4, -atlas.FINE_SIZE // 4)
    levels = colours[:, middle_half, middle_half].mean((1, 2, 3), keepdims=True) + 1e-3
    seen = visible.sum(0)
    ranked = np.sort(np.where(visible | (seen == 0), colours / levels, np.inf).transpose(1, 2, 3, 0).copy())
    middle = np.where(seen, seen, len(textures))[..., None] // 2
    median = np.take_along_axis(ranked, middle, 3)[..., 0] * np.median(levels)
    known = 1 - cv2.blur(cv2.dilate((seen == 0).astype(np.float32), np.ones((7, 7))), (5, 5))
    borrowed = np.clip(known[:, ::-1] - known, 0, 1)
    median += borrowed[..., None] * (median[:, ::-1] - median)
    return fill_in(median, known + borrowed).clip(0, 1)
