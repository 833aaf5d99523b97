"""One actor's face through the shot: gaps bridged, jitter removed, and faded where it cannot be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ..errors import FacecastError
from ..face.pose import LEFT_TEMPLE, RIGHT_TEMPLE, face_crop, head_pose, shape_of, turn_away
from ..face.topology import RIGID
from ..imaging.geometry import Pose, Similarity, as_complex, as_points, smoothstep
from ..motion.temporal_smoothing import ema_weights, gaussian_weights
from ..spec.parameters import AUTO
from .analysis import Analysis
from .people import prominence, seen_together
from .tracklets import Tracklet, usual_atlas

MAX_GAP = 6
"""The most frames in a row that are bridged."""
FADE = 3
PROFILE = (44.0, 54.0)
"""Degrees from the camera between which the effect fades out. The tracker calls a full profile about 58."""
JITTER = 0.006
"""The landmark model's noise, in face widths."""
CROP_WIDTHS = 2.0
MOST_STUDIED = 400


class TrackSegment:
    """Consecutive frames of one scene in which the face is known. Landmarks are (478, 3), in pixels."""

    def __init__(self, tracklets: Sequence[Tracklet], scene: range) -> None:
        self.scene = scene
        self.frames = range(tracklets[0].first, tracklets[-1].frames.stop)
        self.bridged: set[int] = set()
        pieces, steps = [tracklets[0].landmarks], [Similarity(*step) for step in tracklets[0].steps]
        for before, after in pairwise(tracklets):
            self.bridged.update(range(before.frames.stop, after.first))
            bridge = np.linspace(
                before.landmarks[-1], after.landmarks[0], after.first - before.frames.stop + 2
            )
            pieces += [bridge[1:-1].astype(np.float32), after.landmarks]
            steps += [Similarity.fit(old[RIGID], new[RIGID]) for old, new in pairwise(bridge)]
            steps += [Similarity(*step) for step in after.steps[1:]]
        self._path = np.array(list(accumulate(steps, lambda path, step: step @ path)), complex)
        self._landmarks = np.concatenate(pieces)
        self._landmarks = np.array([self._without_jitter(frame) for frame in self.frames], np.float32)
        self._poses = [head_pose(landmarks) for landmarks in self._landmarks]

    def landmarks(self, frame: int) -> np.ndarray:
        return self._landmarks[frame - self.frames.start]

    def smoothed(self, frame: int, alpha: float, causal: bool) -> np.ndarray:
        return self._mean(frame, *ema_weights(frame, self.frames, alpha, causal))

    def _mean(self, frame: int, frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Neighbours are first carried along with the picture, or the face would slide on a moving plate."""
        here, there = frame - self.frames.start, frames - self.frames.start
        (spin, shift), (spins, shifts) = self._path[here], self._path[there].T
        landmarks, carry = self._landmarks[there], weights * spin / spins
        points = (carry[:, None] * (as_complex(landmarks) - shifts[:, None])).sum(0) + shift
        return np.column_stack([as_points(points), np.abs(carry) @ landmarks[..., 2]])

    def _without_jitter(self, frame: int) -> np.ndarray:
        """Movements within the noise are smoothed away; larger ones, such as a blink, are left whole."""
        measured = self.landmarks(frame)
        pull = self._mean(frame, *gaussian_weights(frame, self.frames, 1.5)) - measured
        noise = JITTER * np.linalg.norm(measured[LEFT_TEMPLE] - measured[RIGHT_TEMPLE])
        return measured + pull * np.exp(-np.square(pull[:, :2]).sum(1, keepdims=True) / (2 * noise**2))

    def pose(self, frame: int) -> Pose:
        return self._poses[frame - self.frames.start]

    def shape(self, frame: int) -> np.ndarray:
        """The landmarks in the head's own frame."""
        return self.pose(frame).remove(self.landmarks(frame))

    def width(self, frame: int) -> float:
        """The face's, in pixels."""
        return self.pose(frame).scale

    def velocity(self, frame: int) -> complex:
        """In pixels a frame."""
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
        turn = turn_away(self.pose(frame))
        return float(1 - smoothstep(np.array(turn), *PROFILE))

    def crop(self, frame: int) -> Similarity:
        """The steady square that the networks see: it drifts after the face, and keeps it well inside."""
        frames, weights = gaussian_weights(frame, self.frames, 10)
        spin, centre = weights @ self._crops[frames - self.frames.start]
        stray = self._crops[frame - self.frames.start, 1] - centre
        leash = 0.2 * abs(spin)
        return Similarity(spin, centre + stray * (1 - leash / np.hypot(leash, abs(stray))))

    @cached_property
    def _crops(self) -> np.ndarray:
        crops = np.array([face_crop(landmarks, CROP_WIDTHS) for landmarks in self._landmarks])
        return np.column_stack([np.abs(crops[:, 0]) * upright(crops[:, 0].mean()), crops[:, 1]])


def upright(spin: complex) -> complex:
    """The turn to give a network's crop. They know unturned crops, so only a steep tilt is undone."""
    return spin / abs(spin) if abs(np.angle(spin)) > np.radians(30) else 1


@dataclass(eq=False)
class Appearance:
    """An actor within one scene. Smoothing and the reference frame never reach across a cut."""

    scene: range
    tracklets: list[Tracklet]
    segments: list[TrackSegment]

    @cached_property
    def studied(self) -> list[int]:
        """The frames that stand for the scene. Its best frame and its averages are taken from them."""
        frames = [frame for segment in self.segments for frame in segment.frames]
        return frames[:: len(frames) // MOST_STUDIED + 1]

    def __contains__(self, frame: int) -> bool:
        return any(frame in segment.frames for segment in self.segments)

    def segment_at(self, frame: int) -> TrackSegment:
        return next(segment for segment in self.segments if frame in segment.frames)

    def atlas(self, like: np.ndarray | None = None) -> np.ndarray:
        """The actor's usual atlas; or that of the frames nearest in expression to the landmarks `like`."""
        samples = [
            (texture, tracklet.landmarks[frame - tracklet.first])
            for tracklet in self.tracklets
            for texture, frame in zip(tracklet.textures, tracklet.texture_frames, strict=True)
        ]
        if like is not None:
            wanted = shape_of(like)
            samples = sorted(
                samples, key=lambda sample: np.square(shape_of(sample[1]) - wanted)[:, :2].sum()
            )[:3]
        return usual_atlas(np.array([texture for texture, _ in samples[:: len(samples) // 32 + 1]]))


class Track:
    def __init__(self, analysis: Analysis, face: int, taken: frozenset[int] = frozenset()) -> None:
        """`face` is a person's number, or `AUTO` for the most prominent whose number is not `taken`."""
        free = [number for number in range(1, len(analysis.people) + 1) if number not in taken]
        if face > len(analysis.people) or (face == AUTO and not free):
            raise FacecastError(
                f"The shot has {len(analysis.people)} face(s), fewer than the job asks for: "
                "list them with `facecast faces`"
            )
        self.face = face or free[0]
        lead = analysis.tracklets_of(self.face)
        # Looks can fail to match across a cut, so `AUTO` takes anyone not known to be somebody else.
        stand_ins = (
            []
            if face
            else [
                tracklets
                for tracklets in map(analysis.tracklets_of, free)
                if not seen_together(lead, tracklets)
            ]
        )
        self.appearances: list[Appearance] = []
        for scene in analysis.scenes():
            own, *others = (
                [tracklet for tracklet in tracklets if tracklet.first in scene]
                for tracklets in (lead, *stand_ins)
            )
            if tracklets := sorted(
                own or max(others, key=prominence, default=[]), key=lambda tracklet: tracklet.first
            ):
                self.appearances.append(Appearance(scene, tracklets, _segments(tracklets, scene)))
        self._at = {
            frame: (appearance, segment)
            for appearance in self.appearances
            for segment in appearance.segments
            for frame in segment.frames
        }

    def __contains__(self, frame: int) -> bool:
        return frame in self._at

    def appearance_at(self, frame: int) -> Appearance:
        return self._at[frame][0]

    def segment_at(self, frame: int) -> TrackSegment:
        return self._at[frame][1]


def _segments(tracklets: Sequence[Tracklet], scene: range) -> list[TrackSegment]:
    groups = [[tracklets[0]]]
    for before, after in pairwise(tracklets):
        if after.first - before.frames.stop > MAX_GAP:
            groups.append([])
        groups[-1].append(after)
    return [TrackSegment(group, scene) for group in groups]
