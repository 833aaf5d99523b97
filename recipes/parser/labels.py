"""The London photographs, model-labelled with their heads, their skin and their hair."""

from typing import NamedTuple

import cv2
import numpy as np
from facecast.face.head import draw_head, head_vertices, with_collar
from facecast.face.pose import mean_face
from facecast.face.topology import LIPS
from facecast.imaging.geometry import smoothstep
from facecast.imaging.pixels import as_floats, from_floats
from facecast.imaging.raster import fill_outline

from ..london import backdrop_matte

SIDE = 448
"""About 165 pixels across a face, which is a little more than the parser sees."""
COLOUR_MODES = 5
SKIN_PRIOR = 5.0
"""The logit that is added where few sitters have hair, and taken away where few have skin."""


class Labelled(NamedTuple):
    pixels: np.ndarray
    """(SIDE, SIDE, 5) uint8: RGB, the sitter's matte, and the part of that which is skin or beard."""
    landmarks: np.ndarray


def labelled(picture: np.ndarray, landmarks: np.ndarray) -> Labelled:
    colours, person = (
        cv2.resize(each, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for each in (as_floats(picture), backdrop_matte(picture))
    )
    landmarks = landmarks * SIDE / len(picture)
    # The backdrop's light bleeds into the outermost pixel, and teeth are the backdrop's colour.
    person = np.maximum(
        smoothstep(cv2.GaussianBlur(person, (0, 0), 0.8), 0.45, 0.95),
        fill_outline(landmarks[LIPS, :2], SIDE, SIDE),
    )
    skin = person * _skin(colours, person, landmarks)
    return Labelled(from_floats(np.dstack([colours, person, skin]), np.dtype(np.uint8)), landmarks)


def _skin(colours: np.ndarray, person: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(H, W): skin against hair and shirt, by their colour and roughness on this very sitter."""
    x, y, z, on_head = draw_head(head_vertices(landmarks), with_collar(mean_face()), SIDE, SIDE)
    rows = np.arange(SIDE)[:, None]
    beard = smoothstep(y, 0.05, 0.15) * smoothstep(z, 0.36, 0.26) * smoothstep(y, 0.85, 0.7)
    middle = smoothstep(y, -0.42, -0.36) * smoothstep(np.abs(x), 0.43, 0.38) * smoothstep(y, 0.7, 0.6)
    face = on_head * np.maximum(beard, middle)
    cheeks = (
        on_head
        * (person > 0.9)
        * (z < 0.3)
        * ((np.abs(y + 0.02) < 0.1) | ((np.abs(y + 0.43) < 0.04) & (np.abs(x) < 0.1)))
    )
    neck = on_head * (person > 0.9) * (y > 0.66) * (np.abs(x) < 0.25)
    beyond = cv2.erode(np.uint8((on_head == 0) | (y < -0.84)), np.ones((9, 9))) * (person > 0.9)
    hair = beyond * (rows < landmarks[168, 1] - 12)

    lab = cv2.cvtColor(cv2.GaussianBlur(colours, (0, 0), 0.6), cv2.COLOR_RGB2LAB)
    lightness = np.log(lab[..., 0] + 8)
    roughness = cv2.GaussianBlur(np.abs(lightness - cv2.medianBlur(lightness, 5)), (0, 0), 1.5)
    features = np.dstack([4 * lightness, lab[..., 1:] / 4, np.log(roughness + 0.004)])
    logits = _likelihood(features, cheeks + neck > 0) - _likelihood(features, hair > 0)
    logits = (
        cv2.GaussianBlur(logits.clip(-6, 6), (0, 0), 0.7)
        + 2 * SKIN_PRIOR * face
        - SKIN_PRIOR * cv2.blur(hair.astype(np.float32), (15, 15))
    )
    shirt = (
        smoothstep(np.linalg.norm(lab[..., 1:], axis=2), 9, 6) * smoothstep(lab[..., 0], 55, 65) * (1 - face)
    )
    return smoothstep(logits, -3, 2) * (1 - shirt * (rows > landmarks[2, 1]) * cv2.blur(1 - on_head, (9, 9)))


def _likelihood(features: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(H, W): the log density of a Gaussian mixture, fitted to the `seeds` by k-means."""
    samples = features[seeds][::3].astype(np.float32)
    cv2.setRNGSeed(0)
    _, clusters, _ = cv2.kmeans(
        samples, COLOUR_MODES, None, (cv2.TERM_CRITERIA_MAX_ITER, 8, 0), 1, cv2.KMEANS_PP_CENTERS
    )
    densities = []
    for members in (samples[clusters[:, 0] == mode] for mode in range(COLOUR_MODES)):
        if len(members) > 4:
            spread = np.linalg.cholesky(np.cov(members.T) + 0.08 * np.eye(4))
            whitened = (features - members.mean(0)) @ np.linalg.inv(spread).T.astype(np.float32)
            densities.append(
                np.log(len(members) / len(samples) / spread.diagonal().prod())
                - np.einsum("...i,...i", whitened, whitened) / 2
            )
    return np.max(densities, 0).astype(np.float32)
