"""The part of the output that one face can change on one frame. Every stage works within it."""

from typing import NamedTuple

import numpy as np

from ..imaging.geometry import Similarity, as_complex
from ..imaging.grid import Box, Grid
from ..imaging.letterbox import picture_box
from ..imaging.raster import box_around, overlap
from ..motion.alignment import nudge
from ..tracking.track import CROP_WIDTHS
from .inputs import FrameInputs
from .stages.hull_mask import Hull, face_hull, keypoint_hull

FACE_MARGIN = 0.08
"""In face widths: how far beyond a portrait's landmarks the chain's work gives way to the plain warp."""


class Region(NamedTuple):
    box: Box
    width: float
    """The face's, in the output's pixels."""
    placement: Similarity = Similarity()
    """From the generated face's canvas to the output."""
    hull: Hull | None = None

    @property
    def grid(self) -> Grid:
        """The box's pixels, for points in the output."""
        return Grid.over(self.box)

    @property
    def view(self) -> Grid:
        """The same pixels, for points on the canvas."""
        return self.grid.seen_from(self.placement)


def plate_region(inputs: FrameInputs, by_landmarks: bool) -> Region | None:
    """None if the face is off the picture."""
    height, width = inputs.plate.shape[:2]
    face_width = inputs.actor.width if inputs.actor else float(np.sqrt(height * width)) / CROP_WIDTHS
    hull = (
        face_hull(inputs.actor.smoothed, inputs.values, face_width)
        if inputs.actor and by_landmarks
        else keypoint_hull(inputs.generated.keypoints, inputs.values, face_width)
    )
    box = box_around(*hull.reach(), width, height)
    if box and inputs.actor:
        box = overlap(box, picture_box(inputs.plate, inputs.actor.landmarks))
    placement = nudge(inputs.values, as_complex(hull.outline).mean(), face_width) @ inputs.generated.alignment
    return box and Region(box, face_width, placement, hull)


def portrait_region(inputs: FrameInputs, moving: Region) -> Region:
    """The part of a portrait's `moving` region that takes more than a warp."""
    landmarks, box = inputs.generated.landmarks, None
    if landmarks is not None and inputs.generated.image is None:
        around = box_around(landmarks, FACE_MARGIN * moving.width, moving.box[1].stop, moving.box[0].stop)
        box = around and overlap(around, moving.box)
    return moving._replace(box=box or moving.box)
