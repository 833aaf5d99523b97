"""Synthetic creases, for the expressions that no sitter makes. Maps are fine atlases.

Each is a groove between bulges, along a line where faces fold, and is shaded by a light from above.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from facecast.face import atlas
from facecast.imaging.geometry import unit_square

SIZE = atlas.FINE_SIZE


class Fold(NamedTuple):
    """On the picture's left side. Lengths are in atlas pixels."""

    points: np.ndarray
    """(N, 2), which a smooth curve follows."""
    depth: float
    softness: float
    bulge: float = 0.0
    """How far the flesh that overhangs it reaches, to the left of its direction."""


def crease_shading(random: np.random.Generator) -> np.ndarray:
    """(SIZE, SIZE) log gains: a few kinds of crease, much alike on the two sides."""
    folds = [fold for kind, chance in KINDS if random.random() < chance for fold in kind(random)]
    sides = [
        sum((_relief(fold, random) for fold in folds), np.zeros((2, SIZE, SIZE), np.float32)) for _ in "lr"
    ]
    height, shadow = sides[0] * random.uniform(0.6, 1.2) + sides[1][..., ::-1] * random.uniform(0.6, 1.2)
    down, across = np.gradient(height)
    facing = random.uniform(0.2, 1.2) * down + random.normal(0, 0.5) * across
    shading = facing - random.uniform(0.3, 1.2) * shadow
    return np.where(shading > 0, 0.3 * np.tanh(shading / 0.5), np.tanh(shading))


def _relief(fold: Fold, random: np.random.Generator) -> np.ndarray:
    """(2, SIZE, SIZE): its height, and the light that it keeps out."""
    points = fold.points + random.normal(0, 1.0, fold.points.shape)
    knots, along = np.linspace(0, 1, len(points)), np.linspace(0, 1, 160)
    curve = np.polyval(np.polyfit(knots, points, min(len(points) - 1, 3)), along[:, None])
    heading = np.gradient(curve, axis=0)
    steps = np.linalg.norm(heading, axis=1) + 1e-6
    strength = fold.depth * steps * np.sin(np.pi * along ** random.uniform(0.5, 1.2)).clip(0) ** 0.7
    strength *= np.interp(along, np.linspace(0, 1, 6), random.uniform(0.6, 1.3, 6))

    def ridge(offset: float, sigma: float) -> np.ndarray:
        x, y = (
            (curve + offset * heading[:, ::-1] * (1, -1) / steps[:, None])
            .round()
            .astype(int)
            .clip(0, SIZE - 1)
            .T
        )
        line = np.bincount(y * SIZE + x, strength, SIZE**2).reshape(SIZE, SIZE).astype(np.float32)
        return cv2.GaussianBlur(line, (0, 0), sigma) * sigma * np.sqrt(2 * np.pi)

    sharp, wide = ridge(0, fold.softness), ridge(0.4 * fold.bulge, 2 * fold.softness + 0.25 * fold.bulge)
    height = -fold.softness * (sharp + 1.5 * wide)
    if fold.bulge:
        height += 0.5 * fold.bulge * ridge(1.5 * fold.bulge, 0.8 * fold.bulge)
    return np.stack([height, random.uniform(0.2, 0.7) * sharp + random.uniform(0.2, 0.6) * wide])


def _at(*landmarks: int) -> np.ndarray:
    return unit_square(SIZE)(atlas.layout()[list(landmarks)])


def _nasolabial(random: np.random.Generator) -> Iterator[Fold]:
    """From the nose's wing around the mouth's corner, and sometimes a second beyond it."""
    near, far = _at(198, 129, 165, 186, 57, 43, 106), _at(209, 203, 206, 216, 212, 202, 211)
    start, stop = random.uniform(0, 1.7, 2)
    path = near + np.linspace(start, stop, len(near))[:, None] * (far - near)
    depth = random.uniform(0.1, 0.9)
    yield Fold(
        path[random.integers(2) : random.integers(5, 8)][::-1],
        depth,
        random.uniform(0.7, 2.5),
        random.uniform(3, 9),
    )
    for _ in range(random.choice(3, p=(0.5, 0.35, 0.15))):
        beside = path[random.integers(2, 5) :] - (random.uniform(4, 20), 0)
        yield Fold(
            beside[::-1], depth * random.uniform(0.2, 0.8), random.uniform(0.7, 2.5), random.uniform(2, 5)
        )


def _mouth_corner(random: np.random.Generator) -> Iterator[Fold]:
    (corner,) = _at(61)
    reach = np.array([-random.uniform(2, 9), random.uniform(-6, 8)])
    yield Fold(np.array([corner - reach / 2, corner + reach]), random.uniform(0.2, 1.2), random.uniform(1, 3))


def _frown(random: np.random.Generator) -> Iterator[Fold]:
    (between,) = _at(9)
    for _ in range(random.integers(1, 3)):
        x, lean = -random.uniform(0, 12), random.normal(0, 3)
        path = between + np.array(
            [(x + lean, -random.uniform(6, 28)), (x, 0), (x + random.normal(0, 4), random.uniform(6, 20))]
        )
        yield Fold(path[::-1], random.uniform(0.15, 0.8), random.uniform(0.7, 2.2), random.uniform(2, 6))


def _low_brow(random: np.random.Generator) -> Iterator[Fold]:
    """The shadow under a lowered brow, and the dimple above it."""
    yield Fold(
        _at(224, 222, 221, 189, 244) + random.normal(0, 2, 2),
        random.uniform(0.1, 0.6),
        random.uniform(2, 4.5),
    )
    yield Fold(
        _at(104, 69, 108) + _down(random.uniform(3, 12)), random.uniform(0, 0.25), random.uniform(2, 4), 4
    )


def _forehead(random: np.random.Generator) -> Iterator[Fold]:
    line, depth = _at(68, 104, 69, 108, 151, 337, 299), random.uniform(0.08, 0.35)
    for height in np.arange(random.uniform(-18, -5), random.uniform(2, 12), random.uniform(5, 10)):
        yield Fold(
            line[random.integers(3) : random.integers(5, 8)] + _down(height),
            depth,
            random.uniform(0.7, 1.4),
            2.5,
        )


def _crows_feet(random: np.random.Generator) -> Iterator[Fold]:
    (corner,) = _at(130)
    for angle in random.uniform(-0.5, 1.2, random.integers(2, 5)):
        ray = np.array([-np.cos(angle), np.sin(angle)])
        path = corner + np.array([random.uniform(14, 30) * ray + _down(3), 10 * ray, 0 * ray])
        yield Fold(path + _down(3 * angle), random.uniform(0.1, 0.5), random.uniform(0.6, 1.2), 1.5)


def _under_eye(random: np.random.Generator) -> Iterator[Fold]:
    for _ in range(random.integers(1, 4)):
        path = _at(31, 228, 229, 230, 231, 232, 233) + _down(random.uniform(-4, 10))
        yield Fold(
            path[random.integers(3) :],
            random.uniform(0.1, 0.5),
            random.uniform(0.7, 2),
            random.uniform(1.5, 4),
        )


def _wrinkled_nose(random: np.random.Generator) -> Iterator[Fold]:
    for _ in range(random.integers(1, 4)):
        path = _at(
            *[(193, 168, 417), (114, 188, 122, 6), (47, 217, 174, 196), (244, 188, 196)][random.integers(4)]
        )
        yield Fold(path + random.normal(0, 3, 2), random.uniform(0.1, 0.5), random.uniform(0.7, 1.6), 2)


def _chin(random: np.random.Generator) -> Iterator[Fold]:
    yield Fold(
        _at(194, 182, 83, 18, 313) + _down(random.uniform(0, 6)),
        random.uniform(0.1, 0.5),
        random.uniform(1.2, 3.5),
        3,
    )


KINDS = (
    *((_nasolabial, 0.7), (_mouth_corner, 0.4), (_frown, 0.4), (_low_brow, 0.25), (_forehead, 0.25)),
    *((_crows_feet, 0.35), (_under_eye, 0.45), (_wrinkled_nose, 0.25), (_chin, 0.2)),
)
"""Each with the share of the samples that have it."""


def _down(pixels: float) -> np.ndarray:
    return np.array([0, pixels])
