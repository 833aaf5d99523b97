"""The hull, occlusion and combined masks (eq. 12 to 14). Masks are (1, H, W) in 0..1, sigmas in pixels."""

import numpy as np
import torch
from torch import Tensor

from ...face.topology import BROWS, LIPS, NOSTRILS, OUTLINE
from ...imaging.raster import convex_hull, fill_outline
from ...imaging.tensors import Grid, blur, upload

FEATURES = np.concatenate([*BROWS, NOSTRILS, LIPS])
PAPER_SHRINK = 0.85
FEATURE_ROOM = 1.55


def shrunk(points: np.ndarray, factor: float) -> np.ndarray:
    centre = points.mean(0)
    return centre + factor * (points - centre)


def face_hull(landmarks: np.ndarray, shrink: float) -> np.ndarray:
    """The shrunk outline of a face, kept well around the features, or the actor's would show through."""
    points = landmarks[:, :2]
    features = shrunk(points[FEATURES], FEATURE_ROOM * shrink / PAPER_SHRINK)
    return convex_hull(np.concatenate([shrunk(points[OUTLINE], shrink), features]))


def face_limit(landmarks: np.ndarray, shrink: float) -> np.ndarray:
    """The outline that a hull's feather must not cross, or skin would be painted on the background."""
    return shrunk(convex_hull(landmarks), max(0.97, shrink + 0.12))


def hull_mask(hull: np.ndarray, grid: Grid, sigma: float, device: torch.device) -> Tensor:
    return blur(upload(fill_outline(grid.place(hull), grid.height, grid.width)[None], device), sigma)


def occlusion_mask(occlusion: Tensor, threshold: float, sigma: float) -> Tensor:
    return blur((occlusion >= threshold).float(), sigma)


def combined_mask(hull: Tensor, occlusion: Tensor, sigma: float) -> Tensor:
    mask = blur(hull * occlusion, sigma)
    # The floor keeps the last trace of a face that is leaving the frame from being lifted to full strength.
    return mask / mask.max().clamp(min=0.5)
