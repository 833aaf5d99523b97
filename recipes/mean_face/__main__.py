"""Makes the tracker's mean face: `python -m recipes.mean_face LONDON_FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from facecast.face.pose import LEFT_TEMPLE, MEAN_FACE, RIGHT_TEMPLE, symmetric
from facecast.face.topology import MESH_POINTS
from facecast.imaging.geometry import Pose

from ..london import sitters


def average(faces: list[np.ndarray]) -> np.ndarray:
    """(468, 3) in the head's frame, pitched as these faces are on average."""
    rough = np.mean([(face - face.mean(0)) / face.std(0).sum() for face in faces], 0)
    face = np.mean([Pose.fit(rough, other).remove(other) for other in faces], 0)[:MESH_POINTS]
    face /= np.linalg.norm(face[RIGHT_TEMPLE] - face[LEFT_TEMPLE])
    return face - (face.min(0) + face.max(0)) / 2


if __name__ == "__main__":
    found = [sitter.rest.landmarks for sitter in sitters(Path(sys.argv[1]))]
    np.save(MEAN_FACE, symmetric(average(found)).astype(np.float32))
