"""A labelled photograph with another expression, from another angle, in the parser's crop."""

from typing import NamedTuple

import cv2
import numpy as np
from facecast.face.head import carried_outwards, draw_head, head_vertices, opposite_vertices
from facecast.face.pose import face_crop, head_pose, turn_away
from facecast.face.rig import face_rig
from facecast.face.topology import MESH_POINTS, MOUTH, ribbon
from facecast.imaging.geometry import Similarity, smoothstep, unit_square
from facecast.imaging.pixels import as_floats, look_up, over
from facecast.imaging.raster import fill_outline, interpolate_triangles
from facecast.tracking.parser.decoders import SIZE, WIDTHS

from ..randomness import Draws
from .labels import SIDE, Labelled

CELLS = 56
"""Across the sheet that a photograph is turned on."""
ACTIONS = {
    "jawOpen": 0.7,
    "mouthPucker": 0.7,
    "mouthFunnel": 0.6,
    "eyeBlink": 0.8,
    "browInnerUp": 0.8,
    "browDown": 0.8,
}
"""The controls that are added to a photograph, and their greatest weights."""


class Posed(NamedTuple):
    layers: np.ndarray
    """(SIZE, SIZE, 5) float32, as in `Labelled`."""
    landmarks: np.ndarray


class Poser(Draws):
    def __init__(self, seed: int) -> None:
        super().__init__(seed, SIZE, SIZE)
        steps = np.arange(0.5, CELLS) * SIDE / CELLS
        self._sheet = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
        rows = np.arange(CELLS**2).reshape(CELLS, CELLS)
        self._triangles = np.concatenate([*map(ribbon, rows[:-1], rows[1:], strict=True)])

    def __call__(self, photograph: Labelled) -> Posed:
        pixels, landmarks = photograph
        if self._chance(0.5):
            pixels = np.ascontiguousarray(pixels[:, ::-1])
            landmarks = landmarks[opposite_vertices()[:MESH_POINTS]] * (-1, 1, 1) + (SIDE, 0, 0)
        vertices, pose = head_vertices(landmarks), head_pose(landmarks)
        depths = carried_outwards(draw_head(vertices * CELLS / SIDE, vertices[:, 2:], CELLS, CELLS))[0]
        sheet = np.column_stack([self._sheet, cv2.GaussianBlur(depths, (0, 0), 0.6).ravel()])

        rotation = self._turn(pose.rotation) if self._chance(0.75) else np.eye(3)
        sheet, landmarks = ((points - pose.shift) @ rotation.T for points in (sheet, landmarks))
        spin = np.exp(self._random.normal(0, 0.1) + 1j * self._random.normal(0, 0.16))
        crop = face_crop(landmarks, WIDTHS) @ Similarity(spin, complex(*self._random.normal(0, 0.09, 2)))
        to_crop = unit_square(SIZE) @ crop.inverse()
        sheet, landmarks = to_crop.in_space(sheet), to_crop.in_space(landmarks)
        triangles = self._triangles[np.argsort(-sheet[self._triangles, 2].sum(1))]
        places = interpolate_triangles(sheet[triangles, :2], self._sheet[triangles], SIZE, SIZE, beyond=1)
        posed = Posed(as_floats(look_up(pixels, places.transpose(1, 2, 0))), landmarks)
        return self._acting(posed) if self._chance(0.4) else posed

    def _turn(self, rotation: np.ndarray) -> np.ndarray:
        """Further round, mostly: a turn towards the camera would show a side that the photograph lacks."""
        away = rotation[0, 2]
        yaw = (
            self._uniform(-24, 24)
            if abs(away) < 0.3
            else np.sign(away) * (self._uniform(-8, 38) if abs(away) < 0.87 else self._uniform(-8, 16))
        )
        pitch = np.clip(self._random.normal(0, 16), -34, 34)
        return cv2.Rodrigues(np.radians([pitch, 0, 0]))[0] @ cv2.Rodrigues(np.radians([0, yaw, 0]))[0]

    def _acting(self, posed: Posed) -> Posed:
        rig, pose = face_rig(), head_pose(posed.landmarks)
        weights = {
            name: self._uniform(0, most) * self._chance(0.8 if name == "jawOpen" else 0.3)
            for name, most in ACTIONS.items()
        }
        landmarks = posed.landmarks + pose.scale * rig.moves(rig.named(weights)) @ pose.rotation.T
        before, after = head_vertices(posed.landmarks), head_vertices(landmarks)
        drawn = draw_head(after, (before - after)[:, :2], SIZE, SIZE)
        near = smoothstep(cv2.blur(drawn[2], (41, 41)), 0, 0.35)
        places = (carried_outwards(drawn) * near).transpose(1, 2, 0) + np.indices((SIZE, SIZE)).T + 0.5
        opening = cv2.blur(fill_outline(landmarks[MOUTH, :2], SIZE, SIZE), (2, 2)) * min(
            4 * weights["jawOpen"], 1
        )
        is_person = float(turn_away(pose) < 72)
        inside = np.array(
            [*self._uniform(0.03, 0.4) * np.array([1, 0.5, 0.5]), is_person, is_person], np.float32
        )
        return Posed(over(look_up(posed.layers, places), inside, opening * self._uniform(0.6, 1)), landmarks)
