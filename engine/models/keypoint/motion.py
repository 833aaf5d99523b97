"""First-order motion between the actor's keypoints and the portrait's.

Points are (..., K, 2) in -1..1 across a crop, and Jacobians (..., K, 2, 2).
"""

import cv2
import numpy as np
import torch

from ...imaging.geometry import Similarity
from ...imaging.raster import convex_hull
from ...tracking.temporal_smoothing import ema_weights
from .coordinates import inverse
from .network import Motion


def smoothed(motion: Motion, frames: range, frame: int, alpha: float, causal: bool) -> Motion:
    """Eq. 7 at `frame`, on positions and Jacobians alike. `motion` has a row for each of `frames`."""
    neighbours, weights = ema_weights(frame, frames, alpha, causal)
    rows, shares = torch.from_numpy(neighbours - frames.start), torch.from_numpy(weights).float()
    return Motion(*(torch.tensordot(shares, part[rows], 1) for part in motion))


def pose_distances(points: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Eq. 18 for each of (T, K, 2) `points`, whatever their place and size in the crop."""

    def normalised(keypoints: np.ndarray) -> np.ndarray:
        centred = keypoints - keypoints.mean(-2, keepdims=True)
        return centred / (np.linalg.norm(centred, axis=(-2, -1), keepdims=True) + 1e-9)

    return np.square(normalised(points) - normalised(source)).sum((1, 2))


def size_ratio(source: Motion, reference: Motion) -> float:
    """The root of the ratio of two sets of keypoints' hull areas; 1 if either has none."""
    areas = [cv2.contourArea(convex_hull(motion.points.numpy())) for motion in (source, reference)]
    return float(np.sqrt(areas[0] / areas[1])) if min(areas) > 1e-8 else 1.0


def relative(source: Motion, reference: Motion, driving: Motion, scale: float) -> Motion:
    """Eq. 8: the source, changed as the actor has changed since the reference."""
    return Motion(
        source.points + scale * (driving.points - reference.points),
        driving.jacobians @ inverse(reference.jacobians) @ source.jacobians,
    )


def weighted(source: Motion, target: Motion, head: float, expression: float) -> Motion:
    """The way from `source` to `target`, its rigid part and the rest each taken at its own strength."""
    rigid = Similarity.fit(source.points.numpy(), target.points.numpy())
    part_way = Similarity(rigid.spin**head, rigid.shift * head)
    unposed = _carried(target, rigid.inverse())
    return _carried(
        Motion(*(torch.lerp(*ends, expression) for ends in zip(source, unposed, strict=True))), part_way
    )


def _carried(motion: Motion, similarity: Similarity) -> Motion:
    matrix = torch.from_numpy(similarity.matrix()).float()
    return Motion(motion.points @ matrix[:, :2].T + matrix[:, 2], matrix[:, :2] @ motion.jacobians)
