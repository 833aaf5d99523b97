"""One frame for the editor to look at, with its landmarks or a matte drawn over it on request."""

from pathlib import Path

import cv2
import numpy as np

from ..imaging.raster import SUBPIXEL_BITS
from ..media.pictures import exr, png
from .shot import Shot

TINTS = {"hull": (0.1, 0.5, 1.0), "occlusion": (1.0, 0.8, 0.1), "mask": (1.0, 0.15, 0.2)}
TINT_STRENGTH = 0.45
DOT = (0.2, 1.0, 0.3, 1.0)


def write_preview(shot: Shot, number: int, overlay: str, stem: Path) -> Path:
    (frame,) = shot.render([number])
    image = frame.composite
    white = 1.0 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
    if overlay in TINTS:
        face, weight = (
            image[frame.box][..., :3],
            frame.mattes[overlay][..., None] * np.float32(TINT_STRENGTH / 255),
        )
        face[:] = face + weight * (np.array(TINTS[overlay], np.float32) * white - face)
    for layer in shot.renderer.layers if overlay == "landmarks" else ():
        if (points := shot.renderer.landmarks(layer, number)) is None:
            continue
        radius = int(np.ptp(points[:, 0]) / 200 * 2**SUBPIXEL_BITS)
        for x, y in np.rint(points * 2**SUBPIXEL_BITS).astype(int).tolist():
            cv2.circle(
                image, (x, y), radius, [level * white for level in DOT], -1, cv2.LINE_AA, SUBPIXEL_BITS
            )
    if image.dtype.kind == "f":
        exr.write(path := stem.with_suffix(".exr"), image, stamp="preview")
    else:
        png.write(path := stem.with_suffix(".png"), image, stamp="preview")
    return path
