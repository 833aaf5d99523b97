"""Things that stand in front of faces, drawn at random.

Pictures are square float32 RGB in 0..1, and masks have one channel. Glasses are drawn for the atlas.
"""

import string
from collections.abc import Sequence

import cv2
import numpy as np
from facecast.face import atlas
from facecast.face.atlas import SIZE
from facecast.face.topology import EYES
from facecast.imaging.geometry import as_points, unit_square

from .randomness import Draws

DRAWN = 2 * SIZE
"""Shapes are drawn at this size, for soft edges."""
Occluder = tuple[np.ndarray, np.ndarray]
"""Its mask and its paint."""


def reduced(mask: np.ndarray, size: int = SIZE) -> np.ndarray:
    return np.atleast_3d(cv2.resize(mask.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA))


def filled(*outlines: np.ndarray, size: int = SIZE) -> np.ndarray:
    return reduced(cv2.fillPoly(_canvas(), [outline.astype(np.int32) for outline in outlines], (1,)), size)


def _canvas() -> np.ndarray:
    return np.zeros((DRAWN, DRAWN), np.float32)


class Occluders(Draws):
    def __init__(self, scenery: Sequence[np.ndarray], seed: int, size: int = SIZE) -> None:
        """`scenery` are uint8 RGB pictures to cut materials from."""
        super().__init__(seed, size, size)
        self._scenery, self._eyes = scenery, unit_square(DRAWN)(atlas.layout()[EYES]).mean(1)

    def hand(self, skin: np.ndarray) -> Occluder:
        """Rounded fingers and a palm, in nearly the face's own colour."""
        heading = np.exp(1j * self._uniform(0, 2 * np.pi))
        wrist = self._place() - heading * self._uniform(40, 140)
        thickness, spread = self._uniform(18, 34), self._uniform(0, 0.25)
        limbs = [(wrist - 120 * heading, wrist, 3.8 * thickness)]
        for finger in np.arange(self._random.integers(1, 6)) - 1.5:
            root = wrist + heading * 1j * finger * thickness * 0.92
            limbs.append(
                (root, root + heading * np.exp(1j * spread * finger) * self._uniform(90, 170), thickness)
            )
        mask, shade, rim = _canvas(), _canvas(), self._uniform(0.1, 0.7)
        for start, end, width in limbs[::-1] if self._chance(0.5) else limbs:
            root_pixel, tip_pixel = ((int(point.real), int(point.imag)) for point in (start, end))
            cv2.line(mask, root_pixel, tip_pixel, (1,), int(width))
            for inset, brightness in ((0, 1 - rim), (3, 1 - 0.6 * rim), (7, 1 - 0.3 * rim), (12, 1)):
                cv2.line(shade, root_pixel, tip_pixel, (brightness,), int(width) - inset)
        tone = skin * np.exp(self._uniform(-0.4, 0.35) + self._random.normal(0, 0.04, 3))
        mask, shade = (self._reduced(cv2.GaussianBlur(layer, (0, 0), 1.5)) for layer in (mask, shade))
        return mask, tone * shade / (mask + 1e-3) * np.exp(0.15 * self._field(4) + 0.04 * self._field(20))

    def shape(self, largest: float = 72) -> np.ndarray:
        size = np.exp(self._uniform(np.log(largest / 5), np.log(largest)))
        aspect, corners = np.exp(abs(self._random.normal(0, 0.5))), self._pick((3, 4, 4, 4, 6, 24, 24))
        unit = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners)
        turn = np.exp(1j * (self._uniform(0, np.pi) if self._chance(0.7) else self._pick((0, np.pi / 2))))
        return filled(
            as_points(self._place() + turn * size * (unit.real * aspect**2 + 1j * unit.imag / aspect**0.5)),
            size=self._size[0],
        )

    def material(self) -> np.ndarray:
        if self._chance(0.45):
            picture = self._pick(self._scenery)
            side = int(self._uniform(12, min(picture.shape[:2]) / 2))
            top, left = (self._random.integers(length - side) for length in picture.shape[:2])
            patch = cv2.resize(picture[top : top + side, left : left + side], self._size) / np.float32(255)
            return patch[..., self._random.permutation(3)] if self._chance(0.3) else patch
        colours = self._random.uniform(0, 1, (2, 3)).astype(np.float32) ** 1.5
        if self._chance(0.45):
            colours = colours[:, :1] + 0.05 * (colours - 0.3)
        pattern = np.clip(
            self._field(self._pick((2, 8, 24, 64))) * self._pick((0, 0, 0.1, 0.3, 5)), -0.5, 0.5
        )
        return np.abs(colours[0] + pattern * (colours[1] - colours[0]) * 2)

    def caption(self) -> Occluder:
        """A line or two of light letters, often with a dark outline."""
        letters, size = _canvas().astype(np.uint8), np.exp(self._uniform(np.log(0.55), np.log(2.2)))
        left, top = int(self._uniform(-60, 90)), self._uniform(40, DRAWN - 20)
        font, weight = self._pick((0, 2, 3)), max(round(size * self._uniform(1, 3)), 1)
        for line in range(self._pick((1, 1, 2))):
            text = "".join(
                self._random.choice(list(string.ascii_letters + " " * 10), self._random.integers(5, 30))
            )
            cv2.putText(
                letters, text, (left, int(top + 36 * size * line)), font, size, (255,), weight, cv2.LINE_AA
            )
        outlined = cv2.dilate(letters, np.ones((self._pick((1, 1, 3, 5)),) * 2))
        colour = self._pick(((1, 1, 1), (1, 1, 1), (1, 0.95, 0.1), self._random.uniform(0, 1, 3)))
        return self._reduced(outlined / 255), self._reduced(letters) / (
            self._reduced(outlined) + 1e-3
        ) * np.array(colour, np.float32)

    def glasses(self, face: np.ndarray) -> Occluder:
        """Rims of wire or plastic, a bridge and arms, with clear or dark lenses."""
        frame, lenses = _canvas(), _canvas()
        half = np.array([self._uniform(28, 40), self._uniform(15, 30)])
        shift = np.array([self._random.normal(0, 4), self._uniform(-2, 14)])
        turn = np.exp(2j * np.pi * np.arange(48) / 48)
        unit = np.sign(as_points(turn)) * np.abs(as_points(turn)) ** self._uniform(0.35, 1)
        unit[:, 0] *= 1 - self._uniform(0, 0.18) * unit[:, 1]
        thickness, brow_bar, arm_end = (
            self._pick((1, 1, 1, 2, 2, 2, 3, 4, 6, 8)),
            self._pick((0, 0, 2)),
            self._uniform(-14, 4),
        )
        centres = self._eyes + shift + np.array([(-2, 0), (2, 0)])
        for centre, side in zip(centres, (-1, 1), strict=True):
            rim = (centre + half * unit).astype(np.int32)
            cv2.fillPoly(lenses, [rim], (1,))
            cv2.polylines(frame, [rim], True, (1,), thickness)
            cv2.polylines(frame, [rim[26:47]], False, (1,), thickness + brow_bar)
            hinge = centre + half * (side, -0.45)
            bridge = [centre + half * (-0.95 * side, -0.35), centres.mean(0) - half * (0, 0.5)]
            for line in ([hinge, np.add(hinge, (45 * side, arm_end))], bridge):
                cv2.polylines(frame, [np.array(line, np.int32)], False, (1,), thickness + 1)
        frame, lenses = self._reduced(frame), self._reduced(lenses)
        paint = self._random.uniform(0.7, 1.3, 3) * self._pick((0.03, 0.06, 0.12, 0.2, 0.3))
        paint = paint * np.exp(self._pick((0.1, 0.4, 1)) * self._field(14))
        if self._chance(0.5):  # Wire, which shines and lets the skin's colour through.
            paint = face * np.exp(self._uniform(-1.2, -0.2) + self._uniform(0, 0.6) * self._field(24))
            return (1.5 * frame).clip(0, 1), paint.clip(0, 1)
        if self._chance(0.5):
            return frame, paint.clip(0, 1)
        through = face * self._uniform(0, 0.35) + self.material() * self._uniform(0, 0.25)
        return np.maximum(frame, lenses), through + frame * (paint - through)

    def _place(self) -> complex:
        return complex(*self._random.uniform(0.18 * DRAWN, 0.85 * DRAWN, 2))

    def _reduced(self, mask: np.ndarray) -> np.ndarray:
        return reduced(mask, self._size[0])
