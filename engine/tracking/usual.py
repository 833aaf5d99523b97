"""An actor's usual look, as an atlas made from some frames of the footage."""

import cv2
import numpy as np

from ..face import atlas


def unwrapped(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The uint8 atlas of the face in a uint8 image, with its visibility for alpha."""
    visible = atlas.visibility(landmarks, image.shape[1], image.shape[0])
    return np.dstack([atlas.unwrap(image, landmarks), (255 * visible).astype(np.uint8)])


def usual_atlas(textures: np.ndarray) -> np.ndarray:
    """The median of `unwrapped` faces where each was visible: a float32 RGB atlas in 0..1."""
    colours, visible = textures[..., :3] * np.float32(1 / 255), textures[..., 3:] > 127
    # Levelling the exposure first keeps the median from mixing bright frames with dark ones.
    middle_half = slice(atlas.SIZE // 4, -atlas.SIZE // 4)
    levels = colours[:, middle_half, middle_half].mean((1, 2, 3), keepdims=True) + 1e-3
    seen = visible.sum(0)
    ranked = np.sort(np.where(visible | (seen == 0), colours / levels, np.inf).transpose(1, 2, 3, 0).copy())
    middle = np.where(seen, seen, len(textures))[..., None] // 2
    median = np.take_along_axis(ranked, middle, 3)[..., 0] * np.median(levels)
    unseen = cv2.blur((seen == 0).astype(np.float32), (7, 7))[..., None]
    return (median + np.clip(3 * (unseen - unseen[:, ::-1]), 0, 1) * (median[:, ::-1] - median)).clip(0, 1)
