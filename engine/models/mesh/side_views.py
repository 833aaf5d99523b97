"""In `animate`: the person's other photographs, which take over the head as it turns towards them."""

from functools import partial

import numpy as np

from ...face.pose import head_pose, turn_away
from ...face.reconstruction import nearness, shares_of
from ...face.skull import NECK_TOP
from ...face.topology import MESH_POINTS
from ...imaging.geometry import Similarity, as_complex
from ...motion.head import HeadMotion
from ...motion.retargeting import Expression
from ...tracking.sitting import Sitting
from ..interface import SideView
from .surface import Surface

FURTHEST = 62.0
"""Degrees from the camera. Further round, the loops around a face no longer hold the head."""
NEARNESS = np.radians(10)
"""The sigma by which they are weighed. Hair does not match as skin does, so they change places sooner."""
APART = np.radians(18)
"""A nearer view would show nothing new, and its hair would show twice."""


class SideViews:
    def __init__(self, sitting: Sitting, first: Surface) -> None:
        self._surfaces, self._placed, self._lacking = [first], [], [np.zeros((MESH_POINTS, 3))]
        viewpoints = sitting.head.viewpoints
        for index, view in enumerate(sitting.views[1:], 1):
            pose = head_pose(view.landmarks)
            if turn_away(pose) < FURTHEST and (self.directions @ pose.rotation[2]).max() < np.cos(APART):
                # On the first picture's neck, and at its size.
                scale = first.pose.scale / pose.scale
                shift = as_complex(first.pose.place(NECK_TOP) - scale * pose.place(NECK_TOP))
                placement = Similarity(scale, complex(shift))
                self._surfaces.append(Surface(placement.in_space(view.landmarks.astype(np.float64))))
                self._placed.append((index, placement))
                self._lacking.append(viewpoints[0].expression - viewpoints[index].expression)

    @property
    def directions(self) -> np.ndarray:
        """(N, 3): the first picture's, and then those of the others that are used."""
        return np.array([surface.pose.rotation[2] for surface in self._surfaces])

    def morph(self, expression: Expression, motion: HeadMotion) -> tuple[Expression, list[SideView]]:
        """The first picture's shape and the views over it, which all put each feature in one place."""
        weights = shares_of(nearness(self.directions, motion.pose.rotation[2], NEARNESS))
        if weights[0] == 1:
            return expression, []
        shapes = np.array([surface.shape + surface.flattening for surface in self._surfaces])
        shapes[:, :MESH_POINTS] += self._lacking
        shared = expression.shape - self._surfaces[0].shape + np.tensordot(weights, shapes, 1)
        first, *others = (expression._replace(shape=shared - each.flattening) for each in self._surfaces)
        sides = zip(self._placed, weights[1:], self._surfaces[1:], others, strict=True)
        return first, [
            SideView(*placed, float(weight), partial(surface.head_warp, shape, motion))
            for placed, weight, surface, shape in sides
            if weight
        ]
