"""Telling a cut from a pan, a flash or a fade."""

import cv2
import numpy as np

THUMBNAIL = (48, 36)
PAN = 8
"""The fastest pan allowed for, in thumbnail pixels a frame."""
MIN_CHANGE = 0.4
JUMP = 2.0


class CutDetector:
    """A cut changes the picture's pattern, whatever its exposure, far more than the frames before it did."""

    def __init__(self) -> None:
        self._pattern: np.ndarray | None = None
        self._recent_change = 0.0

    def starts_scene(self, image: np.ndarray) -> bool:
        """Call with each uint8 frame in turn. The first starts a scene."""
        coarse = cv2.resize(image, (4 * THUMBNAIL[0], 4 * THUMBNAIL[1]), interpolation=cv2.INTER_LINEAR)
        thumbnail = cv2.resize(coarse, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        previous, self._pattern = self._pattern, (thumbnail - thumbnail.mean()) / (thumbnail.std() + 4)
        if previous is None:
            return True
        centre = self._pattern[PAN:-PAN, PAN:-PAN]
        change = np.sqrt(max(cv2.matchTemplate(previous, centre, cv2.TM_SQDIFF).min(), 0) / centre.size)
        if change > max(MIN_CHANGE, JUMP * self._recent_change):
            self._recent_change = MIN_CHANGE / JUMP
            return True
        # A fading peak, not a mean, so that the move after repeated frames is no surprise.
        self._recent_change = max(change, 0.8 * self._recent_change)
        return False
