"""Drawing triangle meshes and outlines on a pixel grid."""

import cv2
import numpy as np

SUBPIXEL_BITS = 4


def _count_up(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The runs start, start + 1, ... of the given lengths, joined."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def interpolate_triangles(corners: np.ndarray, values: np.ndarray, canvas: np.ndarray) -> np.ndarray:
    """Paint (T, 3, 2) triangles, in pixels, on the (C, H, W) float32 `canvas`, and return it.

    Each is shaded linearly between the (T, 3, C) `values` at its corners. Later triangles cover earlier ones.
    """
    _, height, width = canvas.shape
    corners = corners.astype(np.float32) - np.float32(0.5)
    order = np.argsort(corners[..., 1], axis=1)[..., None]
    corners = np.take_along_axis(corners, order, 1)
    values = np.take_along_axis(values.astype(np.float32), order, 1)
    (x0, x1, x2), (y0, y1, y2) = corners.T

    # One span of pixels for each row of each triangle.
    top, bottom = (np.clip(np.ceil(y), 0, height).astype(np.intp) for y in (y0, y2))
    owner, rows = np.repeat(np.arange(len(top)), bottom - top), _count_up(top, bottom - top)
    long, upper, lower = (
        (xb - xa) / np.maximum(yb - ya, 1e-6)
        for xa, ya, xb, yb in ((x0, y0, x2, y2), (x0, y0, x1, y1), (x1, y1, x2, y2))
    )
    below_top, below_middle = rows - y0[owner], rows - y1[owner]
    one_side = x0[owner] + long[owner] * below_top
    other_side = x1[owner] + np.where(below_middle < 0, upper[owner], lower[owner]) * below_middle
    left = np.clip(np.ceil(np.minimum(one_side, other_side)), 0, width).astype(np.intp)
    lengths = np.clip(np.ceil(np.maximum(one_side, other_side)), 0, width).astype(np.intp) - left

    area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
    area[np.abs(area) < 1e-4] = np.inf
    pixels = _count_up(rows * width + left, lengths)
    steps = _count_up(np.zeros_like(left), lengths).astype(np.float32)
    for plane, (v0, v1, v2) in zip(canvas, values.T, strict=True):
        across = (((v1 - v0) * (y2 - y0) - (v2 - v0) * (y1 - y0)) / area)[owner]
        down = (((v2 - v0) * (x1 - x0) - (v1 - v0) * (x2 - x0)) / area)[owner]
        first = (v0[owner] + across * (left - x0[owner]) + down * below_top).astype(np.float32)
        plane.ravel()[pixels] = np.repeat(first, lengths) + np.repeat(across, lengths) * steps
    return canvas


def fill_outline(outline: np.ndarray, height: int, width: int) -> np.ndarray:
    """The share of each pixel, (H, W) float32, inside an (N, 2) outline, which moves it smoothly."""
    samples = 4
    canvas = np.zeros((height * samples, width * samples), np.uint8)
    vertices = np.round((outline * samples - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(canvas, [vertices], (255,), shift=SUBPIXEL_BITS)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def convex_hull(points: np.ndarray) -> np.ndarray:
    """The (N, 2) outline around points."""
    return cv2.convexHull(np.ascontiguousarray(points[:, :2], np.float32))[:, 0]


def box_around(points: np.ndarray, margin: float, width: int, height: int) -> tuple[slice, slice] | None:
    """The rows and columns of an image within `margin` of the points' extent; None if there are none."""
    ends = [np.floor(points[:, :2].min(0) - margin), np.ceil(points[:, :2].max(0) + margin)]
    (left, top), (right, bottom) = np.clip(ends, 0, (width, height)).astype(int).tolist()
    return (slice(top, bottom), slice(left, right)) if top < bottom and left < right else None
