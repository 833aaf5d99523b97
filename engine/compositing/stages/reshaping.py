"""`shape`: moving the plate around the actor's outline, until that outline is the person's."""

from typing import NamedTuple

import cv2
import numpy as np

from ...face.head import HANDING_OVER, carried_outwards
from ...face.pose import far_to_near, head_pose, mean_face, turn_away
from ...face.topology import MESH_POINTS, closed_triangles
from ...imaging.geometry import smoothstep
from ...imaging.grid import Box, Grid
from ...imaging.pixels import displaced, look_up
from ...imaging.raster import box_around, interpolate_triangles, overlap
from ..inputs import Mattes

SAMPLES = 80
"""Across the face. Fewer would lose a profile's lips."""
OUTWARDS, INWARDS = 0.3, (0.04, 0.18)
"""In face widths from the outline: where the move has died away outside, and between which it does inside."""
FURTHEST = 0.12
"""In face widths. A longer move would fold the plate."""
DETAIL = (0.04, 0.01)
"""The sigma of the outline's detail: of a cheek, whose edge is tracked loosely, and of a profile."""
SPREAD = 0.05
"""The sigma by which the move is smoothed away from the outline, so that lines there bend and do not kink."""
HAIRLINE = (-0.6, -0.4)
"""The heights between which the outline goes from the actor's, whose hair it meets, to the person's."""
SPARED = (0.02, 0.22)
"""In face widths from what must not move: between these, the move comes back."""
SEEN_MOVE = 0.05
"""In pixels. A smaller move is left out."""


class Reshaping(NamedTuple):
    box: Box
    grid: Grid
    """A coarse one over the box."""
    width: float
    """The face's, in pixels."""
    offsets: np.ndarray
    """(h, w, 2): the way, in pixels, from each place to the plate's pixel that goes there."""

    @classmethod
    def between(cls, person: np.ndarray, actor: np.ndarray, width: float, picture: Box) -> Reshaping | None:
        """For two faces' (478, 3) landmarks in a picture. None if they are off it."""
        rows, columns = picture
        around = box_around(person, OUTWARDS * width, columns.stop, rows.stop)
        if not (box := around and overlap(around, picture)):
            return None
        grid = Grid.over(box, max(width / SAMPLES, 1))
        moves = (actor - person)[:MESH_POINTS, :2] * smoothstep(mean_face()[:, 1:2], *HAIRLINE)
        moves /= (1 + (np.linalg.norm(moves, axis=1, keepdims=True) / (FURTHEST * width)) ** 4) ** 0.25
        triangles, values = (
            far_to_near(closed_triangles(), person),
            np.column_stack([moves, np.ones(len(moves))]),
        )
        drawn = interpolate_triangles(
            grid.place(person)[triangles, :2], values[triangles], grid.height, grid.width
        )
        on_face, samples = (drawn[2] > 0.5).astype(np.uint8), width * grid.scale
        inside, outside = (
            cv2.distanceTransform(side, cv2.DIST_L2, 5) / samples for side in (on_face, 1 - on_face)
        )
        near = cv2.GaussianBlur(
            cv2.merge([*carried_outwards(drawn)]),
            (0, 0),
            samples * np.interp(turn_away(head_pose(person)), HANDING_OVER, DETAIL),
        )
        far, share = cv2.GaussianBlur(near, (0, 0), SPREAD * samples), smoothstep(outside, 0.02, 2 * SPREAD)
        fade = smoothstep(outside, OUTWARDS, 0.02) * smoothstep(inside, *INWARDS[::-1])
        return cls(box, grid, width, cv2.blendLinear(far, near, share, 1 - share) * fade[..., None])

    def at(self, points: np.ndarray) -> np.ndarray:
        """(N, 2): the offsets at points in the picture."""
        return look_up(self.offsets, self.grid.place(points)[None, :, :2])[0]

    def on(self, grid: Grid) -> np.ndarray:
        """(H, W, 2): the offsets on another grid over the picture."""
        return grid.resample(self.offsets, self.grid.matrix)

    def scaled(self, strength: float | np.ndarray) -> Reshaping:
        return self._replace(offsets=self.offsets * np.float32(strength))

    def sparing(self, still: np.ndarray) -> Reshaping:
        """With no move near to what is `still`, an (h, w) mask: a hand must not bend, nor a caption."""
        distances = cv2.distanceTransform(np.uint8(still < 0.02), cv2.DIST_L2, 5) / (
            self.width * self.grid.scale
        )
        return self.scaled(smoothstep(distances, *SPARED)[..., None])

    def move(self, output: np.ndarray) -> Mattes:
        """Change the output. The mask is 1 in 255 there: the plate has changed, but it is not face."""
        part = output[self.box][..., :3]
        size = part.shape[1::-1]
        across, down = (cv2.resize(each, size) for each in cv2.split(self.offsets))
        mask = cv2.resize(
            np.uint8(np.hypot(*cv2.split(self.offsets)) > SEEN_MOVE), size, interpolation=cv2.INTER_NEAREST
        )
        # In linear light, bicubic sampling rings around a highlight.
        pixels, method = (
            (np.nan_to_num(part), cv2.INTER_LINEAR) if part.dtype.kind == "f" else (part, cv2.INTER_CUBIC)
        )
        moved = displaced(pixels, across, down, method)
        np.copyto(part, moved, where=cv2.merge([mask] * 3).view(bool))
        return Mattes(self.box, (mask, np.zeros_like(mask), np.zeros_like(mask)))
