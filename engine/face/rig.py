"""The face rig, which splits any face into its shape at rest and named expression controls.

Shapes are (468, 3) or (478, 3), in the head's own frame. The controls are ARKit's blendshapes, whose `_L` is
the face's own left, and `smile` and `grin`, which are real people's.
"""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from .pose import mean_face
from .topology import MESH_POINTS

SHIPPED = Path(__file__).parent / "rig.npz"
NOISE = np.array([0.012, 0.012, 0.05])
"""What neither identity nor a control explains, in face widths. It is large since neighbours err together."""
SPARSITY, SHRINKAGE = 1.5, 4.0
"""The costs of a control's weight and of its square: a face is at rest unless it shows otherwise."""
IDENTITY_SPREAD = 0.55
"""The share of its deviation that identity is allowed. With all, a held scowl passes for a stern face."""
STRONGEST = 1.5
ITERATIONS = 150


class Rig:
    def __init__(self, names: tuple[str, ...], controls: np.ndarray, identities: np.ndarray) -> None:
        """Both are (N, 468, 3): the moves of each control at 1, and of each identity at one deviation."""
        self.names, self.controls, self.identities = names, controls, identities

    def weights(self, shapes: np.ndarray) -> np.ndarray:
        """(T, N): the likeliest controls for each of the shapes, whoever's face it is."""
        readout, overlaps = self._normal_equations
        evidence = (shapes[:, :MESH_POINTS] - mean_face()).reshape(len(shapes), -1) @ readout.T - SPARSITY
        # Projected gradient descent with Nesterov's momentum.
        step = 1 / np.abs(overlaps).sum(1)
        weights = ahead = np.zeros_like(evidence)
        for iteration in range(ITERATIONS):
            before, weights = weights, (ahead + step * (evidence - ahead @ overlaps)).clip(0, STRONGEST)
            ahead = weights + iteration / (iteration + 3) * (weights - before)
        return weights

    def moves(self, weights: np.ndarray) -> np.ndarray:
        """(..., 468, 3) from (..., N)."""
        return np.tensordot(weights, self.controls, 1)

    def named(self, weights: Mapping[str, float]) -> np.ndarray:
        """(N,) from weights by name. A name without its side stands for both."""
        return np.array([weights.get(name, weights.get(name.partition("_")[0], 0.0)) for name in self.names])

    def rest(self, shapes: np.ndarray) -> np.ndarray:
        """(468, 3): the face at rest, from shapes of one person. The calmest count most."""
        expressions = self.moves(self.weights(shapes))
        return np.average(shapes[:, :MESH_POINTS] - expressions, 0, calmness(expressions))

    @cached_property
    def _normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """For the controls alone: identity, and the error of the head's pose, are integrated out."""
        face = mean_face()
        rigid = [
            face,
            *(np.cross(axis, face) for axis in np.eye(3)),
            *(0 * face + axis for axis in np.eye(3)),
        ]
        others = (
            np.concatenate([IDENTITY_SPREAD * self.identities, 0.03 * np.array(rigid)]) / NOISE
        ).reshape(-1, face.size)
        controls = (self.controls / NOISE).reshape(-1, face.size)
        explained = np.linalg.solve(others @ others.T + np.eye(len(others)), others @ controls.T).T @ others
        readout = controls - explained
        overlaps = readout @ controls.T + SHRINKAGE * np.eye(len(controls))
        return readout / np.tile(NOISE, MESH_POINTS), overlaps


def calmness(moves: np.ndarray) -> np.ndarray:
    """(T,): how far a shape with each of these expressions is trusted to show the face at rest."""
    return 1 / (move_sizes(moves) ** 2 + NOISE[0] ** 2 / 4) ** 2


def move_sizes(moves: np.ndarray) -> np.ndarray:
    """(T,): the root mean square of each expression's moves."""
    return np.sqrt(np.square(moves[..., :2]).mean((1, 2)))


@cache
def face_rig() -> Rig:
    with np.load(SHIPPED) as stored:
        return Rig(
            tuple(stored["names"].tolist()),
            *(stored[key].astype(float) for key in ("controls", "identities")),
        )
