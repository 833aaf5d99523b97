"""A turned head made into a frontal picture, for the networks that know only those.

The near half of the face and its mirror image make the picture, so both eyes come out alike.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...face.gaps import eye_handles
from ...face.head import draw_head, opposite_vertices, with_collar
from ...face.influence import influence
from ...face.pose import face_crop, head_pose, mean_face, turn_away
from ...face.topology import BROWS, EYES, LIPS, MESH_POINTS, MOUTH
from ...imaging.geometry import Similarity, smoothstep, unit_square
from ...imaging.pixels import look_up
from .landmarks import SIZE, find_landmarks
from .lite import model_input

TO_FRONTAL = Similarity(SIZE / 1.8, SIZE / 2 * (1 + 1j))
"""From the head's own frame to the framing that the landmark model expects."""
CROP_WIDTHS, CROP_SIZE = 2.0, 256
FEATURE_REACH = 0.12
"""In face widths: how far the skin around a feature moves with it."""
FORESHORTENED = (0.1, 0.25)
"""In face widths from the midline. Nearer to it, a profile shows a feature's height but not its width."""
STEEPEST_SLIDE = 0.05
"""The most, in face widths, by which a feature's depth changes as it slides around the head."""
SURE = 4.0
"""The landmark model's logit from which its answer is taken whole."""
LASHES_HIDE = (55.0, 72.0)
"""Degrees from the camera between which that model comes to take the upper lashes for a shut eye."""
EYE_BULGE = (0.0, 0.008, -0.022)
"""From the parser's lids to the true ones in the London profiles, which show how round an eye is."""


class Frontal(NamedTuple):
    pixels: np.ndarray
    """(SIZE, SIZE, 3) in 0..1."""
    shape: np.ndarray
    """(468, 3): of the face in it, in the head's own frame."""
    depths: np.ndarray
    """(SIZE, SIZE), in that frame too."""


def frontalised(image: np.ndarray, landmarks: np.ndarray) -> Frontal:
    """From a uint8 RGB image."""
    pose, crop = head_pose(landmarks), face_crop(landmarks, CROP_WIDTHS)
    shape = with_collar(pose.remove(landmarks))
    is_far = np.copysign(1, pose.rotation[2, 0]) * with_collar(mean_face())[:, :1] > 1e-4
    near = np.where(is_far, shape[opposite_vertices()], shape)
    whole = near * np.where(is_far, (-1, 1, 1), 1)
    in_crop = (unit_square(CROP_SIZE) @ crop.inverse())(pose.place(near))
    drawn = draw_head(TO_FRONTAL.in_space(whole), np.column_stack([in_crop, whole[:, 2]]), SIZE, SIZE)
    pixels = look_up(model_input(image, crop, CROP_SIZE), drawn[:2].transpose(1, 2, 0))
    return Frontal(np.where(drawn[3, ..., None] > 0, pixels, np.float32(0.5)), whole[:MESH_POINTS], drawn[2])


def with_features(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(478, 3): a turned head's landmarks, from 468 whose lids, lips and brows are only roughly right."""
    pose = head_pose(landmarks)
    frontal, in_profile = frontalised(image, landmarks), smoothstep(turn_away(pose), *LASHES_HIDE)
    found, presence = find_landmarks(frontal.pixels)
    seen = TO_FRONTAL.inverse()(found)
    moves = (seen[:MESH_POINTS] - frontal.shape[:, :2]) * _feature_weights()
    # Sideways, a feature slides around the head. Up and down, it keeps its depth.
    before, after = (
        look_up(frontal.depths, TO_FRONTAL(frontal.shape[None, :, :2] + slide * moves * (1, 0)))[0]
        for slide in (0, 1)
    )
    moves = np.column_stack([moves, (after - before).clip(-STEEPEST_SLIDE, STEEPEST_SLIDE)])
    mesh = pose.remove(landmarks) + smoothstep(presence, -SURE, SURE) * moves
    mesh += in_profile * eye_handles() @ (pose.remove(landmarks) + _bulge() - mesh)[EYES.ravel()]
    irises = seen[MESH_POINTS:].reshape(2, 5, 2) - seen[EYES].mean(1, keepdims=True)
    irises += (
        irises[int(pose.rotation[2, 0] < 0), 0] - irises[:, :1]
    )  # Both look the way that the near one does.
    irises = np.pad(irises, [(0, 0), (0, 0), (0, 1)]) + mesh[EYES].mean(1, keepdims=True)
    return pose.place(np.concatenate([mesh, *irises]))


@cache
def _bulge() -> np.ndarray:
    """(468, 3): `EYE_BULGE`, but for the eyes' outer corners."""
    return np.outer(smoothstep(np.abs(mean_face()[:, 0]), 0.33, 0.24), EYE_BULGE)


@cache
def _feature_weights() -> np.ndarray:
    """(468, 2): how far each landmark follows the frontal picture, across and down."""
    features = np.unique(np.concatenate([*BROWS, *EYES, LIPS, MOUTH]))
    near_feature = influence(features, FEATURE_REACH).sum(1)
    return np.column_stack(
        [near_feature * smoothstep(np.abs(mean_face()[:, 0]), *FORESHORTENED), near_feature]
    )
