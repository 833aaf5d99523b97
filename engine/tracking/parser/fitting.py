"""The 3D head that agrees with the point that the parser names at each pixel, and with its matte's edge.

Positions are in the crop's own coordinates, from -1 to 1.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ...face.head import draw_head, head_model, head_triangles, smooth_modes, with_collar
from ...face.pose import mean_face
from ...face.rig import face_rig
from ...face.topology import MESH_POINTS, PROFILE_LINE
from ...imaging.geometry import Pose, smoothstep, unit_square
from ...imaging.pixels import look_up
from ...imaging.raster import interpolate_triangles
from .silhouette import beyond_edge

TABLE_SIZE = 384
IDENTITY_MODES = 30
CONTROLS = {"jawOpen": 0.25, "smile": 0.3, "grin": 0.3, "mouthPucker": 0.2, "mouthFunnel": 0.15}
"""Those that the parser can see, and their deviations."""
FREE_SHAPE, FREE_MODES = ((0.08, 0.007),), 40
"""As `smooth_modes` takes them: what lets the head follow a profile's own nose, lips and chin."""
CORRELATION = 4.0
"""Neighbouring pixels err together, so each counts as if its error were so many times as large."""
EDGE_ERROR, EDGE_REACH = 0.003, 0.035
"""In face widths: the error of the matte's edge, and how far off it can be and still be the face's."""
FEWEST_PIXELS = 120
STEPS = 4


class HeadFit(NamedTuple):
    landmarks: np.ndarray
    """(468, 3)"""
    error: float
    """The parser's own estimate for the middle of the face, with the misfit, in face widths."""
    seen: float
    """The share of the face's front that it finds."""


def fit_head(matte: np.ndarray, surface: np.ndarray) -> HeadFit | None:
    """From what `parse_head` gives. None if that shows no head."""
    rows, columns = np.nonzero((surface[3] > 0) & (np.abs(surface[:2]).max(0) < 0.75))
    if len(rows) < FEWEST_PIXELS:
        return None
    pixels = unit_square(surface.shape[1]).inverse()(np.column_stack([columns, rows]) + 0.5)
    places, errors = surface[:2, rows, columns].T, np.exp(surface[2, rows, columns])
    points = _modes_at(places)
    pose, weights = _first_pose(points[:, 0], pixels, 1 / errors), np.zeros(points.shape[1] - 1)
    beyond = beyond_edge(matte[0])
    for step in range(2 * STEPS):
        misses = pixels - pose.place(_shaped(points, weights))[:, :2]
        deviations = np.linalg.norm(misses, axis=1) / (pose.scale * errors)
        trust = 1 / (CORRELATION * pose.scale * errors * np.sqrt(1 + (deviations / 2) ** 2))
        equations = [
            (
                (_slopes(points, weights, pose) * trust[:, None, None]).reshape(2 * len(pixels), -1),
                (misses * trust[:, None]).ravel(),
            )
        ]
        if step >= STEPS:
            equations.append(_edge_equations(beyond, weights, pose))
        pose, weights = _solved(equations, pose, weights)

    middle = np.linalg.norm(places, axis=1) < 0.45
    misfit = np.hypot(errors, np.linalg.norm(misses, axis=1) / pose.scale)[middle]
    vertices = pose.place(_shaped(_modes(), weights))
    size = surface.shape[1]
    drawn = draw_head(
        unit_square(size).in_space(vertices), np.linalg.norm(head_model().layout, axis=1), size, size
    )
    expected = (drawn[1] * (drawn[0] < 0.45)).sum()
    return HeadFit(
        vertices[:MESH_POINTS],
        float(np.median(misfit)) if middle.any() else 1.0,
        middle.sum() / (expected + 1),
    )


@cache
def _modes() -> np.ndarray:
    """(576, 1 + N, 3): the mean head, and each way in which it varies, at one deviation."""
    model, rig = head_model(), face_rig()
    controls = [rig.moves(rig.named({name: size})) for name, size in CONTROLS.items()]
    moves = [*model.identities[:IDENTITY_MODES], *controls, *smooth_modes(FREE_SHAPE, FREE_MODES, 0)]
    plain = with_collar(mean_face())
    return np.stack(
        [with_collar(model.mean), *(with_collar(mean_face() + move) - plain for move in moves)], 1
    ).astype(np.float32)


@cache
def _table() -> np.ndarray:
    """(3, TABLE_SIZE, TABLE_SIZE): at each place on the skin, its triangle and two barycentric weights."""
    triangles = head_triangles()
    values = np.zeros((len(triangles), 3, 3))
    values[..., 0], values[..., 1:] = np.arange(len(triangles))[:, None], np.eye(3, 2)
    return interpolate_triangles(
        unit_square(TABLE_SIZE)(head_model().layout)[triangles], values, TABLE_SIZE, TABLE_SIZE
    )


def _modes_at(places: np.ndarray) -> np.ndarray:
    columns, rows = unit_square(TABLE_SIZE)(places).astype(int).T
    triangle, first, second = _table()[:, rows, columns]
    corners = _modes()[head_triangles()[triangle.round().astype(int)]]
    return np.einsum("pc,pcmx->pmx", np.column_stack([first, second, 1 - first - second]), corners)


def _shaped(modes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.append(1, weights).astype(np.float32) @ modes


def _first_pose(points: np.ndarray, pixels: np.ndarray, trust: np.ndarray) -> Pose:
    """The pose nearest to the affine camera that fits best."""
    camera = np.linalg.lstsq(
        np.column_stack([points, np.ones(len(points))]) * trust[:, None], pixels * trust[:, None]
    )[0]
    left, scales, right = np.linalg.svd(camera[:3].T, full_matrices=False)
    across, down = left @ right
    rotation, scale = np.array([across, down, np.cross(across, down)]), float(scales.mean())
    return Pose(rotation, scale, np.append(np.average(pixels - scale * points @ rotation[:2].T, 0, trust), 0))


def _slopes(modes: np.ndarray, weights: np.ndarray, pose: Pose) -> np.ndarray:
    """(P, 2, 6 + N): how points move in the picture with the turn, shift, log scale and weights."""
    turned = pose.scale * modes @ pose.rotation.T.astype(np.float32)
    x, y, z = _shaped(turned, weights).T
    rigid = np.array([[0 * x, z, -y, 1 + 0 * x, 0 * x, x], [-z, 0 * x, x, 0 * x, 1 + 0 * x, y]])
    return np.concatenate([rigid.transpose(2, 0, 1), turned[:, 1:, :2].swapaxes(1, 2)], 2)


def _edge_equations(beyond: np.ndarray, weights: np.ndarray, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """The points of the profile line that are on the head's silhouette are to lie on the skin's edge."""
    vertices, size = pose.place(_shaped(_modes(), weights)), len(beyond) // 4
    on_head = draw_head(unit_square(size).in_space(vertices), np.zeros((len(vertices), 0)), size, size)[0]
    line = vertices[None, PROFILE_LINE, :2]
    depths = look_up(
        cv2.distanceTransform(on_head.astype(np.uint8), cv2.DIST_L2, 5), unit_square(size)(line)
    )[0]
    found = look_up(beyond, unit_square(len(beyond))(line))[0]
    distances, normals = found[:, 0], found[:, 1:]
    # The edge of a fringe or of a pair of glasses does not face the way that the head does.
    is_outward = smoothstep(normals @ (pose.rotation[:2] @ (0, 0.25, -1)), -0.2, 0.2)
    trust = (
        smoothstep(depths, 2.5, 1.2)
        * is_outward
        / (EDGE_ERROR * pose.scale * (1 + (distances / (EDGE_REACH * pose.scale)) ** 4))
    )
    slopes = np.einsum("px,pxn->pn", normals, _slopes(_modes()[PROFILE_LINE], weights, pose))
    return slopes * trust[:, None], -distances * trust


def _solved(
    equations: list[tuple[np.ndarray, np.ndarray]], pose: Pose, weights: np.ndarray
) -> tuple[Pose, np.ndarray]:
    """One step of Gauss and Newton's method. The weights have a standard normal prior."""
    slopes, misses = map(np.concatenate, zip(*equations, strict=True))
    prior = np.append(np.full(6, 1e-3), np.ones(len(weights)))
    step = np.linalg.solve(
        slopes.T @ slopes + np.diag(prior), slopes.T @ misses - np.append(np.zeros(6), weights)
    )
    rotation = cv2.Rodrigues(step[:3])[0] @ pose.rotation
    return Pose(
        rotation, pose.scale * np.exp(step[5].clip(-0.5, 0.5)), pose.shift + np.append(step[3:5], 0)
    ), weights + step[6:]
