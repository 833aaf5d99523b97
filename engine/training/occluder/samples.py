"""Synthetic training pairs for the occluder network: a real face, changed, with something laid over it.

Pictures are (SIZE, SIZE, 3) float32 atlases in 0..1, and masks (SIZE, SIZE, 1).
"""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from ...compositing.stages.occluder_net import SIZE
from ...face import atlas
from ...face.topology import EYES, LIPS, MOUTH, OUTLINE
from ...imaging.geometry import unit_square

Item = TypeVar("Item")
Pair = tuple[np.ndarray, np.ndarray]
"""One frame of a person, and their usual atlas."""

DRAWN = 2 * SIZE
"""Shapes are drawn at this size, for soft edges."""


class Sampler:
    def __init__(self, people: Sequence[Sequence[Pair]], scenery: Sequence[np.ndarray], seed: int) -> None:
        """`scenery` are uint8 RGB pictures to cut occluders and backgrounds from."""
        self._people, self._scenery, self._random = people, scenery, np.random.default_rng(seed)
        self._points = unit_square(DRAWN)(atlas.layout())
        self._grid = np.stack(np.meshgrid(np.arange(SIZE), np.arange(SIZE)), 2).astype(np.float32)
        self.face_area = _reduced(atlas.region(OUTLINE, grow=0.02))
        self._surround = 1 - _reduced(atlas.region(OUTLINE, grow=-0.01, soften=0.01))
        self._features = _reduced(atlas.region(*EYES, LIPS, grow=0.04, soften=0.02))

    def __call__(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The frame, the usual atlas, and the mask of what covers the frame."""
        face, usual = self._person()
        face = self._relit(self._warped(self._expression(face), self._uniform(0, 1.3)))
        covered = np.zeros((SIZE, SIZE, 1), np.float32)
        for _ in range(self._random.choice(3, p=(0.35, 0.55, 0.1))):
            is_hand = self._chance(0.4)
            mask, paint = self._hand(face) if is_hand else (self._shape(), self._material())
            if not is_hand and self._chance(0.4):
                # What stays put is in the usual atlas too, even when this frame is clear.
                usual = _over(usual, self._warped(paint, 1), self._warped(mask, 1.5)[..., None])
                if self._chance(0.15):
                    continue
            face, covered = _over(face, paint, mask), np.maximum(covered, mask)
        face, usual = self._filmed(face, usual)
        return face, usual, cv2.dilate(covered, np.ones((3, 3)))[..., None] * 0.5 + covered * 0.5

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
        if self._chance(0.5):
            pair = self._shiny(pair, tone)
        for mask, colour in self._adornments(tone):
            pair = [_over(picture, colour, self._warped(mask, 0.5)[..., None]) for picture in pair]
        if self._chance(0.5):
            pair = [_over(picture, self._material(), self._surround) for picture in pair]
        return pair[0], pair[1]

    def _shiny(self, pair: list[np.ndarray], tone: np.ndarray) -> list[np.ndarray]:
        """Dark or damp skin: grey shine, patches of other hues, and eyes far whiter than the face."""
        ridges = np.clip(self._field(self._pick((6, 10, 16))) + self._field(12) - 0.7, 0, 2) * (
            1 - self._surround
        )
        shine = ridges * self._uniform(0.02, 0.25) * tone.mean() * self._random.uniform(0.8, 1.2, 3)
        hues = np.exp(np.concatenate([self._field(9) for _ in range(3)], 2) * self._uniform(0, 0.07))
        whites = (
            self._drawn(list(self._points[EYES]))
            * np.clip(self._field(24) + 0.5, 0, 1)
            * self._uniform(0, 1.2)
            * tone[0]
        )
        return [(picture * hues + self._warped(shine + whites, 0.7)).astype(np.float32) for picture in pair]

    def _adornments(self, tone: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        found = []
        if self._chance(0.25):
            centre = self._points[LIPS].mean(0) / 2
            down, across = self._grid[..., 1:] - centre[1], np.abs(self._grid[..., :1] - centre[0])
            reach = down + self._uniform(2, 7) + self._uniform(-0.3, 0.4) * across + self._field(10)
            beard = np.clip(reach / self._uniform(2, 6), 0, 1) * (1 - self._drawn([self._points[LIPS]]))
            colour = tone * self._pick((0.12, 0.25, 0.45)) if self._chance(0.8) else np.full(3, tone[0])
            found.append((beard * self._uniform(0.5, 1), colour * np.exp(0.25 * self._field(40))))
        if self._chance(0.15):
            canvas, size = (
                np.zeros((DRAWN, DRAWN), np.uint8),
                self._random.integers((14, 9), (20, 16)).tolist(),
            )
            thickness = int(self._random.integers(1, 5))
            for eye in EYES:
                cv2.ellipse(
                    canvas, self._points[eye].mean(0).astype(int).tolist(), size, 0, 0, 360, (255,), thickness
                )
            found.append((_reduced(canvas / 255), self._random.uniform(0, 0.3, 3)))
        if self._chance(0.15):
            found.append(
                (self._drawn([self._points[LIPS]]) * 0.8, tone * (0.9, 0.35, 0.5) * self._uniform(0.5, 1.1))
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
            opening = self._drawn([self._points[MOUTH].mean(0) + mouth * (1, self._uniform(1, 2.5))])
            face = _over(face, np.full(3, skin[0] * self._pick((0.1, 0.3, 1.3, 2.0))), opening)
        return face

    def _relit(self, face: np.ndarray) -> np.ndarray:
        """New light, cast shadows, highlights and creases: none of them hides the face."""
        light = self._field(3) * self._uniform(0, 0.3) + self._field(12) * self._uniform(0, 0.1)
        if self._chance(0.25):
            light = light + cv2.GaussianBlur(self._shape(), (0, 0), self._uniform(1.2, 4))[
                ..., None
            ] * self._uniform(-0.7, 0.4)
        return (face * np.exp(light + self._random.normal(0, 0.04, 3))).astype(np.float32)

    def _hand(self, face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rounded fingers and a palm, in nearly the face's own colour."""
        wrist, heading = self._place(), np.exp(1j * self._uniform(0, 2 * np.pi))
        wrist -= heading * self._uniform(20, 70)
        thickness, spread = self._uniform(9, 17), self._uniform(0, 0.25)
        limbs = [(wrist - 60 * heading, wrist, 3.8 * thickness)]
        for finger in range(int(self._random.integers(1, 6))):
            root = wrist + heading * 1j * (finger - 1.5) * thickness * 0.92
            limbs.append(
                (
                    root,
                    root + heading * np.exp(1j * spread * (finger - 1.5)) * self._uniform(45, 85),
                    thickness,
                )
            )
        mask, shade = np.zeros((2, DRAWN, DRAWN), np.float32)
        rim = self._uniform(0.1, 0.7)
        for start, end, width in limbs[::-1] if self._chance(0.5) else limbs:
            root_pixel, tip_pixel = ((int(point.real), int(point.imag)) for point in (start, end))
            cv2.line(mask, root_pixel, tip_pixel, (1,), int(width))
            for inset, brightness in ((0, 1 - rim), (2, 1 - rim / 2), (5, 1)):
                cv2.line(shade, root_pixel, tip_pixel, (brightness,), int(width) - inset)
        tone = _skin_colour(face) * np.exp(self._uniform(-0.4, 0.35) + self._random.normal(0, 0.04, 3))
        mask = _reduced(mask)
        return mask, tone * _reduced(shade) / (mask + 1e-3) * np.exp(
            0.15 * self._field(4) + 0.04 * self._field(20)
        )

    def _shape(self) -> np.ndarray:
        size, aspect = np.exp(self._uniform(np.log(7), np.log(36))), np.exp(abs(self._random.normal(0, 0.5)))
        corners = self._pick((3, 4, 4, 4, 6, 24, 24))
        unit = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners)
        turn = np.exp(1j * (self._uniform(0, np.pi) if self._chance(0.7) else self._pick((0, np.pi / 2))))
        outline = self._place() + turn * size * (unit.real * aspect**2 + 1j * unit.imag / aspect**0.5)
        return self._warped(self._drawn([np.stack([outline.real, outline.imag], 1)]), 1.2)[..., None]

    def _material(self) -> np.ndarray:
        if self._chance(0.45):
            picture = self._pick(self._scenery)
            side = int(self._uniform(12, min(picture.shape[:2]) / 2))
            top, left = (self._random.integers(length - side) for length in picture.shape[:2])
            patch = cv2.resize(picture[top : top + side, left : left + side], (SIZE, SIZE)) / np.float32(255)
            return patch[..., self._random.permutation(3)] if self._chance(0.3) else patch
        colours = self._random.uniform(0, 1, (2, 3)) ** 1.5
        if self._chance(0.45):
            colours = colours[:, :1] + 0.05 * (colours - 0.3)
        pattern = np.clip(
            self._field(self._pick((2, 8, 24, 64))) * self._pick((0, 0, 0.1, 0.3, 5)), -0.5, 0.5
        )
        return np.abs(colours[0] + pattern * (colours[1] - colours[0]) * 2).astype(np.float32)

    def _filmed(self, face: np.ndarray, usual: np.ndarray) -> Pair:
        cast = np.exp(self._random.normal(0, 0.09, 3)) * self._pick((1, 1, 1, 0.6, 0.4, 0.3, 1.25))
        saturation, softness = (
            self._pick((1, 1, 1, 1, 1.3, 0.6, 0.3, 0)),
            self._pick((0.3, 0.3, 0.5, 0.8, 1.3)),
        )
        noise = self._random.standard_normal(face.shape, np.float32) * self._uniform(0, 0.012)

        def film(picture: np.ndarray, blur: float) -> np.ndarray:
            picture = cv2.GaussianBlur((picture * cast).astype(np.float32), (0, 0), blur)
            grey = picture.mean(2, keepdims=True)
            return grey + saturation * (picture - grey)

        return (film(face, softness * self._uniform(0.7, 1.5)) + noise).clip(0, 1), film(
            usual, softness + 0.3
        ).clip(0, 1)

    def _warped(self, picture: np.ndarray, pixels: float) -> np.ndarray:
        places = self._grid + pixels * np.concatenate([self._field(5), self._field(5)], 2)
        return cv2.remap(
            picture.astype(np.float32), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    def _drawn(self, outlines: list[np.ndarray]) -> np.ndarray:
        return _reduced(
            cv2.fillPoly(np.zeros((DRAWN, DRAWN), np.float32), [o.astype(np.int32) for o in outlines], (1,))
        )

    def _field(self, cells: int) -> np.ndarray:
        """Smooth noise with a deviation of about 1."""
        noise = self._random.standard_normal((cells, cells), np.float32)
        return cv2.resize(noise, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)[..., None]

    def _place(self) -> complex:
        return complex(*self._random.uniform(0.18 * DRAWN, 0.85 * DRAWN, 2))

    def _uniform(self, low: float, high: float) -> float:
        return self._random.uniform(low, high)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _pick(self, choices: Sequence[Item]) -> Item:
        return choices[int(self._random.integers(len(choices)))]


def _reduced(mask: np.ndarray) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), (SIZE, SIZE), interpolation=cv2.INTER_AREA)[..., None]


def _over(picture: np.ndarray, paint: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (picture + mask * (paint - picture)).astype(np.float32)


def _skin_colour(face: np.ndarray) -> np.ndarray:
    return face[26:40:2, 18:46:2].mean((0, 1)) + 0.01
