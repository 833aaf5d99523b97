"""Telling a cut from motion, a flash or a fade."""

import cv2
import numpy as np

THUMBNAIL = (32, 24)
MIN_CHANGE = 0.3
JUMP = 3.0


class CutDetector:
    """A cut changes the picture's pattern, whatever its exposure, far more than the frames before it did."""

    def __init__(self) -> None:
        self._pattern: np.ndarray | None = None
        self._usual_change = 0.0

    def starts_scene(self, image: np.ndarray) -> bool:
        """Call with each uint8 frame in turn. The first starts a scene."""
        coarse = cv2.resize(image, (4 * THUMBNAIL[0], 4 * THUMBNAIL[1]), interpolation=cv2.INTER_LINEAR)
        thumbnail = cv2.resize(coarse, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        previous, self._pattern = self._pattern, (thumbnail - thumbnail.mean()) / (thumbnail.std() + 4)
        if previous is None:
            return True
        change = float(np.abs(self._pattern - previous).mean())
        is_cut = change > max(MIN_CHANGE, JUMP * self._usual_change)
        self._usual_change = (self._usual_change + min(change, self._usual_change + MIN_CHANGE / 2)) / 2
        return is_cut
