"""One person's 3D head, from any number of views of it. Shapes are (468, 3), in the head's own frame.

A *direction* is the camera's line of sight in that frame: (0, 0, 1) from the front.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..imaging.geometry import smoothstep
from .evidence import evident_moves
from .head import bend, facing, head_model, unbent
from .measures import NARROWEST_REST, eye_opening, iris_offsets
from .pose import degrees_between, head_pose, mean_face, mirrored, symmetric
from .topology import EYES, LIPS, MESH_POINTS

LANDMARK_ERROR = 0.012
"""In face widths. It is large since neighbours err together."""
UNEXPLAINED = 0.02
"""The deviation, on that scale, of what the model's identities cannot explain."""
NEARNESS = np.radians(14)
"""The sigma by which views are weighed. Two that are 40 degrees apart change places over about 20."""
UNLIKE_EXPRESSION = 0.025
"""The same for the lips' and lids' mean distance, in face widths."""
OWN_QUIRKS = np.radians(30)
"""The sigma of the turn over which what only one view shows of the shape is kept."""
MIRROR_FROM = np.radians(28)
"""A view's mirror image is used if no real view is this near to it."""
FAINTEST = 0.03
"""A view with less weight than this is not drawn."""
BLINKING = (0.5, 0.8)
"""Between these shares of the usual opening, a view comes into use. Shut lids would smear an open eye."""
EXPRESSIVE = np.concatenate([LIPS, *EYES])


class Viewpoint(NamedTuple):
    photograph: int
    is_mirrored: bool
    direction: np.ndarray
    quirks: np.ndarray
    """What its shape at rest adds to the symmetric head, across its line of sight."""
    expression: np.ndarray
    eyes: np.ndarray
    """(2, 3): each iris's offsets, and each eye's opening."""

    def in_mirror(self) -> Viewpoint:
        shapes = mirrored(self.quirks), mirrored(self.expression)
        return Viewpoint(
            self.photograph, True, self.direction * (-1, 1, 1), *shapes, self.eyes[::-1] * (-1, 1, 1)
        )


def nearness(directions: np.ndarray, direction: np.ndarray, sigma: float) -> np.ndarray:
    """A von Mises and Fisher kernel: 1 for the same direction."""
    return np.exp((directions @ direction - 1) / sigma**2)


class Reconstruction:
    def __init__(self, faces: Sequence[np.ndarray]) -> None:
        """`faces` are the landmarks in each photograph."""
        poses = [*map(head_pose, faces)]
        shapes = np.array([*map(unbent, faces)])
        expressions = evident_moves(np.array(faces))
        directions = np.array([pose.rotation[2] for pose in poses])
        seen = np.array([smoothstep(facing(face), -0.25, 0.1) for face in faces])
        # A picture tells where a point is across its line of sight, and nothing of how far along it.
        across = seen[..., None, None] * (np.eye(3) - directions[:, :, None] * directions[:, None])[:, None]
        self.shape = _symmetric_head(shapes - expressions, across)
        quirks = np.einsum("nvij,nvj->nvi", across, shapes - expressions - self.shape)

        eyes = [_eyes(pose.remove(face)) for pose, face in zip(poses, faces, strict=True)]
        parts = zip(directions, quirks, expressions, eyes, strict=True)
        self.viewpoints = [Viewpoint(index, False, *each) for index, each in enumerate(parts)]
        self.viewpoints += [
            view.in_mirror()
            for view in self.viewpoints
            if (directions @ view.in_mirror().direction).max() < np.cos(MIRROR_FROM)
        ]
        self.directions = np.array([view.direction for view in self.viewpoints])
        openings = np.array([view.eyes[:, 2].mean() for view in self.viewpoints])
        self._eyes_open = (
            smoothstep(openings / max(np.percentile(openings, 75), NARROWEST_REST), *BLINKING) + 1e-3
        )

    def rest(self, direction: np.ndarray) -> np.ndarray:
        """The head at rest, as the tracker would have it. From a view's direction, it is that view's."""
        weights = shares_of(nearness(self.directions, direction, NEARNESS)) * nearness(
            self.directions, direction, OWN_QUIRKS
        )
        return (
            self.shape + bend(direction) + np.tensordot(weights, [view.quirks for view in self.viewpoints], 1)
        )

    def eye_change(self, landmarks: np.ndarray) -> tuple[float, float, float]:
        """How this head's eyes differ from its views': in gaze, in log opening, and in degrees of turn."""
        pose, weights = head_pose(landmarks), self.weights(landmarks)
        shown, wanted = (
            np.tensordot(weights, [view.eyes for view in self.viewpoints], 1),
            _eyes(pose.remove(landmarks)),
        )
        # The far eye is ill measured.
        nearer = smoothstep(np.array([1, -1]) * pose.rotation[2, 0], -0.4, 0.4)
        gaze = np.linalg.norm(nearer @ (wanted - shown)[:, :2])
        opening = np.log(max(nearer @ wanted[:, 2], 1e-3) / max(nearer @ shown[:, 2], 1e-3))
        turn = weights @ [degrees_between(direction, pose.rotation[2]) for direction in self.directions]
        return float(gaze), float(opening), float(turn)

    def weights(self, landmarks: np.ndarray) -> np.ndarray:
        """Each viewpoint's share in a picture of this head: the nearest in pose and expression have most."""
        pose = head_pose(landmarks)
        expression = (pose.remove(landmarks[:MESH_POINTS]) - self.rest(pose.rotation[2]))[EXPRESSIVE, :2]
        gaps = np.array(
            [
                np.square(view.expression[EXPRESSIVE, :2] - expression).sum(1).mean()
                for view in self.viewpoints
            ]
        )
        alike = 1 / (1 + gaps / UNLIKE_EXPRESSION**2) ** 4
        return shares_of(nearness(self.directions, pose.rotation[2], NEARNESS) * alike * self._eyes_open)


def _eyes(shape: np.ndarray) -> np.ndarray:
    return np.column_stack([iris_offsets(shape), eye_opening(shape)])


def shares_of(weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1. The faint ones fade to 0, so that none pops in."""
    kept = np.maximum(weights / weights.sum() - FAINTEST, 0)
    return kept / kept.sum()


def _symmetric_head(rests: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The likeliest head, given (N, 468, 3) shapes at rest and the (N, 468, 3, 3) parts that were seen."""
    model = head_model()
    precision = across.sum(0) / LANDMARK_ERROR**2
    evidence = np.einsum("nvij,nvj->vi", across, rests - mean_face()) / LANDMARK_ERROR**2
    modes = model.identities.reshape(len(model.identities), -1)
    weighed = np.einsum("vij,mvj->mvi", precision, model.identities).reshape(modes.shape)
    identity = np.linalg.solve(weighed @ modes.T + np.eye(len(modes)), modes @ evidence.ravel())
    moves = (identity @ modes).reshape(-1, 3)
    left_over = evidence[..., None] - precision @ moves[..., None]
    return symmetric(
        mean_face() + moves + np.linalg.solve(precision + np.eye(3) / UNEXPLAINED**2, left_over)[..., 0]
    )
