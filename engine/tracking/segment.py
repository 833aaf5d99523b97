"""A face over consecutive frames: short gaps bridged and jitter removed. Frames are read as needed."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from ..face.brows import with_whole_frown
from ..face.head import HANDING_OVER
from ..face.pose import LEFT_TEMPLE, RIGHT_TEMPLE, head_pose
from ..face.topology import RIGID
from ..imaging.geometry import Pose, Similarity, as_complex, as_points, smoothstep
from .temporal_smoothing import ema_weights, gaussian_weights
from .tracklets import ROLL, TURN, WIDTH, Tracklet, X, Y

FADE = 3
PROFILE = (48.0, 62.0)
"""Degrees from the camera between which a face ceases to show both eyes and a whole mouth."""
JITTER = (0.006, 0.05)
"""The noise of the landmark model and of the parser, in face widths."""
PARSER_REACH = (0, 10)
"""Degrees. Its noise shows before it has wholly taken over."""
CROP_WIDTHS = 2.0
REMEMBERED = 1024
"""Frames whose landmarks stay in memory: a scene's studied frames, and those being rendered."""


class TrackSegment:
    """Consecutive frames of one scene in which the face is known. Landmarks are (478, 3), in pixels."""

    def __init__(self, tracklets: Sequence[Tracklet], scene: range) -> None:
        self.scene, self._tracklets = scene, tracklets
        self.frames = range(tracklets[0].first, tracklets[-1].frames.stop)
        self.bridged = {
            frame for before, after in pairwise(tracklets) for frame in range(before.frames.stop, after.first)
        }

    def landmarks(self, frame: int) -> np.ndarray:
        return _steadied(self, frame)[0]

    def pose(self, frame: int) -> Pose:
        return _steadied(self, frame)[1]

    def smoothed(self, frame: int, alpha: float, causal: bool) -> np.ndarray:
        return self._mean(self.landmarks, frame, *ema_weights(frame, self.frames, alpha, causal))

    def _measured(self, frame: int) -> np.ndarray:
        index = bisect_right(self._tracklets, frame, key=lambda tracklet: tracklet.first)
        before = self._tracklets[index - 1]
        if frame in before.frames:
            return before.landmarks[frame - before.first]
        after, last = self._tracklets[index], before.frames[-1]
        share = (frame - last) / (after.first - last)
        return (1 - share) * self._measured(last) + share * after.landmarks[0]

    def _mean(
        self, read: Callable[[int], np.ndarray], frame: int, frames: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """A weighted mean of landmarks, each carried along with the picture so that it does not slide."""
        here, there = frame - self.frames.start, frames - self.frames.start
        (spin, shift), (spins, shifts) = self._path[here], self._path[there].T
        landmarks, carry = np.array([*map(read, frames.tolist())]), weights * spin / spins
        points = (carry[:, None] * (as_complex(landmarks) - shifts[:, None])).sum(0) + shift
        return np.column_stack([as_points(points), np.abs(carry) @ landmarks[..., 2]])

    @cached_property
    def _path(self) -> np.ndarray:
        """(T, 2): the `Similarity` by which the face's pixels have moved since the first frame."""
        steps = [[Similarity()], self._tracklets[0].steps[1:]]
        for before, after in pairwise(self._tracklets):
            bridge = (self._measured(frame)[RIGID] for frame in range(before.frames[-1], after.first + 1))
            steps += [[Similarity.fit(old, new) for old, new in pairwise(bridge)], after.steps[1:]]
        spins, shifts = np.concatenate([np.array(part, complex) for part in steps]).T
        spins = spins.cumprod()
        return np.column_stack([spins, spins * (shifts / spins).cumsum()])

    def without_jitter(self, frame: int) -> np.ndarray:
        """The landmarks, less any movement within the noise. Larger ones, such as a blink, stay whole."""
        measured = self._measured(frame)
        pull = self._mean(self._measured, frame, *gaussian_weights(frame, self.frames, 1.5)) - measured
        noise = np.interp(
            self.place(frame)[TURN], np.subtract(HANDING_OVER, PARSER_REACH), JITTER
        ) * np.linalg.norm(measured[LEFT_TEMPLE] - measured[RIGHT_TEMPLE])
        return measured + pull * np.exp(-np.square(pull[:, :2]).sum(1, keepdims=True) / (2 * noise**2))

    def place(self, frame: int) -> np.ndarray:
        """A row like those of `Tracklet.places`."""
        return self._places[frame - self.frames.start]

    @cached_property
    def _places(self) -> np.ndarray:
        seen = np.concatenate([np.array(tracklet.frames) for tracklet in self._tracklets])
        places = np.concatenate([tracklet.places for tracklet in self._tracklets])
        places[:, ROLL] = np.unwrap(places[:, ROLL])
        return np.column_stack([np.interp(self.frames, seen, column) for column in places.T])

    def shape(self, frame: int) -> np.ndarray:
        """The landmarks in the head's own frame."""
        return self.pose(frame).remove(self.landmarks(frame))

    def width(self, frame: int) -> float:
        """The face's width, in pixels."""
        return self.pose(frame).scale

    def velocity(self, frame: int) -> complex:
        """The skull's motion, in pixels a frame."""
        before, after = (np.clip(frame + side, self.frames[0], self.frames[-1]) for side in (-1, 1))
        travel = as_complex((self.landmarks(after) - self.landmarks(before))[RIGID]).mean()
        return complex(travel / max(after - before, 1))

    def presence(self, frame: int) -> float:
        """1, fading towards an end of the segment at which the face was found or lost in mid-scene."""
        since = frame - self.frames.start if self.frames.start > self.scene.start else FADE
        until = self.frames[-1] - frame if self.frames.stop < self.scene.stop else FADE
        return min(since + 1, until + 1, FADE) / FADE

    def frontality(self, frame: int) -> float:
        """1, fading as the head turns into profile."""
        return float(1 - smoothstep(np.array(self.place(frame)[TURN]), *PROFILE))

    def crop(self, frame: int) -> Similarity:
        """The steady square that the networks see: it drifts after the face, and keeps it well inside."""
        frames, weights = gaussian_weights(frame, self.frames, 10)
        spin, centre = weights @ self._crops[frames - self.frames.start]
        stray = self._crops[frame - self.frames.start, 1] - centre
        leash = 0.2 * abs(spin)
        return Similarity(spin, centre + stray * (1 - leash / np.hypot(leash, abs(stray))))

    @cached_property
    def _crops(self) -> np.ndarray:
        places = self._places
        turn = upright((places[:, WIDTH] * np.exp(1j * places[:, ROLL])).mean())
        return np.column_stack([places[:, WIDTH] * CROP_WIDTHS / 2 * turn, places[:, X] + 1j * places[:, Y]])


@lru_cache(REMEMBERED)
def _steadied(segment: TrackSegment, frame: int) -> tuple[np.ndarray, Pose]:
    landmarks = segment.without_jitter(frame)
    pose = head_pose(landmarks)
    return with_whole_frown(landmarks, pose).astype(np.float32), pose


def upright(spin: complex) -> complex:
    """The turn to give a network's crop. They know unturned crops, so only a steep tilt is undone."""
    return spin / abs(spin) if abs(np.angle(spin)) > np.radians(30) else 1
