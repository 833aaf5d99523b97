"""Synthetic training pairs for the occluder network: a real face, changed, with something laid over it.

Pictures are (SIZE, SIZE, 3) float32 atlases in 0..1, and masks (SIZE, SIZE, 1).
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from facecast.face import atlas
from facecast.face.atlas import SIZE
from facecast.face.topology import BROWS, EYES, LIPS, MOUTH, OUTLINE
from facecast.imaging.geometry import unit_square
from facecast.imaging.pixels import remap

from ..neutraliser.creases import crease_shading
from ..occluders import DRAWN, Occluder, Occluders, filled, reduced
from ..randomness import Draws

Pair = tuple[np.ndarray, np.ndarray]
"""One frame of a person, and their usual atlas."""

CREASE_MAPS = 200


class Sampler(Draws):
    def __init__(self, people: Sequence[Sequence[Pair]], scenery: Sequence[np.ndarray], seed: int) -> None:
        """`scenery` are uint8 RGB pictures to cut occluders and backgrounds from."""
        super().__init__(seed, SIZE, SIZE)
        self._people, self._occluders = people, Occluders(scenery, seed + 1)
        self._points = unit_square(DRAWN)(atlas.layout())
        self._grid = np.stack(np.meshgrid(np.arange(SIZE), np.arange(SIZE)), 2).astype(np.float32)
        self.face_area = reduced(atlas.region(OUTLINE, grow=0.02))
        self._surround = 1 - reduced(atlas.region(OUTLINE, grow=-0.01, soften=0.01))
        self._features = reduced(atlas.region(*EYES, LIPS, grow=0.04, soften=0.02))
        self._creases = [reduced(crease_shading(self._random)) for _ in range(CREASE_MAPS)]

    def __call__(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The frame, the usual atlas, and the mask of what covers the frame."""
        face, usual = self._person()
        face = self._relit(self._warped(self._expression(face), self._uniform(0, 3.5)))
        covered = np.zeros((SIZE, SIZE, 1), np.float32)
        for (mask, paint), stays in self._things(face):
            mask = self._warped(mask, 1)[..., None] if stays else mask
            if stays:  # What stays put is in the usual atlas too, a little off and blurred.
                usual = _over(usual, paint, cv2.blur(self._warped(mask, 1.2), (2, 2))[..., None])
            face, covered = _over(face, paint, mask), np.maximum(covered, mask)
        # A margin keeps thin things whole.
        return *self._filmed(face, usual), (3 * cv2.blur(covered, (3, 3))).clip(0, 1)[..., None]

    def _things(self, face: np.ndarray) -> Iterator[tuple[Occluder, bool]]:
        """Each occluder, and whether it stays put."""
        things = self._occluders
        if self._chance(0.3):
            yield things.glasses(face), True
        if self._chance(0.25):
            yield things.hand(_skin_colour(face)), False
        if self._chance(0.38):
            yield (things.shape(330 if self._chance(0.1) else 72), things.material()), self._chance(0.4)
        if self._chance(0.1):
            yield things.caption(), self._chance(0.5)

    def _person(self) -> Pair:
        """Two people blended into a new one, of any skin tone, perhaps with a beard or glasses."""
        first, second = (self._pick(self._pick(self._people)) for _ in range(2))
        share = np.clip(self._field(3) * self._uniform(0, 1) + self._uniform(-0.5, 0.6), 0, 1)
        tint = _skin_colour(first[1]) / _skin_colour(second[1])
        pair = [_over(one, other * tint, share) for one, other in zip(first, second, strict=True)]
        skin = _skin_colour(pair[1])
        warmth = self._uniform(0.3, 1.7)
        tone = self._uniform(0.2, 0.85) * np.exp(
            warmth * np.array([0, -0.27, -0.42]) + self._random.normal(0, 0.05, 3)
        )
        contrast, side = self._uniform(0.7, 1.7), self._pick((1, -1))
        light = np.exp(self._field(3) * self._uniform(0, 0.35) + self._field(8) * self._uniform(0, 0.12))
        pair = [
            (tone * (picture / skin + 1e-3) ** contrast * light).astype(np.float32)[:, ::side]
            for picture in pair
        ]
        lines = np.exp(self._pick(self._creases) * self._pick((0, 0, 0.7, 1.2)))
        pair = [picture * lines for picture in pair]
        if self._chance(0.5):
            pair = self._shiny(pair, tone)
        for mask, colour in self._adornments(tone):
            pair = [_over(picture, colour, self._warped(mask, 0.5)[..., None]) for picture in pair]
        if self._chance(0.5):
            pair = [_over(picture, self._occluders.material(), self._surround) for picture in pair]
        return pair[0], pair[1]

    def _shiny(self, pair: list[np.ndarray], tone: np.ndarray) -> list[np.ndarray]:
        """Dark or damp skin: grey shine, patches of other hues, and eyes far whiter than the face."""
        ridges = np.clip(self._field(self._pick((6, 10, 16))) + self._field(12) - 0.7, 0, 2) * (
            1 - self._surround
        )
        shine = ridges * self._uniform(0.02, 0.25) * tone.mean() * self._random.uniform(0.8, 1.2, 3)
        hues = np.exp(np.concatenate([self._field(9) for _ in range(3)], 2) * self._uniform(0, 0.07))
        whites = (
            filled(*self._points[EYES])
            * np.clip(self._field(24) + 0.5, 0, 1)
            * self._uniform(0, 1.2)
            * tone[0]
        )
        return [(picture * hues + self._warped(shine + whites, 0.7)).astype(np.float32) for picture in pair]

    def _adornments(self, tone: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        found = []
        if self._chance(0.3):
            lift = np.array([0, self._uniform(-7, 5)]) + self._random.normal(0, 1.2, (*BROWS.shape, 2))
            brows = cv2.blur(filled(*(self._points[BROWS] + lift)), (self._pick((2, 3, 4)),) * 2)[..., None]
            found.append(((brows * self._uniform(1, 2)).clip(0, 1), tone * self._uniform(0.05, 0.35)))
        if self._chance(0.25):
            centre = self._points[LIPS].mean(0) / 2
            down, across = self._grid[..., 1:] - centre[1], np.abs(self._grid[..., :1] - centre[0])
            reach = down + self._uniform(4, 14) + self._uniform(-0.3, 0.4) * across + 2 * self._field(10)
            beard = np.clip(reach / self._uniform(4, 12), 0, 1) * (1 - filled(self._points[LIPS]))
            colour = tone * self._pick((0.12, 0.25, 0.45)) if self._chance(0.8) else np.full(3, tone[0])
            found.append((beard * self._uniform(0.5, 1), colour * np.exp(0.25 * self._field(80))))
        if self._chance(0.15):
            found.append(
                (filled(self._points[LIPS]) * 0.8, tone * (0.9, 0.35, 0.5) * self._uniform(0.5, 1.1))
            )
        return found

    def _expression(self, face: np.ndarray) -> np.ndarray:
        """Someone else's eyes and mouth, or a mouth wide open."""
        skin = _skin_colour(face)
        if self._chance(0.4):
            other = self._pick(self._pick(self._people))[0]
            face = _over(face, other * skin / _skin_colour(other), self._features)
        if self._chance(0.3):
            mouth = self._points[MOUTH] - self._points[MOUTH].mean(0)
            opening = filled(self._points[MOUTH].mean(0) + mouth * (1, self._uniform(1, 2.5)))
            face = _over(face, np.full(3, skin[0] * self._pick((0.1, 0.3, 1.3, 2.0))), opening)
        return face

    def _relit(self, face: np.ndarray) -> np.ndarray:
        """New light, cast shadows, highlights and creases: none of them hides the face."""
        light = self._field(3) * self._uniform(0, 0.3) + self._field(12) * self._uniform(0, 0.1)
        light = light + self._pick(self._creases) * self._pick((0, 0, 0.6, 1))
        if self._chance(0.25):
            light = light + cv2.GaussianBlur(self._occluders.shape(), (0, 0), self._uniform(2, 8))[
                ..., None
            ] * self._uniform(-0.7, 0.4)
        return (face * np.exp(light + self._random.normal(0, 0.04, 3))).astype(np.float32)

    def _filmed(self, face: np.ndarray, usual: np.ndarray) -> Pair:
        """Any exposure, light and size, down to a dark face of 18 pixels."""
        cast = np.exp(self._random.normal(0, 0.09, 3)) * self._pick((1, 1, 1, 0.6, 0.4, 0.25, 0.12, 1.25))
        if self._chance(0.1):
            cast = np.exp(self._random.uniform(-3, 0, 3))
            cast /= cast.max()
        saturation = self._pick((1, 1, 1, 1, 1.3, 0.6, 0.3, 0))
        colouring = (saturation * np.eye(3) + (1 - saturation) / 3) * cast[:, None]
        side, softness = self._pick((SIZE,) * 5 + (80, 56, 36, 25)), self._pick((0.3, 0.3, 0.5, 0.8, 1.4))

        def film(picture: np.ndarray, blur: float, noise: float) -> np.ndarray:
            picture = cv2.GaussianBlur(cv2.transform(picture, colouring), (0, 0), blur)
            picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
            picture = picture + noise * self._random.standard_normal(picture.shape, np.float32)
            return cv2.resize((picture.clip(0, 1) * 255).round() / 255, (SIZE, SIZE))

        noise = self._uniform(0, 0.012) * self._pick((1, 1, 1, 1, 4)) * np.sqrt(cast.max())
        return film(face, softness * self._uniform(0.7, 1.5), noise), film(usual, softness + 0.3, noise / 3)

    def _warped(self, picture: np.ndarray, pixels: float) -> np.ndarray:
        places = self._grid + pixels * np.concatenate([self._field(5), self._field(5)], 2)
        return remap(picture.astype(np.float32), places)


def _over(picture: np.ndarray, paint: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (picture + mask * (paint - picture)).astype(np.float32)


def _skin_colour(face: np.ndarray) -> np.ndarray:
    return face[52:80:4, 36:92:4].mean((0, 1)) + 0.01
