"""Telling a cut or a dissolve from a pan, a flash or a passer-by."""

from collections import deque

import cv2
import numpy as np

THUMBNAIL = (48, 36)
PAN = 8
"""The fastest pan allowed for, in thumbnail pixels a frame."""
MIN_CHANGE = 0.4
"""In deviations of the picture. Between unrelated shots it was 0.52 and up."""
MIN_AREA = 0.3
JUMP = 2.0
RELIT = 0.8
"""From this `edge_agreement`, a change is the same picture in another light."""
DISSOLVE_REACH = 12
"""A dissolve is judged by the frames so far to each side of its middle."""
MIN_DISSOLVE_CHANGE = 0.3
"""Less than for a cut, since a long dissolve is only partly done within that reach."""
MAX_UNMIXED = 0.3
"""How much of that change may be left over when the middle frame is taken for a mix of the two."""


class CutDetector:
    """A cut changes the pattern over much of the picture, and far more than the frames before it did."""

    def __init__(self) -> None:
        self._recent_change = 0.0
        self._cuts_in_a_row = 0
        self._recent: deque[np.ndarray] = deque(maxlen=2 * DISSOLVE_REACH + 1)

    def starts_scene(self, image: np.ndarray) -> bool:
        """Whether a cut comes before this uint8 frame. Call it with each in turn; the first has one."""
        coarse = cv2.resize(image, (4 * THUMBNAIL[0], 4 * THUMBNAIL[1]), interpolation=cv2.INTER_LINEAR)
        self._recent.append(cv2.resize(coarse, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32))
        if len(self._recent) == 1:
            return True
        before, now = self._recent[-2], self._recent[-1]
        change = _pattern_change(before, now)
        if change > MIN_CHANGE and edge_agreement(before, now) > RELIT:
            change = 0.0
        is_cut = (
            change > max(MIN_CHANGE, JUMP * self._recent_change) and _changed_area(before, now) > MIN_AREA
        )
        self._cuts_in_a_row = self._cuts_in_a_row + 1 if is_cut else 0
        # A scene can be one frame long, but more such in a row are fast motion.
        if self._cuts_in_a_row != 1:
            # A fading peak, not a mean, so that the move after repeated frames is no surprise.
            self._recent_change = max(change, 0.8 * self._recent_change)
        return is_cut

    def has_dissolved(self) -> bool:
        """Whether the frame `DISSOLVE_REACH` before the latest is a mix of two different pictures."""
        if len(self._recent) != self._recent.maxlen:
            return False
        before, middle, now = self._recent[0], self._recent[DISSOLVE_REACH], self._recent[-1]
        change, so_far = (now - before).ravel(), (middle - before).ravel()
        share = so_far @ change / (change @ change + 1)
        unmixed = np.linalg.norm(so_far - share * change)
        if abs(share - 0.5) > 0.25 or unmixed > MAX_UNMIXED * np.linalg.norm(change):
            return False
        # A slow move looks like a mix too, but keeps the detail that a mix loses.
        mixed = _detail((1 - share) * before + share * now)
        moved = (1 - share) * _detail(before) + share * _detail(now)
        return _detail(middle) < (mixed + moved) / 2 and _pattern_change(before, now) > MIN_DISSOLVE_CHANGE


def edge_agreement(one: np.ndarray, other: np.ndarray) -> float:
    """1 if two pictures of 0..255 have their edges in the same places and directions, whatever the light."""
    first, second = map(_edges, (one, other))
    # A blown-out highlight has lost its edges, which says nothing either way.
    shown = cv2.erode(np.uint8(np.atleast_3d(np.maximum(one, other)).min(2) < 245), np.ones((3, 3)))
    first, second = first * shown, second * shown
    return float(np.vdot(first, second).real / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _edges(picture: np.ndarray) -> np.ndarray:
    """Complex: each edge's direction, doubled so that its sign is lost, at a length that levels off."""
    grey = np.atleast_3d(picture).mean(2, dtype=np.float32)
    slopes = cv2.Sobel(grey, -1, 1, 0) + 1j * cv2.Sobel(grey, -1, 0, 1)
    return slopes**2 / (np.abs(slopes) ** 2 + (0.3 * np.abs(slopes).mean() + 2) ** 2)


def _detail(thumbnail: np.ndarray) -> float:
    return float(np.square(cv2.Laplacian(thumbnail.astype(np.float32), -1)).mean())


def _pattern_change(before: np.ndarray, now: np.ndarray) -> float:
    """What is left of the difference once exposure and a pan are taken out."""
    old, new = ((image - image.mean()) / (image.std() + 4) for image in (before, now))
    centre = new[PAN:-PAN, PAN:-PAN]
    return float(np.sqrt(max(cv2.matchTemplate(old, centre, cv2.TM_SQDIFF).min(), 0) / centre.size))


def _changed_area(before: np.ndarray, now: np.ndarray) -> float:
    return float((np.abs(np.log((now + 10) / (before + 10))).max(2) > 0.15).mean())
