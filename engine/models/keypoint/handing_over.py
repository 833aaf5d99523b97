"""Where a network's picture gives way to the person's 3D head. A network tears far from its one view."""

import numpy as np

from ...face.pose import degrees_between, head_pose
from ...imaging.geometry import Similarity, smoothstep
from ..interface import Generated

BEYOND_THE_PORTRAIT = (25.0, 40.0)
"""Between these degrees from the portrait's own angle, the head takes over."""


def head_share(head: np.ndarray, portrait: np.ndarray) -> float:
    """From the landmarks of the posed head and of the portrait."""
    turn = degrees_between(head_pose(head).rotation[2], head_pose(portrait).rotation[2])
    return float(smoothstep(turn, *BEYOND_THE_PORTRAIT))


def with_head(painted: Generated, mesh: Generated, portrait: np.ndarray) -> Generated:
    """A face that a network has painted whole, with the head that `mesh` has posed in the plate."""
    assert mesh.head is not None and painted.landmarks is not None
    to_canvas: Similarity = painted.alignment.inverse()
    head, share = to_canvas.in_space(mesh.head), head_share(mesh.head, portrait)
    return painted._replace(
        landmarks=painted.landmarks + share * (head[:, :2] - painted.landmarks),
        needs_mouth=share * mesh.needs_mouth,
        needs_eyeballs=share * mesh.needs_eyeballs,
        redraws_eyeballs=share * mesh.redraws_eyeballs,
        needs_lids=(share * mesh.needs_lids[0], share * mesh.needs_lids[1]),
        head=head,
        head_share=share,
    )
