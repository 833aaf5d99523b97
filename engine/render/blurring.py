"""`when_lost=blur`: hiding a face that cannot be replaced."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..imaging.geometry import smoothstep
from ..output.frame import RenderedFrame
from ..tracking.tracklets import WIDTH, X, Y
from .performer import Performer

RADIUS = 0.9
"""In face widths: brow to chin, and a nose in profile."""
DRIFT, MOST_DRIFT = 0.05, 1.0
"""In face widths: how far a face that is not tracked is taken to move in a frame, and in all."""
FEATHER = 1.25
"""Where the blur ends, against its radius."""
SIGMA = 0.2
"""In face widths. It leaves no eyes, nose or mouth."""
SAMPLES = 3
"""The blur is done on a reduced picture, with so many pixels to a sigma."""


class Blur(NamedTuple):
    x: int
    y: int
    radius: int
    sigma: float
    opacity: float


def blurs(performer: Performer, frame: int) -> list[Blur]:
    opacity = performer.face.value("opacity", frame)
    if not performer.is_blurred_when_lost or not opacity:
        return []
    return [
        Blur(
            round(place[X]),
            round(place[Y]),
            round(place[WIDTH] * (RADIUS + min(DRIFT * age, MOST_DRIFT))),
            round(SIGMA * float(place[WIDTH]), 1),
            opacity,
        )
        for place, age in performer.lost_places(frame)
    ]


def blurred(frame: RenderedFrame, blurs: Sequence[Blur]) -> RenderedFrame:
    """The mask takes in the blurs, so that the plate is still untouched wherever that is 0."""
    if not blurs:
        return frame
    composite, (height, width) = frame.composite.copy(), frame.composite.shape[:2]
    mattes = {name: np.zeros((height, width), np.uint8) for name in frame.mattes}
    for name, matte in mattes.items():
        matte[frame.box] = frame.mattes[name]
    for x, y, radius, sigma, opacity in blurs:
        reach = int(FEATHER * radius) + 1
        rows, columns = (
            slice(max(at - reach, 0), min(max(at + reach, 0), end)) for at, end in ((y, height), (x, width))
        )
        if not (part := composite[rows, columns, :3].astype(np.float32)).size:
            continue
        down, across = np.ogrid[rows, columns]
        inside = 1 - smoothstep(np.hypot(down - y, across - x), radius, FEATHER * radius)
        levels = np.rint(255 * opacity * inside).astype(np.uint8)
        part += (_blur(part, sigma) - part) * (levels[..., None] / np.float32(255))
        composite[rows, columns, :3] = part if composite.dtype.kind == "f" else part.round()
        np.maximum(mattes["mask"][rows, columns], levels, out=mattes["mask"][rows, columns])
    return replace(frame, composite=composite, box=(slice(0, height), slice(0, width)), mattes=mattes)


def _blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    size, scale = picture.shape[1::-1], min(SAMPLES / sigma, 1)
    small = cv2.resize(picture, [max(round(side * scale), 1) for side in size], interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma * scale), size)
