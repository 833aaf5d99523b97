"""Matching the plate's softness, motion blur and noise."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ...face.pose import face_crop
from ...imaging.geometry import cut_out
from ...imaging.tensors import luminance

MAX_SIDE = 224
"""The most pixels across a plate's features that are looked at."""
SCALES = (0.7, 2.0)
"""The two blurs at which edges are measured."""
RESAMPLING = 0.4
"""The sigma by which bilinear sampling blurs."""
NOISE_LIMIT = 3.0
"""In median deviations: two sigmas of Gaussian noise. What is larger is an edge."""
SHUTTER = 0.5
"""The share of a frame's time for which the shutter is taken to be open."""


def edge_width(image: np.ndarray, landmarks: np.ndarray, longest: int = MAX_SIDE) -> float:
    """The sigma, in pixels, that would blur a sharp edge into those around this face's eyes, nose and mouth.

    A known blur flattens a sharp edge more than a soft one, whatever its contrast.
    """
    crop = face_crop(landmarks, 0.75)
    side = int(np.clip(2 * crop.scale, 16, longest))
    grey = cut_out(image, crop, side)[..., 1].astype(np.float32)
    grey /= grey.max() + 1e-9
    steepness = []
    for sigma in SCALES:
        smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
        down, across = smooth[1:, 1:] - smooth[:-1, 1:], smooth[1:, 1:] - smooth[1:, :-1]
        steepness.append(cv2.norm(down * down + across * across))
    # The fourth powers of the slope, summed across an edge, fall as the cube of its width.
    ratio = max(steepness[0] / (steepness[1] + 1e-12), 1.1) ** (4 / 3)
    variance = (SCALES[1] ** 2 - ratio * SCALES[0] ** 2) / (ratio - 1)
    return float(np.sqrt(max(variance, 0)) * 2 * crop.scale / side)


def softness(own: float, plates: float, velocity: complex, strength: float) -> tuple[float, complex]:
    """The blur, negative to sharpen, and the streak that take a face's edges from one width to the other."""
    blur = strength * _blur_between(float(np.hypot(own, RESAMPLING)), plates)
    # A plate that is sharp while it moves had a fast shutter.
    length = min(SHUTTER * abs(velocity), 5 * blur)
    return (
        (_blur_between(length / 5, blur), velocity / abs(velocity) * length) if length > 1.5 else (blur, 0j)
    )


def _blur_between(sharp: float, soft: float) -> float:
    variance = soft**2 - sharp**2
    return float(np.sign(variance) * np.sqrt(abs(variance)))


def motion_blur(image: Tensor, extent: complex) -> Tensor:
    """The mean of the image along a line through each pixel."""
    if not extent:
        return image
    shifts = np.linspace(-0.5, 0.5, min(int(abs(extent)) + 2, 9)) * extent
    total = torch.zeros_like(image)
    for shift in shifts:
        total += image.roll((round(shift.imag), round(shift.real)), (2, 3))
    return total / len(shifts)


def add_plate_grain(face: Tensor, plate: Tensor, strength: float) -> None:
    """Give `face` the plate's own noise, with its edges clipped to the noise's level."""
    if min(plate.shape[2:]) < 3:
        return
    grey = luminance(plate)
    rows = (grey[:, :, :-2] + grey[:, :, 2:]).add_(grey[:, :, 1:-1], alpha=2)
    smooth = (rows[..., :-2] + rows[..., 2:]).add_(rows[..., 1:-1], alpha=2)
    noise = grey[..., 1:-1, 1:-1].sub(smooth, alpha=1 / 16)
    limit = NOISE_LIMIT * noise[..., ::7, ::7].abs().median()
    face[..., 1:-1, 1:-1].add_(noise.clamp_(-limit, limit), alpha=strength)
