"""Training samples for the neutraliser: a face at rest, under shading that is known.

Maps are (H, W, C) float32 windows of the fine atlas. Faces and shading are logs.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from facecast.compositing.portrait.neutraliser import WINDOW
from facecast.compositing.tone import BLACK
from facecast.face import atlas
from facecast.face.pose import mean_face
from facecast.face.topology import BROWS, EYES, LIPS, MOUTH, NOSTRILS, OUTLINE
from facecast.imaging.geometry import smoothstep, unit_square
from facecast.imaging.pixels import as_floats, remap

from ..london import Sitter
from ..randomness import Draws
from .creases import SIZE, crease_shading

CREASE_MAPS, LIGHT_MAPS = 1500, 600
"""So many of each are made beforehand, and mixed for each sample."""
SHADOW_TINT = np.array([-0.18, 0.05, 0.13], np.float32)
"""Skin's shadows are redder than its lights."""


def _region(*outlines: np.ndarray, grow: float = 0.0, soften: float = 0.0) -> np.ndarray:
    return atlas.region(*outlines, grow=grow, soften=soften, size=SIZE)[WINDOW][..., None]


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)


class Sampler(Draws):
    def __init__(self, sitters: Iterable[Sitter], seed: int) -> None:
        super().__init__(seed, *(side.stop - side.start for side in WINDOW))
        self._face = _region(OUTLINE, grow=-0.01, soften=0.01)
        self._openings = np.maximum(_region(*EYES, grow=0.005, soften=0.005), _region(MOUTH, soften=0.004))
        self.scored = self._face * (1 - self._openings)
        """Where the network's answer matters."""
        self._brows, self._lips = _region(*BROWS, grow=0.01, soften=0.01), _region(LIPS, soften=0.008)
        self._comparable = self.scored * (1 - self._brows) * (1 - 0.7 * _region(NOSTRILS, soften=0.01))
        self._places = np.dstack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2))[WINDOW]
        self._people = list(map(self._separate, sitters))
        self._creases = [
            crease_shading(self._random)[WINDOW][..., None].astype(np.float16) for _ in range(CREASE_MAPS)
        ]
        self._depth = _blurred(atlas.spread(mean_face()[:, 2:], SIZE)[0][WINDOW] * SIZE / atlas.WIDTHS, 2)
        self._lights = [self._light().astype(np.float16) for _ in range(LIGHT_MAPS)]

    def _separate(self, sitter: Sitter) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sitter at rest; smiling, less the smile's shading; and that shading."""
        rest, smile = (
            np.log(as_floats(atlas.unwrap(*photograph, SIZE)[WINDOW]) + BLACK) for photograph in sitter
        )
        start, end = (cv2.convertScaleAbs(np.exp(image.mean(2)), alpha=250) for image in (smile, rest))
        tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        flow = _blurred(tracker.calc(start, end, np.empty(0, np.float32)), 3)
        places = self._places - self._places[0, 0] + flow.clip(-3, 3)
        change = _blurred(smile - remap(rest, places), 0.9)
        change -= _blurred(change * self._comparable, 30) / (_blurred(self._comparable, 30) + 1e-4)
        shading = change.clip(-0.8, 0.4) * self._comparable * _region(OUTLINE, grow=-0.05, soften=0.025)
        return rest, smile - shading, shading

    def __call__(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A face's colours, and the log gains of its expression and of its light."""
        random = self._random
        rest, smiling, own_smile = self._pick(self._people)
        if self._chance(0.4):
            face, expression = smiling, own_smile * self._uniform(0.9, 2.0)
        else:
            face, expression = rest, self._pick(self._people)[2] * self._uniform(0, 2) * self._chance(0.35)
        contrast = self._uniform(0.8, 1.5)
        face = self._with_hair(self._mixed(face) * contrast)
        if self._chance(0.7):
            creases = self._pick(self._creases) * self._uniform(0.4, 1.4) * (1 - self._brows) * self.scored
            expression = expression + creases * (1 + SHADOW_TINT * self._uniform(0, 1.6))
        light: np.ndarray = (
            self._pick(self._lights).astype(np.float32) * self._uniform(0, 1.2) * self._chance(0.8)
        )
        light = light * (1 + SHADOW_TINT * self._uniform(-0.3, 1.6)) * random.normal(1, 0.06, 3)
        return self._filmed(face, expression, light)

    def _mixed(self, face: np.ndarray) -> np.ndarray:
        """Partly someone else, so that the few sitters cannot be learnt by heart."""
        other = self._pick(self._people)[0]
        share = np.clip(self._field(4) * 0.6 + self._random.uniform(-0.7, 0.4), 0, 1)
        face = face + share * (
            other - other[80:150, 50:140].mean((0, 1)) + face[80:150, 50:140].mean((0, 1)) - face
        )
        return face - face[80:150, 50:140].mean((0, 1))

    def _with_hair(self, face: np.ndarray) -> np.ndarray:
        """Marks that must stay: a moustache or a beard, heavy brows, moles, and anything around the face."""
        random = self._random
        if self._chance(0.3):
            across, down = np.moveaxis(self._places - unit_square(SIZE)(atlas.layout()[0]), 2, 0)[..., None]
            edge = 3 * self._field(12)
            moustache = smoothstep(
                np.hypot(across / self._uniform(30, 44), (down + 3 - across**2 / 130) / 11) + edge / 30,
                1.1,
                0.7,
            )
            beard = smoothstep(
                down + edge - self._uniform(15, 35) + self._uniform(-0.3, 0.9) * np.abs(across), 0, 14
            )
            hair = np.maximum(moustache, beard * self._chance(0.7)) * (1 - self._lips)
            strands = 1 + self._uniform(0.2, 0.7) * self._field(int(random.integers(90, 220)))
            face = face + hair * strands * self._uniform(-1.1, 0.15) * (1.15, 1, 0.85)
        face = face * (1 + self._brows * self._uniform(-0.3, 0.6))
        face = face - np.clip(self._field(70) - self._uniform(2.2, 4), 0, 1) * self._face
        face = face + self._uniform(0, 0.05) * self._field(180)
        if self._chance(0.6):
            around = 1 - smoothstep(_blurred(self._face, 4) + 0.12 * self._field(8), 0.5, 0.8)
            face = face + around * (
                self._uniform(-2, 0.5) + 0.4 * self._field(10) + random.normal(0, 0.2, 3) - face
            )
        return face

    def _light(self) -> np.ndarray:
        """A key light with its cast shadows and its shine, against the studio's even light."""
        random = self._random
        depth = self._depth + 1.2 * self._field(10)[..., 0]
        down, across = np.gradient(depth)
        normals = np.dstack([across, down, -np.ones_like(down)])
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        towards = np.array([random.normal(0, 0.8), random.normal(-0.3, 0.45), -1])
        horizon = np.full_like(depth, np.inf)
        for distance in range(4, 60, 3):
            shift = np.array([[1, 0, -distance * towards[0]], [0, 1, -distance * towards[1]]])
            ahead = cv2.warpAffine(depth, shift, depth.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            horizon = np.minimum(horizon, ahead - depth + distance)
        unshadowed = _blurred(smoothstep(horizon, -2, 2), self._uniform(1.5, 6))
        towards /= np.linalg.norm(towards)
        halfway = towards - (0, 0, 1)
        halfway /= np.linalg.norm(halfway)
        shine = (normals @ halfway).clip(0) ** self._uniform(10, 70) * (
            1 + 0.3 * self._field(30)[..., 0]
        ).clip(0)
        key = ((normals @ towards).clip(0) + shine * self._uniform(0, 0.9)) * unshadowed
        light = np.log(key + self._uniform(0.15, 0.9))[..., None] + 0.05 * self._field(3)
        return light - np.median(light[60:170, 40:152])

    def _filmed(self, *layers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        places = (
            self._places
            - self._places[0, 0]
            + self._uniform(0, 2) * np.dstack([self._field(7), self._field(7)])
        )
        softness, saturation = self._pick((0, 0, 0, 0.7, 1.2, 2)), self._pick((1, 1, 1, 1, 1.4, 0.6, 0))
        filmed = []
        for layer in layers:
            layer = remap(layer.astype(np.float32), places.astype(np.float32))
            grey = layer @ np.full((3, 1), 1 / 3, np.float32)
            layer = grey + saturation * (layer - grey)
            filmed.append(_blurred(layer, softness) if softness else layer)
        return (0.6 * np.exp(np.sum(filmed, 0)) - BLACK).clip(0), filmed[1], filmed[2]
