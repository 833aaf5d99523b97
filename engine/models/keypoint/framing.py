"""What a network is shown of the portrait and of each frame: a face, or whole pictures squeezed square.

A square is the (3, 3) matrix from a crop's -1..1 to an image's pixels.
"""

import cv2
import numpy as np

from ...face.pose import face_crop
from ...imaging.geometry import Similarity, cut_out
from ...imaging.grid import affine, to_unit
from ...motion.performance import Performance
from ...tracking.portrait import Portrait
from ...tracking.track import CROP_WIDTHS, upright


def portrait_square(portrait: Portrait, is_face: bool, face_height: float) -> np.ndarray:
    if not is_face:
        return np.linalg.inv(to_unit(*portrait.size))
    crop = face_crop(portrait.landmarks, CROP_WIDTHS)
    return _framed(Similarity(crop.scale * upright(crop.spin), crop.shift), face_height)


def driving_square(performance: Performance, frame: int, face_height: float) -> np.ndarray:
    if not performance.is_face:
        return np.linalg.inv(to_unit(*performance.size))
    return _framed(performance.crop(frame), face_height)


def _framed(centred: Similarity, face_height: float) -> np.ndarray:
    """A square that is centred on a face, moved until the face is that share of the way down it."""
    return affine(centred @ Similarity(shift=1j * (1 - 2 * face_height)))


def cut(image: np.ndarray, square: np.ndarray, size: int, is_face: bool) -> np.ndarray:
    if is_face:
        return cut_out(image, Similarity(complex(*square[:2, 0]), complex(*square[:2, 2])), size)
    reducing = image.shape[0] * image.shape[1] > size * size
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA if reducing else cv2.INTER_CUBIC)
