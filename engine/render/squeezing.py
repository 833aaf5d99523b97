"""Giving a frame that was rendered with square pixels the shape of its anamorphic plate again."""

from dataclasses import replace

import cv2
import numpy as np

from ..output.frame import RenderedFrame


def squeezed(frame: RenderedFrame, stored: np.ndarray) -> RenderedFrame:
    """A frame that was rendered as seen, put back on its `stored` plate. Only the mask is resampled."""
    (height, width), (rows, columns) = stored.shape[:2], frame.box
    mattes = {}
    for name, matte in frame.mattes.items():
        whole = np.zeros(frame.composite.shape[:2], np.uint8)
        whole[rows, columns] = matte
        mattes[name] = cv2.resize(whole, (width, height))
    change = frame.composite.astype(np.float32) - cv2.resize(stored, frame.composite.shape[1::-1])
    composite = stored + cv2.resize(change, (width, height))
    if stored.dtype.kind != "f":
        composite = composite.round().clip(0, np.iinfo(stored.dtype).max)
    composite = np.where(mattes["mask"][..., None] > 0, composite.astype(stored.dtype), stored)
    box = rows, slice(0, width)
    return replace(
        frame, composite=composite, box=box, mattes={name: matte[box] for name, matte in mattes.items()}
    )
