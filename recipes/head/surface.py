"""The collar around the mean face, and the flat layout of both."""

import numpy as np
import torch
from facecast.face.head import COLLAR, head_triangles, opposite_vertices
from facecast.face.pose import mean_face
from facecast.face.topology import MESH_POINTS, OUTLINE

from ..scanned_head import ScannedHead

STEP = 0.01
REACH = 0.09
"""In face widths: the sigma of the skin that a step is levelled by. It passes over the ears' folds."""
EAR_ROOT = 0.5
"""Nothing stands further out to the side than this, but ears and shoulders."""
SMALLEST_AREA = 2e-5
"""A triangle under this, as between the lips, counts as that large."""


def collar(head: ScannedHead) -> np.ndarray:
    """(108, 3): from each point of the outline, a walk along the scanned head, away from the nose."""
    skin = head.vertices.copy()
    skin[:, 0] = skin[:, 0].clip(-EAR_ROOT, EAR_ROOT)
    areas = np.linalg.norm(np.cross(*np.diff(skin[head.triangles], axis=1).swapaxes(0, 1)), axis=1)
    centres = skin[head.triangles].mean(1)

    def on_skin(points: np.ndarray) -> np.ndarray:
        nearness = areas * np.exp(-np.square(points[:, None] - centres).sum(2) / (2 * REACH**2))
        middles = nearness @ centres / nearness.sum(1, keepdims=True)
        offsets = centres - middles[:, None]
        normals = np.linalg.eigh((offsets * nearness[..., None]).swapaxes(1, 2) @ offsets)[1][..., 0]
        return points - normals * ((points - middles) * normals).sum(1, keepdims=True)

    outline = mean_face()[OUTLINE]
    heading = outline * (0.3, 0.6, 0) + (0, 0, 1)
    start = places = on_skin(on_skin(outline))
    walk = [places]
    for _ in range(round(COLLAR[-1] / STEP)):
        ahead = on_skin(places + STEP * heading / np.linalg.norm(heading, axis=1, keepdims=True))
        heading = ahead - places
        heading = (2 * heading + np.roll(heading, 1, 0) + np.roll(heading, -1, 0)) / 4
        walk.append(places := places + STEP * heading / np.linalg.norm(heading, axis=1, keepdims=True))
    loops = np.concatenate([outline + walk[round(distance / STEP)] - start for distance in COLLAR])
    return (loops + loops[opposite_vertices()[MESH_POINTS:] - MESH_POINTS] * (-1, 1, 1)) / 2


def layout(vertices: np.ndarray) -> np.ndarray:
    """(576, 2) in -1..1, as rigid as possible (Liu et al., 2008), from an azimuthal projection."""
    from_centre = vertices - (0, 0, 0.6)
    bearing = np.linalg.norm(from_centre[:, :2], axis=1, keepdims=True)
    flat = torch.tensor(0.7 * from_centre[:, :2] / bearing * np.arctan2(bearing, -from_centre[:, 2:]))
    triangles = torch.from_numpy(head_triangles())
    first, second = (
        torch.tensor(vertices)[triangles[:, corner]] - torch.tensor(vertices)[triangles[:, 0]]
        for corner in (1, 2)
    )
    length = first.norm(dim=1)
    along, height = (first * second).sum(1) / length, torch.linalg.cross(first, second).norm(dim=1) / length
    real = height * length > SMALLEST_AREA
    frames = torch.stack([length, along, 0 * length, height], 1).view(-1, 2, 2)[real].inverse()
    weights, triangles = (height * length)[real].sqrt(), triangles[real]

    flat.requires_grad_()
    optimiser = torch.optim.LBFGS([flat], max_iter=400, line_search_fn="strong_wolfe")

    def distortion() -> torch.Tensor:
        optimiser.zero_grad()
        a, b, c, d = ((flat[triangles[:, 1:]] - flat[triangles[:, :1]]).mT @ frames).flatten(1).T
        rotating, shearing = torch.hypot(a + d, c - b) / 2, ((a - d) ** 2 + (b + c) ** 2) / 4
        folding = (0.3 - (a * d - b * c)).relu()
        loss = weights @ ((rotating - 1) ** 2 + shearing + 10 * folding**2)
        loss.backward()
        return loss

    optimiser.step(distortion)
    found = flat.detach().numpy()
    found = (found + found[opposite_vertices()] * (-1, 1)) / 2
    found -= (found.min(0) + found.max(0)) / 2
    return found / np.abs(found).max()
