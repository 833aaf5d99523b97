"""Drawing triangle meshes and outlines on a pixel grid."""

import cv2
import numpy as np

from .grid import Box

SUBPIXEL_BITS = 4


def _count_up(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The runs start, start + 1, ... of the given lengths, joined."""
    numbers = (starts - (counts.cumsum() - counts)).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers


def interpolate_triangles(
    corners: np.ndarray, values: np.ndarray, height: int, width: int, beyond: float = 0.0
) -> np.ndarray:
    """(C, H, W) float32: (T, 3, 2) triangles, in pixels, on a ground of the value `beyond`.

    Each is shaded linearly between the (T, 3, C) `values` at its corners. Later triangles cover earlier ones.
    """
    from_the_top = (np.argsort(corners[..., 1], axis=1) + 3 * np.arange(len(corners))[:, None]).T
    (x0, x1, x2), (y0, y1, y2) = (corners.reshape(-1, 2).T.astype(np.float32) - 0.5).take(from_the_top, 1)
    v0, v1, v2 = values.reshape(3 * len(values), -1).T.astype(np.float32).take(from_the_top, 1).swapaxes(0, 1)
    area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
    area[np.abs(area) < 1e-4] = np.inf
    across = ((v1 - v0) * (y2 - y0) - (v2 - v0) * (y1 - y0)) / area
    down = ((v2 - v0) * (x1 - x0) - (v1 - v0) * (x2 - x0)) / area
    long, upper, lower = np.array([x2 - x0, x1 - x0, x2 - x1]) / np.maximum([y2 - y0, y1 - y0, y2 - y1], 1e-6)

    # One span of pixels for each row of each triangle.
    top, bottom = np.ceil([y0, y2]).clip(0, height).astype(np.int32)
    rows = _count_up(top, bottom - top)
    spans = np.vstack([y0, y1, x0, x1, long, upper, lower, v0, across, down]).repeat(bottom - top, 1)
    (x0, x1, long, upper, lower), (v0, across, down) = spans[2:7], np.split(spans[7:], 3)
    below_top, below_middle = rows.astype(np.float32) - spans[:2]
    sides = x0 + long * below_top, x1 + np.where(below_middle < 0, upper, lower) * below_middle
    left, right = np.ceil([np.minimum(*sides), np.maximum(*sides)]).clip(0, width)
    starts = v0 + across * (left - x0) + down * below_top

    # Each pixel finds the last span over it. The ground is one more.
    lengths, numbers = (right - left).astype(np.intp), np.arange(len(rows))
    span_of = np.full(height * width, len(rows))
    span_of[_count_up(rows * width + left.astype(np.intp), lengths)] = numbers.repeat(lengths)
    table = np.zeros((1 + 2 * len(starts), len(rows) + 1), np.float32)
    table[0, :-1], table[1::2, :-1], table[1::2, -1], table[2::2, :-1] = left, starts, beyond, across
    found = table.take(span_of.reshape(height, width), 1, mode="clip")  # Which is quicker than checking.
    shades = found[2::2] * (np.arange(width, dtype=np.float32) - found[0])
    shades += found[1::2]
    return shades


def fill_outline(outline: np.ndarray, height: int, width: int) -> np.ndarray:
    """The share of each pixel, (H, W) float32, inside an (N, 2) outline, which moves it smoothly."""
    samples = 4
    canvas = np.zeros((height * samples, width * samples), np.uint8)
    vertices = np.round((outline * samples - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(canvas, [vertices], (255,), shift=SUBPIXEL_BITS)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def convex_hull(points: np.ndarray) -> np.ndarray:
    """The (N, 2) outline around points."""
    points = np.ascontiguousarray(points[:, :2], np.float32)
    hull = cv2.convexHull(points)
    return points[:1] if hull is None else hull[:, 0]  # OpenCV gives none for points that coincide.


def box_around(points: np.ndarray, margin: float, width: int, height: int) -> Box | None:
    """The rows and columns of an image within `margin` of the points' extent; None if there are none."""
    ends = [np.floor(points[:, :2].min(0) - margin), np.ceil(points[:, :2].max(0) + margin)]
    (left, top), (right, bottom) = np.clip(ends, 0, (width, height)).astype(int).tolist()
    return (slice(top, bottom), slice(left, right)) if top < bottom and left < right else None


def overlap(one: Box, other: Box) -> Box | None:
    rows, columns = (
        slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(one, other, strict=True)
    )
    return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None


def within(inner: Box, outer: Box) -> Box:
    """The `inner` rows and columns, counted from the corner of the `outer` ones."""
    rows, columns = (
        slice(part.start - whole.start, part.stop - whole.start)
        for part, whole in zip(inner, outer, strict=True)
    )
    return rows, columns
