"""Eq. 16 as a sparse linear system: the independent answer for the multigrid solver."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu


def exact_blend(face, plate, inside):
    """`face` and `plate` are (C, H, W); `inside` is (H, W) of bool. The array's edges are free."""

    def differences(length):
        return sparse.eye(length - 1, length, 1) - sparse.eye(length - 1, length)

    height, width = inside.shape
    gradient = sparse.vstack(
        [
            sparse.kron(differences(height), sparse.eye(width)),
            sparse.kron(sparse.eye(height), differences(width)),
        ]
    )
    laplacian, unknown = (gradient.T @ gradient).tocsr()[inside.ravel()], inside.ravel()
    face, blend = (image.reshape(len(image), -1).T.astype(np.float64) for image in (face, plate))
    wanted = laplacian @ face - laplacian[:, ~unknown] @ blend[~unknown]
    blend[unknown] = splu(laplacian[:, unknown].tocsc()).solve(wanted)
    return blend.T.reshape(plate.shape)
