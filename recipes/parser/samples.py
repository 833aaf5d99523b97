"""The parser's samples: London sitters, taken out of their studio."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from facecast.face.head import draw_head, head_model, head_vertices
from facecast.face.pose import head_pose
from facecast.imaging.geometry import smoothstep
from facecast.imaging.pixels import from_floats
from facecast.tracking.parser.decoders import SIZE

from ..occluders import Occluder, Occluders
from ..randomness import Draws
from .labels import Labelled
from .posing import Posed, Poser
from .wearing import Wardrobe

COARSE = SIZE // 4
DEEPEST_SHADOW = -1.6
"""A log gain."""


class Sample(NamedTuple):
    picture: np.ndarray
    """(SIZE, SIZE, 3) uint8"""
    matte: np.ndarray
    """(SIZE, SIZE, 2) uint8: skin, and the cast shadow as a share of `DEEPEST_SHADOW`."""
    surface: np.ndarray
    """(COARSE, COARSE, 3): skin coordinates, and 1 on the head, whatever covers it."""


class Sampler(Draws):
    def __init__(self, photographs: Sequence[Labelled], scenery: Sequence[np.ndarray], seed: int) -> None:
        super().__init__(4 * seed, SIZE, SIZE)
        self._photographs, self._poser = photographs, Poser(4 * seed + 1)
        self._things, self._wardrobe = Occluders(scenery, 4 * seed + 2, SIZE), Wardrobe(4 * seed + 3)

    def __call__(self) -> Sample:
        posed = self._poser(self._pick(self._photographs))
        vertices = head_vertices(posed.landmarks) * COARSE / SIZE
        surface = draw_head(vertices, np.column_stack([head_model().layout, vertices[:, 2]]), COARSE, COARSE)
        colours, person, skin = self._dressed(posed)
        if self._chance(0.03):  # Nobody is there.
            person, skin, surface = 0 * person, 0 * skin, 0 * surface
        shadow = self._cast_shadow() if self._chance(0.16) else 0 * skin
        picture = self._mix(self._background(colours), colours * self._light(surface[2], surface[3]), person)
        picture *= np.exp(shadow * (1 if self._chance(0.5) else person))
        matte = from_floats(np.dstack([skin, shadow / DEEPEST_SHADOW]), np.dtype(np.uint8))
        return Sample(self._filmed(picture), matte, surface[[0, 1, 3]].transpose(1, 2, 0))

    def _dressed(self, posed: Posed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The colours, and the mattes of the person and of their skin, with things on and before them."""
        (colours, person, skin), landmarks = np.split(posed.layers, (3, 4), 2), posed.landmarks
        wardrobe, things = self._wardrobe, self._things
        tone = np.median(colours[::6, ::6][skin[::6, ::6, 0] > 0.8].reshape(-1, 3), 0)
        rest, dye = (person - skin).clip(0), wardrobe.hair_colour()
        is_shirt = smoothstep(colours.min(2, keepdims=True), 0.5, 0.65) * (
            np.arange(SIZE)[:, None, None] > landmarks[2, 1]
        )
        if self._chance(0.4):
            hair = colours.mean(2, keepdims=True) + 0.05
            level = (hair * rest * (1 - is_shirt)).sum() / ((rest * (1 - is_shirt)).sum() + 1) + 0.01
            colours = self._mix(colours, (dye * (hair / level) ** 0.7).clip(0, 1), rest)
        colours = self._mix(colours, things.material() * colours, rest * is_shirt * self._chance(0.8))
        if self._chance(0.15):
            cover, paint = wardrobe.beard(landmarks, dye)
            colours = self._mix(colours, paint, cover * skin)

        if self._chance(0.5):
            colours = colours * (1 + skin * (wardrobe.marks(landmarks) - 1))

        layers: list[Occluder] = []
        if self._chance(0.4):
            layers.append((wardrobe.collar(landmarks, person), things.material() * self._pick((1, 1, 0.2))))
        if self._chance(0.3):
            (lenses, through), frame = wardrobe.glasses(landmarks, colours)
            colours = self._mix(colours, through, lenses * person)
            layers.append(frame)
        makers = [
            (0.22, lambda: wardrobe.locks(landmarks, dye)),
            (0.12, lambda: self._wig(landmarks)),
            (0.2, lambda: things.hand(tone)),
            (0.2, lambda: (things.shape(55), things.material())),
            (0.04, things.caption),
        ]
        for cover, paint in [*layers, *(make() for chance, make in makers if self._chance(chance))]:
            shade = np.roll(cv2.blur(cover, (7, 7)), self._random.integers(-2, 6, 2).tolist(), (0, 1))[
                ..., None
            ]
            colours = self._mix(
                colours * (1 - self._uniform(0, 0.4) * shade),
                paint,
                cover / (np.maximum(person, cover) + 1e-4),
            )
            person, skin = np.maximum(person, cover), skin * (1 - cover)
        return colours, person, skin

    def _wig(self, landmarks: np.ndarray) -> Occluder:
        """The hair of another sitter who faces the same way, worn too low."""
        pose = head_pose(landmarks)
        others = (self._pick(self._photographs) for _ in range(8))
        pixels, theirs = max(
            others, key=lambda other: head_pose(other.landmarks).rotation[2] @ pose.rotation[2]
        )
        slip = np.array([self._random.normal(0, 0.08), self._uniform(0.05, 0.3)]) * pose.scale
        matrix, _ = cv2.estimateAffinePartial2D(
            theirs[:, :2].astype(np.float32), (landmarks[:, :2] + slip).astype(np.float32), method=cv2.LMEDS
        )
        colours, person, skin = np.split(
            cv2.warpAffine(pixels, matrix, (SIZE, SIZE)) / np.float32(255), (3, 4), 2
        )
        return smoothstep(person - skin, 0.2, 0.9) * smoothstep(
            colours.min(2, keepdims=True), 0.65, 0.5
        ), colours

    def _background(self, colours: np.ndarray) -> np.ndarray:
        plain = self._pick(
            (
                (0.85, 0.86, 0.85),
                colours[SIZE // 2, SIZE // 2],
                (0.03, 0.03, 0.03),
                self._random.uniform(0, 1, 3),
            )
        )
        if self._chance(0.35):
            return np.multiply(plain, np.exp(0.1 * self._field(3))).astype(np.float32)
        scenery = self._mix(self._things.material(), self._things.material(), self._things.shape(160))
        return cv2.blur(scenery, (self._pick((1, 1, 3, 9)),) * 2)

    def _light(self, depths: np.ndarray, on_head: np.ndarray) -> np.ndarray:
        """(SIZE, SIZE, 3) gains: a lamp to one side, which may have a colour of its own."""
        support = cv2.GaussianBlur(on_head, (0, 0), 1.2) + 1e-3
        slopes = (
            np.dstack(np.gradient(cv2.GaussianBlur(depths, (0, 0), 1.2) / support))
            * smoothstep(support, 0.05, 0.6)[..., None]
        )
        normals = slopes / np.sqrt(1 + np.square(slopes).sum(2, keepdims=True))
        lamp = cv2.resize(normals @ self._random.normal(0, self._pick((0.1, 0.35, 0.7)), 2), (SIZE, SIZE))[
            ..., None
        ]
        colour = 1 + self._random.normal(0, self._pick((0.05, 0.3)), 3)
        return np.exp(np.minimum(lamp, 0.35) * colour + self._pick((0.03, 0.15)) * self._field(3)).astype(
            np.float32
        )

    def _cast_shadow(self) -> np.ndarray:
        """(SIZE, SIZE, 1) log gains: of blinds, of leaves, or of one straight edge."""
        angle = self._random.normal(0, 0.4) if self._chance(0.6) else self._uniform(0, np.pi)
        rows, columns = np.indices((SIZE, SIZE, 1), np.float32)[:2]
        across = rows * np.cos(angle) + columns * np.sin(angle) + self._uniform(0, 4) * self._field(4)
        period = np.exp(self._uniform(np.log(7), np.log(60)))
        blinds = np.sin(2 * np.pi * across / period + self._uniform(0, 7)) + self._random.normal(0, 0.25)
        edge = (across - across[SIZE // 2, SIZE // 2] + self._random.normal(0, 25)) / 10
        pattern = self._pick((blinds, blinds, self._field(self._pick((8, 14, 22))) - 0.3, edge))
        return (
            smoothstep(pattern * self._uniform(1, 6), -1, 1) * self._uniform(DEEPEST_SHADOW, -0.35)
        ).astype(np.float32)

    def _filmed(self, picture: np.ndarray) -> np.ndarray:
        """uint8, through a camera and a codec of any quality."""
        grey = picture.mean(2, keepdims=True)
        picture = grey + (picture - grey) * (0 if self._chance(0.12) else self._uniform(0.6, 1.5))
        tint = self._random.normal(0, self._pick((0.03, 0.03, 0.08, 0.35)), 3) + self._random.normal(
            -0.05, 0.25
        )
        picture = (picture.clip(0) * np.exp(tint).astype(np.float32)) ** np.float32(
            np.exp(self._random.normal(0, 0.22))
        )
        picture += self._pick((0, 0, 0, 0.1, 0.3)) * (1 - picture)
        if self._chance(0.15):
            picture = cv2.blur(picture, self._pick(((5, 1), (9, 1), (1, 5), (3, 3))))
        elif self._chance(0.3):  # Sharpened, or with its local contrast raised.
            picture += self._uniform(0.3, 1.5) * (
                picture - cv2.GaussianBlur(picture, (0, 0), self._pick((1, 2, 6)))
            )
        if self._chance(0.1):  # The frame ends, and its last line is repeated.
            lines = picture if self._chance(0.5) else picture.swapaxes(0, 1)
            lines = lines[:: self._pick((1, -1))]
            end = int(self._uniform(10, 70))
            lines[:end] = lines[end]
        side = self._pick((SIZE, SIZE, SIZE, 160, 120, 90, 64))
        picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
        picture += self._pick((0, 0.005, 0.015, 0.04)) * self._random.standard_normal(
            picture.shape, np.float32
        )
        _, coded = cv2.imencode(
            ".jpg",
            from_floats(picture, np.dtype(np.uint8)),
            (cv2.IMWRITE_JPEG_QUALITY, self._pick((95, 90, 70, 45))),
        )
        decoded = cv2.imdecode(coded, cv2.IMREAD_COLOR)
        assert decoded is not None
        return cv2.resize(decoded, (SIZE, SIZE))

    @staticmethod
    def _mix(under: np.ndarray, paint: np.ndarray, cover: np.ndarray) -> np.ndarray:
        return (under + cover * (paint - under)).astype(np.float32)
